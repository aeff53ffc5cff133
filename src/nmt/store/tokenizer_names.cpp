#include "store/tokenizer_names.h"

#include <filesystem>
#include <set>

#include "text/files.h"

namespace weft::nmt {

bool isHuggingFaceVocabulary(const std::string& file) {
  static const std::set<std::string> names{"tokenizer.json", "vocab.json", "target_vocab.json",
                                           "spiece.model", "sentencepiece.bpe.model"};
  return names.contains(std::filesystem::path(file).filename());
}

std::string tokenizerFile(const std::string& vocabulary, const std::string& name) {
  const std::string file = std::filesystem::path(vocabulary).replace_filename(name);
  return isHuggingFaceVocabulary(vocabulary) && fileExists(file) ? file : "";
}

}  // namespace weft::nmt
