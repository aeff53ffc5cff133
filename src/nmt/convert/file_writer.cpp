#include "convert/file_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "log/log.h"
#include "store/compact_weights.h"
#include "store/package.h"
#include "system/generation.h"
#include "system/settings.h"
#include "text/byte_source.h"
#include "text/output.h"
#include "tokens/token_file.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// Puts what a Hugging Face folder has for its text into Marian's formats, beside the model.
/// Returns the names of the two vocabularies.
Names addMarianVocabularies(FileSet& sideFiles, const Names& files, const std::vector<size_t>& rows,
                            const std::string& model) {
  Names vocabularies;
  for (const size_t side : {0, 1}) {
    const std::string stem = model + (side == 0 ? ".source" : ".target");
    std::vector<std::string> tokens = readTokens(files[side]);
    tokens.resize(rows[side]);
    vocabularies.push_back((files[0] == files[1] ? model : stem) + ".vocab.yml");
    sideFiles[vocabularies.back()] = formatTokens(tokens, VocabularyFormat::yaml);
    if (const std::string pieces = segmenterBeside(files[side], side == 0); !pieces.empty())
      sideFiles[stem + ".spm"] = sentencePieceBytes(pieces);
  }
  return vocabularies;
}

// Marian's rule, but for the output matrix, which it would quantize and then fail to run.
bool isLayerMatrix(std::string_view name) {
  const size_t at = name.find("_W");
  return at != std::string_view::npos && at + 3 >= name.size() && !name.ends_with("_Wt");
}

/// `save` writes a plain file, which is compressed if `file`'s name says so.
void writeCompressed(const std::string& file, const std::function<void(const std::string&)>& save) {
  if (unpackedName(file) == file) return save(file);
  const auto folder = io::Temporary::privateFolder(fs::temp_directory_path() / "weft-");
  const std::string plain = folder->path() / fs::path(unpackedName(file)).filename();
  save(plain);
  writeOutput(file, readBytes(plain));
}

/// Whether naming that model alone leads to these vocabularies.
bool findsVocabularies(const std::string& model, const Names& vocabularies) try {
  const auto isSame = [](const std::string& a, const std::string& b) {
    std::error_code ignored;
    return fs::equivalent(a, b, ignored);
  };
  return std::ranges::equal(vocabulariesOfFile(model), vocabularies, isSame);
} catch (const Error&) {
  return false;
}

}  // namespace

void writeModelFile(const ModelFile& model, const ConversionOptions& conversion, Unpacker& unpacker,
                    const ProtectedFiles& inputs) {
  const std::string& to = conversion.to;
  const Type type = conversion.type;
  Log log(conversion.log);
  Options options = model.options;
  Names vocabularies, shortlist;
  VocabularyRecord record = model.stored.vocabularies;
  const std::optional<ShortlistFile> listed = ShortlistFile::of(options);
  try {
    const Vocabularies opened = openVocabulariesOf(model);
    requireSameTokens(model, opened);
    vocabularies = opened.files.pair();
    // The size of its tables does not tell such a model's own vocabularies from others.
    if (model.description.hasSpareRows) record = opened.record();
    options = handedOn(options, Framing(model.description.text, opened.source, opened.target,
                                        LanguageOptions(options)));
    if (listed && !conversion.namesShortlist && !fileExists(listed->path)) {
      log.warn(fmt::format("{} gets no shortlist, as there is no {}", to, listed->path));
    } else if (listed) {
      openShortlist(*listed, opened, unpacker);  // checks it
      shortlist = listed->arguments;
      shortlist.insert(shortlist.begin(), unpacker.plain(listed->path));
    }
  } catch (const Error& error) {
    // A Marian file can be converted without them.
    if (conversion.namesVocabularies || (listed && conversion.namesShortlist) ||
        model.stored.hasConfig() || !vocabularies.empty())
      throw;
    if (!model.vocabularies.named.empty())
      log.warn(fmt::format("{} gets no vocabularies: {}", to, error.what()));
  }

  StoredModel stored{
      .config = model.stored.config, .generation = model.stored.generation, .vocabularies = record};
  std::vector<io::LazyItem> parameters;
  if (model.architecture.toMarian && type != Type::int8)
    parameters = model.architecture.toMarian(model.stored, model.description, options);
  const bool becomesMarian = !parameters.empty();
  FileSet sideFiles;
  if (becomesMarian) {
    stored = {.generation = generationOf(model.stored)};
    vocabularies = addMarianVocabularies(sideFiles, vocabularies, tableRows(options, 2), to);
  } else {
    parameters = model.description.parameters;
  }
  if (stored.hasConfig() && isIntgemm(type)) {
    throwError("Marian has no form for {}, and {} is Marian's; choose int8 or float16",
               conversion.from, typeName(type));
  }
  stored.settings = carriedSettings(options, becomesMarian);

  const std::string config = to + ".decoder.yml";
  // A config that an earlier model of this name has left would outrank the new one's settings.
  const bool hasConfig = fileExists(config) || fileExists(unpackedName(to) + ".decoder.yml");
  const bool needsConfig =
      !vocabularies.empty() &&
      (becomesMarian || hasConfig || !shortlist.empty() || !findsVocabularies(to, vocabularies));
  inputs.requireOutputs(model.options);
  for (const auto& [file, contents] : sideFiles) inputs.requireSideFile(file);
  if (needsConfig) inputs.requireSideFile(config);
  const bool hasMarianNames = !model.stored.hasConfig() || model.architecture.toMarian;
  writeCompressed(to, [&](const std::string& file) {
    std::vector<io::Item> items =
        conversion.hasFourBits
            ? storedInFourBits(parameters, hasMarianNames ? useByMarianName : useByHuggingFaceName)
            : storedAs(type, parameters, stored.hasConfig() ? nullptr : isLayerMatrix);
    std::ranges::sort(items, {}, &io::Item::name);
    saveModel(file, std::move(items), stored, options);
  });
  for (const auto& [file, contents] : sideFiles) writeSideFile(file, contents);
  const auto isCopied = [&](const std::string& file, bool isNamed) {
    const bool liesBeside =
        fs::equivalent(fs::absolute(file).parent_path(), fs::absolute(to).parent_path());
    return !liesBeside && (isNamed || isPartOfModel(file, conversion.from, unpacker));
  };
  const fs::path folder = to + ".vocabs";
  if (needsConfig && !becomesMarian)
    vocabularies = copyVocabularies(
        vocabularies,
        [&](const std::string& file) { return isCopied(file, conversion.namesVocabularies); },
        folder);
  if (needsConfig && !shortlist.empty() && isCopied(shortlist[0], conversion.namesShortlist)) {
    const std::string copy = to + ".shortlist" + (io::isBin(shortlist[0]) ? ".bin" : "");
    inputs.requireSideFile(copy);
    writeSideFile(copy, readBytes(std::exchange(shortlist[0], copy)));
  }
  if (needsConfig)
    writeSideFile(config, decoderConfig(stored.settings, to, vocabularies, shortlist));
  if (stored.hasConfig() && type != Type::int8)
    log.info(fmt::format("Marian has no form for this model, so {} is in weft's own", to));
}

}  // namespace weft::nmt
