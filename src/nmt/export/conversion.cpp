#include "weft/nmt/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "export/hugging_face_writer.h"
#include "import/hugging_face.h"
#include "import/package.h"
#include "log/log.h"
#include "model/system.h"
#include "options/protected_files.h"
#include "options/yaml.h"
#include "text/byte_source.h"
#include "text/files.h"
#include "text/output.h"
#include "vocabulary/token_file.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

/// A Hugging Face model without its `<pad>`, its tables of positions and its constants.
std::vector<io::Item> withoutHuggingFaceParts(const StoredModel& model, Options& options,
                                              Log& log) {
  std::vector<size_t> rows = tableRows(options);
  const bool hasPad = model.traits.startWord == rows[1] - 1;
  if (!model.traits.scalesEmbeddings || !hasPad)
    throwError(
        "Marian has no form for this model: it must scale its embeddings, and start from its last "
        "token");
  std::vector<io::Item> items;
  for (const io::Item& item : floatsOf(model.parameters)) {
    const bool isBias = item.name == "decoder_ff_logit_out_b";
    const bool isTable = item.name.ends_with("Wemb") || item.name.ends_with("_Wt");
    if (item.name == "Wemb" || item.name == "decoder_Wemb") {
      const auto* end = reinterpret_cast<const float*>(item.data() + item.size());
      if (std::any_of(end - item.shape[1], end, [](float x) { return x != 0; }))
        log.warn(
            "the embedding of <pad> is not zero, as Marian's first input is, so translations may "
            "change");
    }
    if (isBias || isTable) {
      items.push_back(withWords(item, item.shape[isBias ? 1 : 0] - 1, isBias));
    } else if (!item.name.ends_with("_Wpos")) {
      items.push_back(item);
    }
  }
  options.set("dim-vocabs", {std::to_string(rows[0] - 1), std::to_string(rows[1] - 1)});
  return items;
}

/// What a Hugging Face folder has for its text, as files in Marian's formats beside the model.
std::map<std::string, std::string> textFilesOf(const Options& options, const std::string& model) {
  const std::vector<std::string> files = filePair(options, "vocabs");
  std::map<std::string, std::string> contents;
  std::vector<std::string> vocabularies;
  for (const size_t side : {0, 1}) {
    const std::string stem = model + (side == 0 ? ".source" : ".target");
    std::vector<std::string> tokens = readTokens(files[side]);
    tokens.resize(tableRows(options)[side]);
    const std::string vocabulary = (files[0] == files[1] ? model : stem) + ".vocab.yml";
    contents[vocabulary] = formatTokens(tokens, VocabularyFormat::yaml);
    vocabularies.push_back(fs::path(vocabulary).filename());
    if (const std::string pieces = segmenterBeside(files[side], side == 0); !pieces.empty())
      contents[stem + ".spm"] = sentencePieceBytes(pieces);
  }
  Options decoding(Command::translate);
  decoding.set("models", fs::path(model).filename().string())
      .set("vocabs", vocabularies)
      .set("beam-size", 4)
      .set("normalize", 1);
  contents[model + ".decoder.yml"] = "relative-paths: true\n" + decoding.toYaml(false);
  return contents;
}

/// `save` writes a plain file, which is compressed if `file`'s name says so.
void writeModel(const std::string& file, const std::function<void(const std::string&)>& save) {
  if (unpackedName(file) == file) return save(file);
  const auto folder = io::Temporary::privateFolder(fs::temp_directory_path() / "weft-");
  const std::string plain = folder->path() / fs::path(unpackedName(file)).filename();
  save(plain);
  writeOutput(file, readBytes(plain));
}

// Marian's rule, but for the output matrix, which it would quantize and then fail to run.
bool isLayerMatrix(std::string_view name) {
  const size_t at = name.find("_W");
  return at != std::string_view::npos && at + 3 >= name.size() && !name.ends_with("_Wt");
}

void convertShortlist(Options options, const ProtectedFiles& inputs) {
  Unpacker unpacker;
  std::vector<std::string> shortlist = options.getList<std::string>("shortlist");
  if (shortlist.empty()) throwError("option 'dump-shortlist' needs a 'shortlist'");
  shortlist[0] = unpacker.plain(shortlist[0]);
  const auto loaded = openShortlist(options.set("shortlist", shortlist), openVocabulary(options, 0),
                                    openVocabulary(options, 1));
  inputs.requireUnread(options.get<std::string>("dump-shortlist"));
  if (loaded) loaded->save(options.get<std::string>("dump-shortlist"));
}

std::string describeModel(const std::string& file, Options options) {
  const ModelFile model(file);
  model.configure(options);
  std::string text = file + "\n\n";
  if (const std::optional<T5Config>& t5 = model.stored().t5) {
    text += fmt::format(
        "type: t5\nwidth: {}\nlayers: [{}, {}]\nheads: {} of {}\nfeed-forward: {} {}{}\n",
        t5->width, t5->encoderLayers, t5->decoderLayers, t5->heads, t5->headWidth, t5->ffnWidth,
        t5->isGated ? "gated " : "", t5->activation);
  } else {
    text += emitOptions(options, [&](const Flag& flag) {
      return flag.role == Role::architecture && options.has(std::string(flag.name));
    });
  }
  text += '\n';
  size_t total = 0;
  for (const io::LazyItem& item : model.stored().parameters) {
    text += fmt::format("{:<64} {:>14}  {}\n", item.name,
                        fmt::to_string(fmt::join(item.shape, " x ")), typeName(item.type));
    total += item.shape.elements<size_t>();
  }
  return text + fmt::format("\n{} parameters in {} tensors\n", fmt::group_digits(total),
                            model.stored().parameters.size());
}

}  // namespace

void convertModel(const Options& given) {
  requireCommand(given, Command::convert);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  if (given.has("dump-shortlist")) return convertShortlist(given, inputs);
  const auto to = given.get<std::string>("to");
  if (to == "stdout") throwError("option 'to' needs the name of a file or a folder");
  const bool toBin = io::isBin(unpackedName(to));
  const bool toMarian = toBin || io::isNpz(unpackedName(to));
  const std::string precision = productType(given);
  const Type stored = precision.ends_with('8')       ? Type::intgemm8
                      : precision.starts_with("int") ? Type::intgemm16
                                                     : typeFromString(precision);
  if (isIntgemm(stored) && !toBin) throwError("only a .bin can hold {} weights", precision);
  if (stored != Type::float32 && (!toMarian || stored == Type::bfloat16))
    throwError("cannot convert to {}: an .npz or a .bin can hold float16, and a folder float32",
               precision);
  if (toMarian) io::requireReplaceable(to);

  Unpacker unpacker;
  Options options = resolveModels(given, unpacker);
  inputs.add(options);
  const ModelFile model(options.get<std::string>("from"));
  if (model.stored().t5 && toMarian) throwError("a T5 model has no other form than Hugging Face's");
  model.configure(options);
  model.parametersOf(*model.createModel(options));
  const bool fromHuggingFace = model.stored().traits.startWord.has_value();
  if (!toMarian) {
    if (isHuggingFaceFolder(options.get<std::string>("from")))
      throwError("{} is in Hugging Face's form already", given.get<std::string>("from"));
    System::load(options, {options.get<std::string>("from")});  // checks that the vocabularies fit
    return writeHuggingFaceModel(model, options, to);
  }

  inputs.requireOutputs(given);
  Log log(options);
  std::vector<io::Item> items = fromHuggingFace
                                    ? withoutHuggingFaceParts(model.stored(), options, log)
                                    : floatsOf(model.stored().parameters);
  std::ranges::sort(items, {}, &io::Item::name);
  for (io::Item& item : items) {
    if (isLayerMatrix(item.name)) item.convert(stored);
  }
  const auto textFiles =
      fromHuggingFace ? textFilesOf(options, to) : std::map<std::string, std::string>();
  for (const auto& [file, contents] : textFiles) inputs.requireSideFile(file);
  writeModel(to, [&](const std::string& file) {
    saveModel(file, std::move(items), options, model.vocabularies());
  });
  for (const auto& [file, contents] : textFiles) writeSideFile(file, contents);
}

void inspectModel(const Options& given) {
  requireCommand(given, Command::inspect);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  Unpacker unpacker;
  const Options options = resolveModels(given, unpacker);
  inputs.add(options);
  inputs.requireOutputs(given);
  const auto models = options.getList<std::string>("models");
  writeOutput(options.get<std::string>("output"), [&](const Writer& write) {
    for (const std::string& file : models)
      write(unpacker.withOrigins(describeModel(file, options)));
    if (options.getList<std::string>("vocabs").empty()) {
      for (const std::string& file : models) {
        const ModelFile model(file);
        Options own = options;
        model.configure(own);
        model.parametersOf(*model.createModel(own));
      }
      inputs.requireOutputs(given);
      return write("No vocabularies were found; name them with --vocabs to have them checked.\n");
    }
    try {
      const System system = System::load(options, models);
      const std::vector<std::string> files = filePair(system.options, "vocabs");
      for (const size_t side : {0, 1}) {
        const Vocabulary& vocabulary = side == 0 ? system.source : system.target;
        write(unpacker.withOrigins(fmt::format(
            "{} vocabulary: {}, {} tokens{}\n", side == 0 ? "Source" : "Target", files[side],
            vocabulary.size(),
            vocabulary.hasSegmenter() ? ", cut by " + segmenterBeside(files[side], side == 0)
                                      : "")));
      }
      if (system.shortlist)
        write(unpacker.withOrigins("Shortlist: " + options.getList<std::string>("shortlist")[0] +
                                   '\n'));
      inputs.requireOutputs(given);
      write("They fit together.\n");
    } catch (const Error& error) {
      throw Error(unpacker.withOrigins(error.what()));
    }
  });
}

}  // namespace weft::nmt
