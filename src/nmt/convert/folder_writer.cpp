#include "convert/folder_writer.h"

#include "convert/new_folder.h"
#include "store/compact_weights.h"
#include "store/package.h"
#include "system/generation.h"
#include "system/settings.h"
#include "text/files.h"
#include "tokens/token_file.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGenerationFile = "generation_config.json";

/// The vocabularies of a model that came from Hugging Face, under the names that it reads.
FileSet ownTokenizerFiles(const std::vector<std::string>& vocabularies) {
  FileSet files = tokenizerFilesBeside(vocabularies[0]);
  const VocabularyFormat format = formatOf(vocabularies[0]);
  const std::string name = isHuggingFaceVocabulary(vocabularies[0])
                               ? fs::path(vocabularies[0]).filename()
                           : format == VocabularyFormat::sentencePiece ? "spiece.model"
                           : format == VocabularyFormat::tokenizer     ? "tokenizer.json"
                                                                       : "vocab.json";
  Unpacker unpacker;
  files[name] = readBytes(unpacker.plain(vocabularies[0]));
  if (vocabularies[1] != vocabularies[0])
    files["target_" + name] = readBytes(unpacker.plain(vocabularies[1]));
  return files;
}

/// MarianMT's tokenizer cuts each side with a SentencePiece model of its own.
void addSegmenters(FileSet& files, const std::vector<std::string>& vocabularies, bool isExported) {
  for (const size_t side : {0, 1}) {
    const VocabularyFormat format = formatOf(vocabularies[side]);
    const bool isPieces = format == VocabularyFormat::sentencePiece;
    if (!isExported && (format != VocabularyFormat::json || files.contains("merges.txt"))) continue;
    const std::string pieces =
        isPieces ? vocabularies[side] : segmenterBeside(vocabularies[side], side == 0);
    if (pieces.empty() || format == VocabularyFormat::tokenizer)
      throwError(
          "Hugging Face's tokenizer needs SentencePiece, but {} is a list of words with no "
          "source.spm and target.spm beside it",
          vocabularies[side]);
    if (isExported || !pieces.ends_with(".model"))
      files[side == 0 ? "source.spm" : "target.spm"] = sentencePieceBytes(pieces);
  }
}

/// Says the settings in the keys that Transformers has for them, so that it follows them too, and
/// the others in config.json.
void addSettings(FileSet& files, StoredModel& stored, Settings settings, const TextForm& form,
                 const Framing& framing) {
  JsonConfig generation = files.contains(kGenerationFile)
                              ? JsonConfig::parse(files[kGenerationFile], kGenerationFile)
                              : generationOf(stored);
  generation.json.update(stored.generation.json);
  moveIntoGeneration(settings, generation, form);
  if (const Language* target = framing.targetLanguage()) {
    generation.json[form.startsFromLanguage ? "decoder_start_token_id" : "forced_bos_token_id"] =
        framing.prompt().back();
    // Transformers' own key is then the only one, so that the two cannot come to disagree.
    if (!form.layout.languageOf(target->marker).empty()) settings.erase("target-lang");
  }
  files[kGenerationFile] = generation.json.dump(2) + '\n';
  if (const char* name = "tokenizer_config.json";
      framing.sourceLanguage() && files.contains(name)) {
    Json tokenizer = JsonConfig::parse(files[name], name).json;
    tokenizer["src_lang"] = framing.sourceLanguage()->code;
    files[name] = tokenizer.dump(2) + '\n';
  }
  if (!settings.empty()) stored.config.json[kSettingsKey] = settings;
}

void writeWeights(const fs::path& folder, const ModelFile& model,
                  const ConversionOptions& conversion) {
  const auto tensorsOf = model.architecture.folderTensors;
  const std::vector<io::LazyItem> tensors =
      tensorsOf ? tensorsOf(model.stored, model.description) : model.parameters();
  std::vector<io::Item> items = conversion.hasFourBits
                                    ? storedInFourBits(tensors, useByHuggingFaceName)
                                    : storedAs(conversion.type, tensors);
  io::addMetaToItems("pt", "special:format", items);
  const char* name = conversion.hasFourBits          ? kFourBitWeights
                     : conversion.type == Type::int8 ? kCompactWeights
                                                     : "model.safetensors";
  io::saveItems(folder / name, items);
}

}  // namespace

void writeFolder(const ModelFile& model, const Vocabularies& vocabularies,
                 const ConversionOptions& conversion) {
  const Framing framing(model.description.text, vocabularies.source, vocabularies.target,
                        LanguageOptions(model.options));
  const Options options = handedOn(model.options, framing);
  writeNewFolder(conversion.to, [&](const std::string& draft) {
    const std::vector<std::string> names = vocabularies.files.pair();
    StoredModel stored = model.stored;
    stored.isFolder = false;
    if (model.stored.hasConfig()) stored.tensors = model.description.parameters;
    FileSet files = stored.hasConfig()
                        ? ownTokenizerFiles(names)
                        : architectureOfExports().fromMarian(stored, options, vocabularies.source,
                                                             vocabularies.target);
    addSegmenters(files, names, !model.stored.hasConfig());
    addSettings(files, stored, carriedSettings(options), model.description.text, framing);
    for (const char* key : {"dtype", "torch_dtype"}) {
      if (stored.config.has(key))
        stored.config.json[key] = conversion.type == Type::float16 ? "float16" : "float32";
    }
    files["config.json"] = stored.config.json.dump(2) + '\n';
    for (const auto& [name, contents] : files) io::writeFile(fs::path(draft) / name, contents);
    writeWeights(draft, ModelFile(stored, options), conversion);
  });
}

}  // namespace weft::nmt
