#include "weft/nmt/vocabulary.h"

#include <zlib.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <utility>

#include "text/characters.h"
#include "text/language_tags.h"
#include "text/tokens.h"
#include "tokens/vocabulary_tables.h"

namespace weft::nmt {
namespace {

void requireOk(const sentencepiece::util::Status& status) {
  if (!status.ok()) throwError("SentencePiece failed: {}", status.ToString());
}

/// From the places where the pieces of two cuts of one text end.
std::vector<PieceRange> overlapsOf(const std::vector<size_t>& plain,
                                   const std::vector<size_t>& drawn) {
  const auto count = static_cast<uint32_t>(drawn.size());
  const auto pieceAt = [&](size_t place) {
    return static_cast<uint32_t>(std::ranges::upper_bound(drawn, place) - drawn.begin());
  };
  std::vector<PieceRange> overlaps;
  overlaps.reserve(plain.size() + 1);
  size_t start = 0;
  for (const size_t end : plain)
    overlaps.push_back({pieceAt(std::exchange(start, end)), std::min(pieceAt(end - 1) + 1, count)});
  overlaps.push_back({count, count + 1});
  return overlaps;
}

}  // namespace

Vocabulary::Vocabulary(const std::string& file, const VocabularyOptions& options)
    : tables_(New<const Tables>(file, options)), options_(options) {
  // Pieces are not in order of frequency, so dropping the last ones would lose letters.
  const size_t needed = std::max<size_t>(tables_->pieces ? tables_->tokensOfFile : 0,
                                         std::max(tables_->end, tables_->unknown) + size_t{1});
  if (rows() < needed) {
    throwError("the vocabulary {} does not fit the model: it has {} tokens, and the model {}", file,
               size(), rows());
  }
}

size_t Vocabulary::size() const { return tables_->tokens.size(); }
size_t Vocabulary::rows() const { return options_.rows > 0 ? options_.rows : size(); }

uint32_t Vocabulary::checksum() const {
  uLong sum = 0;
  for (Word word = 0; word < std::min(tables_->tokensOfFile, rows()); ++word) {
    const std::string& token = tables_->tokens[word];
    const std::string text = isUtf8(token) ? composed(token) : token;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
  }
  return static_cast<uint32_t>(sum);
}

Word Vocabulary::endOfSentence() const { return tables_->end; }
Word Vocabulary::unknown() const { return tables_->unknown; }
bool Vocabulary::hasUnknown() const { return tables_->unknown != tables_->end; }

const Sentence& Vocabulary::opening() const { return tables_->opening; }
bool Vocabulary::isSpecial(Word word) const { return tables_->special.contains(word); }

bool Vocabulary::isPadding(Word word) const {
  if (tables_->isOfLanguageModel) return false;
  return word != endOfSentence() && (token(word) == "<pad>" || token(word) == tables_->padding);
}

const std::string& Vocabulary::token(Word word) const {
  static const std::string none;
  return word < size() ? tables_->tokens[word] : none;
}

std::optional<Word> Vocabulary::idOf(std::string_view token) const {
  const std::optional<Word> word = tables_->idOf(token);
  return word && *word < rows() ? word : std::nullopt;
}

Word Vocabulary::find(std::string_view token) const { return idOf(token).value_or(unknown()); }

Word Vocabulary::withinRows(Word word) const {
  if (word < rows()) return word;
  if (!hasUnknown())
    throwError("the model has {} tokens, and '{}' has the id {}", rows(), token(word), word);
  return unknown();
}

size_t Vocabulary::lengthOfOwnTags(std::string_view text) const {
  const size_t length = lengthOfTags(text);
  const auto isKnown = [&](std::string_view tag) { return find(tag) != unknown(); };
  return std::ranges::all_of(splitAt(text.substr(0, length), ' '), isKnown) ? length : 0;
}

bool Vocabulary::cutsText() const { return tables_->json || tables_->pieces || hasSegmenter(); }
bool Vocabulary::hasSegmenter() const { return tables_->segmenter != nullptr; }
bool Vocabulary::lacksSegmenter() const { return tables_->listsPieces && !hasSegmenter(); }

bool Vocabulary::isCut(std::string_view text) const {
  return options_.piecesIn ||
         (tables_->listsPieces && trimmed(text.substr(lengthOfTags(text))).starts_with(kSpaceMark));
}

Sentence Vocabulary::wordsOf(std::string_view given, float alpha, std::mt19937_64* random,
                             std::vector<size_t>* ends) const {
  if (!isUtf8(given)) throwError("the text to encode is not UTF-8");
  Sentence words;
  const auto addId = [&](Word word, std::string_view spelling) {
    words.push_back(withinRows(word));
    if (ends) ends->push_back((ends->empty() ? 0 : ends->back()) + spelling.size());
  };
  const auto add = [&](std::string_view token) { addId(find(token), token); };
  const auto cut = [&](std::string_view part, auto* pieces) {
    const auto& model = tables_->pieces ? *tables_->pieces : *tables_->segmenter;
    std::string text = composed(part);  // not every model's normalizer does that
    for (const auto& [mark, plain] : tables_->straightenings)
      text = replaced(std::move(text), mark, plain);
    requireOk(alpha > 0 ? model.SampleEncode(text, -1, alpha, pieces) : model.Encode(text, pieces));
  };

  // It gets a string as it is, to give Hugging Face's ids. A file's accents are composed on
  // reading.
  if (tables_->json && !options_.piecesIn) {
    for (const Word word : tables_->json->encode(given, alpha, random)) addId(word, token(word));
    return words;
  }
  const bool cutsAll = tables_->pieces && !options_.piecesIn;
  const size_t whole = cutsAll                           ? 0
                       : hasSegmenter() && !isCut(given) ? lengthOfOwnTags(given)
                                                         : given.size();
  std::ranges::for_each(splitAt(given.substr(0, whole), ' '), add);
  for (const auto& [part, id] : tables_->added.split(given.substr(whole))) {
    std::vector<int> ids;
    std::vector<std::string> pieces;
    if (id) {
      addId(*id, token(*id));
    } else if (cutsAll && !ends) {
      cut(part, &ids);
      words.insert(words.end(), ids.begin(), ids.end());
    } else {
      cut(part, &pieces);
      std::ranges::for_each(pieces, add);
    }
  }
  return words;
}

Sentence Vocabulary::finished(Sentence words) const {
  if (options_.reversed) std::ranges::reverse(words);
  words.push_back(endOfSentence());
  return words;
}

Sentence Vocabulary::encode(std::string_view text, size_t maxLength, bool* cropped) const {
  if (maxLength == 0) throwError("a sentence cannot be cropped to a length of 0");
  // Cutting a text takes many times its memory, so no more is read than it takes to fill the
  // length.
  constexpr size_t kBytesOfToken = 16;
  const size_t enough = 2 * std::min(maxLength, text.size()) + kBytesOfToken;
  Sentence words;
  for (size_t end = 0; end < text.size() && words.size() < enough;) {
    end = std::min(std::max(2 * end, kBytesOfToken * enough), text.size());
    while (end < text.size() && isContinuationByte(text[end])) ++end;
    words = wordsOf(text.substr(0, end), 0);
  }
  if (cropped) *cropped = words.size() >= maxLength;
  words.resize(std::min(words.size(), maxLength - 1));
  return finished(std::move(words));
}

Sentence Vocabulary::encodePrompt(const PromptText& parts) const {
  std::string text;
  std::vector<Span> markup;
  for (const PromptPart& part : parts) {
    const size_t start = text.size();
    text += part.text;
    if (!part.isMarkup) continue;
    if (markup.empty() || markup.back().end != start) markup.push_back({start, start});
    markup.back().end = text.size();
  }
  if (!tables_->json || options_.piecesIn) return wordsOf(text, 0);
  if (!isUtf8(text)) throwError("the text to encode is not UTF-8");
  Sentence words = tables_->json->encodeWithMarkup(text, markup);
  for (Word& word : words) word = withinRows(word);
  return words;
}

std::vector<Sentence> Vocabulary::sample(const std::vector<std::string>& texts, float alpha,
                                         uint64_t seed,
                                         std::vector<std::vector<PieceRange>>* overlaps) const {
  const auto* model = (tables_->pieces ? tables_->pieces : tables_->segmenter).get();
  if (alpha > 0 && ((!model && !tables_->json) || options_.piecesIn))
    throwError(
        "subwords can be sampled only where SentencePiece cuts the text, or a tokenizer.json does");
  // SentencePiece has one seed, which it reads at each thread's first draw.
  const auto onNewThread = [&] {
    std::mt19937_64 random(seed);
    if (alpha > 0 && model) {
      static std::mutex seeding;
      const std::lock_guard lock(seeding);
      sentencepiece::SetRandomGeneratorSeed(static_cast<unsigned>(seed >> 33));
      model->SampleEncodeAsIds("the first draw", -1, alpha);
    }
    std::vector<Sentence> sentences;
    sentences.reserve(texts.size());
    for (const std::string& text : texts) {
      std::vector<size_t> drawn, plain;
      sentences.push_back(finished(wordsOf(text, alpha, &random, overlaps ? &drawn : nullptr)));
      if (!overlaps) continue;
      if (alpha > 0) wordsOf(text, 0, nullptr, &plain);
      overlaps->push_back(overlapsOf(alpha > 0 ? plain : drawn, drawn));
    }
    return sentences;
  };
  return std::async(alpha > 0 ? std::launch::async : std::launch::deferred, onNewThread).get();
}

std::string Vocabulary::decode(std::span<const Word> words, bool asPieces) const {
  const bool joins = !asPieces && !options_.piecesOut;
  Sentence ids;
  for (const Word word : words) {
    const Word id = token(word).empty() ? unknown() : word;
    if (id != endOfSentence() && !(joins && isSpecial(id))) ids.push_back(id);
  }
  if (options_.reversed) std::ranges::reverse(ids);

  std::string text;
  if (joins && tables_->json) {
    text = tables_->json->decode(ids);
    return tables_->isOfLanguageModel ? text : std::string(trimmed(text));
  }
  const auto isAdded = [&](Word id) { return id >= tables_->tokensOfFile; };
  if (joins && tables_->pieces && std::ranges::none_of(ids, isAdded)) {
    requireOk(tables_->pieces->Decode(std::vector<int>(ids.begin(), ids.end()), &text));
    return text;
  }
  if (joins && (tables_->pieces || hasSegmenter())) {
    std::vector<std::string> pieces;
    pieces.reserve(ids.size());
    for (const Word id : ids)
      pieces.push_back(std::string(isAdded(id) ? kSpaceMark : "") + token(id));
    requireOk((tables_->pieces ? tables_->pieces : tables_->segmenter)->Decode(pieces, &text));
    // It leaves the mark in a piece that it does not have itself.
    return std::string(trimmed(replaced(text, kSpaceMark, " ")));
  }
  for (const Word id : ids) {
    if (!text.empty()) text += ' ';
    text += token(id);
  }
  return text;
}

}  // namespace weft::nmt
