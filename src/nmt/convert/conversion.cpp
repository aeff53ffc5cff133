#include "weft/nmt/conversion.h"

#include <fmt/format.h>

#include <algorithm>

#include "convert/folder_writer.h"
#include "options/protected_files.h"
#include "options/yaml.h"
#include "store/package.h"
#include "store/tensors.h"
#include "system/system.h"
#include "text/byte_source.h"
#include "text/files.h"
#include "text/output.h"
#include "tokens/token_file.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

/// What a Hugging Face folder has for its text, as files in Marian's formats beside the model.
FileSet textFilesOf(const Options& options, const std::string& model) {
  const std::vector<std::string> files = filePair(options, "vocabs");
  FileSet contents;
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

std::string describeModel(const ModelFile& model) {
  std::string text = model.stored.origin + "\n\n";
  for (const auto& [key, value] : model.stored.config.json.items()) {
    if (value.is_primitive() && !value.is_null())
      text += fmt::format("{}: {}\n", key, value.dump());
  }
  if (!model.stored.hasConfig()) {
    text += emitOptions(model.options, [&](const Flag& flag) {
      return flag.role == Role::architecture && model.options.has(std::string(flag.name));
    });
  }
  text += '\n';
  size_t total = 0;
  for (const io::LazyItem& item : model.description.parameters) {
    text += fmt::format("{:<64} {:>14}  {}\n", item.name,
                        fmt::to_string(fmt::join(item.shape, " x ")), typeName(item.type));
    total += item.shape.elements<size_t>();
  }
  return text + fmt::format("\n{} parameters in {} tensors\n", fmt::group_digits(total),
                            model.description.parameters.size());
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
  const ModelFile model(options.get<std::string>("from"), options);
  std::vector<io::LazyItem> parameters = model.parameters();
  options = model.options;
  if (!toMarian) {
    if (model.stored.isFolder)
      throwError("{} is in Hugging Face's form already", given.get<std::string>("from"));
    System::load(options, {model.stored.origin});  // checks that the vocabularies fit
    return writeFolder(model, to);
  }

  inputs.requireOutputs(given);
  const bool fromHuggingFace = model.stored.hasConfig();
  if (const auto convert = model.architecture.toMarian; fromHuggingFace)
    parameters =
        convert ? convert(model.stored, model.description, options) : std::vector<io::LazyItem>();
  if (parameters.empty()) throwError("Marian has no form for {}", given.get<std::string>("from"));
  std::vector<io::Item> items = floatsOf(parameters);
  std::ranges::sort(items, {}, &io::Item::name);
  for (io::Item& item : items) {
    if (isLayerMatrix(item.name)) item.convert(stored);
  }
  const auto textFiles = fromHuggingFace ? textFilesOf(options, to) : FileSet();
  for (const auto& [file, contents] : textFiles) inputs.requireSideFile(file);
  writeModel(to, [&](const std::string& file) {
    saveModel(file, std::move(items), {.vocabularies = model.stored.vocabularies}, options);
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
      write(unpacker.withOrigins(describeModel(ModelFile(file, options))));
    if (options.getList<std::string>("vocabs").empty()) {
      for (const std::string& file : models) ModelFile(file, options).parameters();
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
