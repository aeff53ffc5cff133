// Vocabularies that are text: a mapping from tokens to ids, or a list of tokens.
#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

constexpr size_t kMaxTokens = size_t{1} << 22;
constexpr const char* kEndToken = "</s>";
constexpr const char* kUnknownToken = "<unk>";

enum class VocabularyFormat { sentencePiece, tokenizer, yaml, json, plain };
VocabularyFormat formatOf(const std::string& file);

/// The tokens by id, empty for an id that has none. `</s>` and `<unk>` are among them.
std::vector<std::string> readTokens(const std::string& file);
std::string formatTokens(const std::vector<std::string>& tokens, VocabularyFormat format);

/// For copying: an Error unless the file is a SentencePiece model.
std::string sentencePieceBytes(const std::string& file);

}  // namespace weft::nmt
