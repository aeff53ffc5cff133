#include "convert/folder_writer.h"

#include "store/package.h"
#include "store/tensors.h"
#include "text/files.h"
#include "tokens/token_file.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

void fillFolder(const fs::path& folder, const ModelFile& model) {
  const Options& options = model.options;
  const std::vector<std::string> vocabularies = filePair(options, "vocabs");
  StoredModel stored = model.stored;
  FileSet files;
  if (stored.hasConfig()) {
    for (const std::string& file : tokenizerFilesBeside(vocabularies[0]))
      files[fs::path(file).filename()] = readBytes(file);
    const bool isPieces = formatOf(vocabularies[0]) == VocabularyFormat::sentencePiece;
    files[isPieces ? "spiece.model" : "vocab.json"] = readBytes(vocabularies[0]);
    if (vocabularies[1] != vocabularies[0]) files["target_vocab.json"] = readBytes(vocabularies[1]);
  } else {
    files = architectureOfExports().fromMarian(stored, options, openVocabulary(options, 0),
                                               openVocabulary(options, 1));
  }
  for (const size_t side : {0, 1}) {
    const bool isPieces = formatOf(vocabularies[side]) == VocabularyFormat::sentencePiece;
    const std::string pieces =
        isPieces ? vocabularies[side] : segmenterBeside(vocabularies[side], side == 0);
    if (pieces.empty())
      throwError(
          "Hugging Face's tokenizer needs SentencePiece, but {} is a list of words with no "
          "source.spm and target.spm beside it",
          vocabularies[side]);
    if (files.contains("vocab.json"))
      files[side == 0 ? "source.spm" : "target.spm"] = sentencePieceBytes(pieces);
  }
  for (const char* key : {"dtype", "torch_dtype"}) {
    if (stored.config.has(key)) stored.config.json[key] = "float32";
  }
  files["config.json"] = stored.config.json.dump(2) + '\n';
  for (const auto& [name, contents] : files) io::writeFile(folder / name, contents);

  const ModelFile own(stored, options);
  const auto tensorsOf = own.architecture.folderTensors;
  std::vector<io::Item> items =
      floatsOf(tensorsOf ? tensorsOf(stored, own.description) : own.parameters());
  io::addMetaToItems("pt", "special:format", items);
  io::saveItems(folder / "model.safetensors", items);
}

}  // namespace

void writeFolder(const ModelFile& model, const std::string& folder) {
  const fs::path path =
      fs::path(folder).has_filename() ? fs::path(folder) : fs::path(folder).parent_path();
  if (fileExists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throwError("cannot write {}: it exists; name a new folder", folder);
  try {
    // A folder inside the private one gets the usual permissions.
    const fs::path target = io::linkTarget(path);
    const auto hidden = io::Temporary::privateFolder(target.parent_path() / ".weft-");
    const std::string draft = hidden->path() + "/model";
    fs::create_directory(draft);
    fillFolder(draft, model);
    fs::rename(draft, target);
  } catch (const std::exception& error) {
    throwError("cannot write {}: {}", folder, error.what());
  }
}

}  // namespace weft::nmt
