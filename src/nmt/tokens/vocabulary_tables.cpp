#include "tokens/vocabulary_tables.h"

#include <algorithm>

#include "store/unpacking.h"
#include "text/byte_source.h"
#include "text/file_kinds.h"
#include "text/files.h"
#include "text/tokens.h"
#include "tokens/language_tokenizer.h"
#include "tokens/token_file.h"
#include "tokens/tokenizer_files.h"

namespace weft::nmt {
namespace {

UPtr<sentencepiece::SentencePieceProcessor> loadSentencePiece(const std::string& file) {
  Unpacker unpacker;
  requireReadable(file);
  requireKind(file, FileRole::vocabulary);
  auto pieces = std::make_unique<sentencepiece::SentencePieceProcessor>();
  if (!pieces->Load(unpacker.plain(file)).ok()) throwError("{} is not a SentencePiece model", file);
  return pieces;
}

bool startsWord(const std::string& token) { return token.starts_with(kSpaceMark); }

}  // namespace

std::string sentencePieceBytes(const std::string& file) {
  loadSentencePiece(file);
  return readBytes(Unpacker().plain(file));
}

Vocabulary::Tables::Tables(const std::string& file, const VocabularyOptions& options) {
  requireKind(file, FileRole::vocabulary);
  const JsonConfig config = tokenizerConfigOf(file);
  const TokenLayout& layout = options.layout;
  const std::string ownEnd = namedToken(config, "eos_token");
  if (config.has("pad_token")) padding = namedToken(config, "pad_token");
  // A text that spells one of these must not end the sentence or change its language.
  const Reserved isReserved = [&](const std::string& token) {
    return token == kEndToken || token == "<s>" || token == "<pad>" || token == ownEnd ||
           token == padding || (layout.languageOf && !layout.languageOf(token).empty());
  };
  // Marian's vocabularies are called vocab.json too, so the family has to expect the merges.
  const bool hasMerges = !layout.first.empty() && file.ends_with("vocab.json") &&
                         !tokenizerFile(file, "merges.txt").empty();
  if (formatOf(file) == VocabularyFormat::tokenizer || hasMerges) {
    readJson(file, config, isReserved);
    // To a language model, `<s>` and `<unk>` may be text like any other.
    if (isOfLanguageModel) return;
  } else {
    formatOf(file) == VocabularyFormat::sentencePiece ? readPieces(file, layout)
                                                      : readWords(file, options.segmenter);
    addTokens(addedTokensOf(file, config), layout, isReserved);
  }
  if (json || (isHuggingFaceVocabulary(file) && (pieces || segmenter))) {
    for (Word id = 0; id < tokens.size(); ++id) {
      if (!tokens[id].empty() && isReserved(tokens[id])) special.insert(id);
    }
  }
  special.erase(unknown);
}

void Vocabulary::Tables::readJson(const std::string& file, const JsonConfig& config,
                                  const Reserved& isReserved) {
  const bool isWhole = !file.ends_with("vocab.json");
  const auto prepare = [&](json_tokens::TokenizerFile& document) {
    Reserved isControl = adaptToLanguageModel(document, file, config);
    isOfLanguageModel = isControl != nullptr;
    return isOfLanguageModel ? isControl : isReserved;
  };
  json = std::make_unique<const JsonTokenizer>(
      isWhole ? JsonTokenizer::prepared(file, prepare)
              : JsonTokenizer::fromMerges(file, tokenizerFile(file, "merges.txt"), isReserved));
  tokens = json->tokens();
  tokensOfFile = tokens.size();
  for (const AddedToken& token : json->addedTokens()) {
    ids[token.text] = token.id;
    if (token.isSpecial) special.insert(token.id);
  }
  opening = json->before();
  if (const std::optional<Word> start = idOf("<s>"); start && !isWhole) opening = {*start};
  end = endOfJson(file, config);
  special.insert(end);
  unknown = json->unknown().value_or(isOfLanguageModel ? end : idOf(kUnknownToken).value_or(end));
}

Word Vocabulary::Tables::endOfJson(const std::string& file, const JsonConfig& config) const {
  if (const std::optional<Word> named = idOf(namedToken(config, "eos_token"))) return *named;
  // Gemma and Qwen have a `</s>` too, which is a tag of HTML.
  std::optional<Word> plain;
  for (const char* name : {kEndToken, "<eos>", "<|endoftext|>", "<|end_of_text|>"}) {
    const std::optional<Word> id = idOf(name);
    if (id && (!isOfLanguageModel || special.contains(*id))) return *id;
    if (!plain) plain = id;
  }
  Json stated = JsonConfig::read(tokenizerFile(file, "config.json")).json["eos_token_id"];
  if (stated.is_array() && !stated.empty()) stated = Json(stated[0]);
  if (stated.is_number_unsigned() && stated < tokens.size()) return stated.get<Word>();
  if (plain) return *plain;
  throwError("{}: the vocabulary lacks {}, and no tokenizer_config.json names its eos_token", file,
             kEndToken);
}

void Vocabulary::Tables::readPieces(const std::string& file, const TokenLayout& layout) {
  constexpr int kControlPieces = 3;
  pieces = loadSentencePiece(file);
  if (pieces->eos_id() < 0) throwError("{}: the vocabulary lacks {}", file, kEndToken);
  tokens = layout.first;
  for (int id = tokens.empty() ? 0 : kControlPieces; id < pieces->GetPieceSize(); ++id)
    tokens.push_back(pieces->IdToPiece(id));
  index();
  end = find(pieces->IdToPiece(pieces->eos_id()));
  unknown = find(pieces->IdToPiece(pieces->unk_id()));
  if (!layout.first.empty()) segmenter = std::move(pieces);
}

void Vocabulary::Tables::readWords(const std::string& file, const std::string& segmenterFile) {
  tokens = readTokens(file);
  index();
  end = ids.at(kEndToken);
  unknown = ids.at(kUnknownToken);
  const auto starts = std::ranges::count_if(tokens, startsWord);
  listsPieces = 10 * starts > std::ssize(tokens);
  if (segmenterFile.empty()) return;
  segmenter = loadSentencePiece(segmenterFile);
  // Whole words, which merely share a folder with it, would all become unknown.
  if (starts == 0 && std::ranges::any_of(segmenter->EncodeAsPieces("a"), startsWord)) {
    segmenter = nullptr;
    return;
  }
  listsPieces = true;
  if (!unpackedName(segmenterFile).ends_with(".spm")) return;
  // A model that has learnt a mark was trained on text that had it.
  for (const Straightening& entry : opusStraightenings()) {
    const auto isUnknown = [&](const std::string& piece) { return find(piece) == unknown; };
    if (std::ranges::any_of(segmenter->EncodeAsPieces(entry.mark), isUnknown))
      straightenings.push_back(entry);
  }
}

void Vocabulary::Tables::addTokens(const std::vector<AddedToken>& more, const TokenLayout& layout,
                                   const Reserved& isReserved) {
  std::vector<AddedToken> matched;
  for (const AddedToken& token : more) {
    if (token.id >= tokens.size()) tokens.resize(token.id + size_t{1});
    if (tokens[token.id].empty()) tokens[token.id] = token.text;
    // With two vocabularies, the id may be one of the other side's.
    if (tokens[token.id] != token.text) continue;
    ids[token.text] = token.id;
    if (token.isSpecial) special.insert(token.id);
    if (!isReserved(token.text) && token.id != unknown) matched.push_back(token);
  }
  if (pieces || segmenter) added = AddedTokens(std::move(matched));
  auto id = static_cast<Word>(tokensOfFile);
  for (const std::string& token : layout.last) {
    if (ids.contains(token)) continue;
    while (id < tokens.size() && !tokens[id].empty()) ++id;
    tokens.resize(std::max(tokens.size(), id + size_t{1}));
    tokens[id] = token;
    ids[token] = id;
    special.insert(id);
  }
}

void Vocabulary::Tables::index() {
  tokensOfFile = tokens.size();
  ids.reserve(tokens.size());
  for (Word id = 0; id < tokens.size(); ++id) ids[tokens[id]] = id;
  // A token is also found with its accents composed, unless that spelling has an id of its own.
  for (Word id = 0; id < tokens.size(); ++id) {
    if (isUtf8(tokens[id])) ids.try_emplace(composed(tokens[id]), id);
  }
}

std::optional<Word> Vocabulary::Tables::idOf(std::string_view token) const {
  const auto exactly = [&](const std::string& text) -> std::optional<Word> {
    if (const auto found = ids.find(text); found != ids.end()) return found->second;
    return json ? json->idOf(text) : std::nullopt;
  };
  const std::optional<Word> id = exactly(std::string(token));
  return id ? id : exactly(composed(token));
}

}  // namespace weft::nmt
