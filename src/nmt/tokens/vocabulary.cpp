#include "weft/nmt/vocabulary.h"

#include <sentencepiece_processor.h>
#include <zlib.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "store/unpacking.h"
#include "text/files.h"
#include "text/sentences.h"
#include "text/tokens.h"
#include "tokens/token_file.h"

namespace weft::nmt {

namespace {

UPtr<sentencepiece::SentencePieceProcessor> loadSentencePiece(const std::string& file) {
  Unpacker unpacker;
  requireReadable(file);
  auto pieces = std::make_unique<sentencepiece::SentencePieceProcessor>();
  if (!pieces->Load(unpacker.plain(file)).ok()) throwError("{} is not a SentencePiece model", file);
  return pieces;
}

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

std::string sentencePieceBytes(const std::string& file) {
  loadSentencePiece(file);
  return readBytes(file);
}

struct Vocabulary::Tables {
  std::vector<std::string> tokens;
  std::unordered_map<std::string, Word> ids;
  /// Null for a vocabulary of words.
  UPtr<sentencepiece::SentencePieceProcessor> pieces;
  UPtr<sentencepiece::SentencePieceProcessor> segmenter;
  bool listsPieces = false;
  Word end = 0;
  Word unknown = 0;

  void loadPieces(const std::string& file) {
    pieces = loadSentencePiece(file);
    if (pieces->eos_id() < 0) throwError("{}: the vocabulary lacks {}", file, kEndToken);
    for (int id = 0; id < pieces->GetPieceSize(); ++id) tokens.push_back(pieces->IdToPiece(id));
    index();
    end = pieces->eos_id();
    unknown = pieces->unk_id();
  }

  void loadWords(const std::string& file) {
    tokens = readTokens(file);
    index();
    end = ids.at(kEndToken);
    unknown = ids.at(kUnknownToken);
    listsPieces =
        10 * std::ranges::count_if(
                 tokens, [](const std::string& token) { return token.starts_with(kSpaceMark); }) >
        std::ssize(tokens);
  }

  void index() {
    ids.reserve(tokens.size());
    for (Word id = 0; id < tokens.size(); ++id) ids[tokens[id]] = id;
    // A token is also found with its accents composed, unless that spelling has an id of its own.
    for (Word id = 0; id < tokens.size(); ++id) {
      if (isUtf8(tokens[id])) ids.try_emplace(composed(tokens[id]), id);
    }
  }

  Word find(std::string_view token) const {
    auto found = ids.find(std::string(token));
    if (found == ids.end()) found = ids.find(composed(token));
    return found == ids.end() ? unknown : found->second;
  }
};

Vocabulary::Vocabulary(const std::string& file, const VocabularyOptions& options)
    : options_(options) {
  const auto tables = New<Tables>();
  if (formatOf(file) == VocabularyFormat::sentencePiece) {
    tables->loadPieces(file);
  } else {
    tables->loadWords(file);
  }
  if (tables->listsPieces && !options.segmenter.empty())
    tables->segmenter = loadSentencePiece(options.segmenter);
  tables_ = tables;
  // Pieces are not in order of frequency, so dropping the last ones would lose letters.
  const size_t needed =
      tables->pieces ? size() : std::max(tables->end, tables->unknown) + size_t{1};
  if (rows() < needed) {
    throwError("the vocabulary {} does not fit the model: it has {} tokens, and the model {}", file,
               size(), rows());
  }
}

size_t Vocabulary::size() const { return tables_->tokens.size(); }
size_t Vocabulary::rows() const { return options_.rows > 0 ? options_.rows : size(); }

uint32_t Vocabulary::checksum() const {
  uLong sum = 0;
  for (Word word = 0; word < std::min(size(), rows()); ++word) {
    const std::string& token = tables_->tokens[word];
    const std::string text = isUtf8(token) ? composed(token) : token;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
  }
  return static_cast<uint32_t>(sum);
}

Word Vocabulary::endOfSentence() const { return tables_->end; }
Word Vocabulary::unknown() const { return tables_->unknown; }

const std::string& Vocabulary::token(Word word) const {
  static const std::string none;
  return word < size() ? tables_->tokens[word] : none;
}

Word Vocabulary::find(std::string_view token) const {
  const Word word = tables_->find(token);
  return word < rows() ? word : unknown();
}

bool Vocabulary::hasSegmenter() const { return tables_->segmenter != nullptr; }
bool Vocabulary::lacksSegmenter() const { return tables_->listsPieces && !hasSegmenter(); }

bool Vocabulary::isCut(std::string_view text) const {
  return options_.piecesIn ||
         (tables_->listsPieces && trimmed(text.substr(lengthOfTags(text))).starts_with(kSpaceMark));
}

Sentence Vocabulary::wordsOf(std::string_view given, float alpha, std::vector<size_t>* ends) const {
  if (!isUtf8(given)) throwError("the text to encode is not UTF-8");
  const auto cut = [&](const sentencepiece::SentencePieceProcessor& model, std::string_view part,
                       auto* pieces) {
    const std::string text = composed(part);  // not every model's normalizer does that
    requireOk(alpha > 0 ? model.SampleEncode(text, -1, alpha, pieces) : model.Encode(text, pieces));
  };
  Sentence words;
  const bool cutsAll = tables_->pieces && !options_.piecesIn;
  if (cutsAll && !ends) {
    std::vector<int> ids;
    cut(*tables_->pieces, given, &ids);
    return {ids.begin(), ids.end()};
  }
  const auto add = [&](std::string_view token) {
    words.push_back(find(token));
    if (ends) ends->push_back((ends->empty() ? 0 : ends->back()) + token.size());
  };
  const size_t whole = cutsAll                           ? 0
                       : hasSegmenter() && !isCut(given) ? lengthOfTags(given)
                                                         : given.size();
  std::ranges::for_each(splitAt(given.substr(0, whole), ' '), add);
  std::vector<std::string> pieces;
  if (whole < given.size())
    cut(cutsAll ? *tables_->pieces : *tables_->segmenter, given.substr(whole), &pieces);
  std::ranges::for_each(pieces, add);
  return words;
}

Sentence Vocabulary::finished(Sentence words) const {
  if (options_.reversed) std::ranges::reverse(words);
  words.push_back(endOfSentence());
  return words;
}

Sentence Vocabulary::encode(std::string_view text, size_t maxLength, bool* cropped) const {
  if (maxLength == 0) throwError("a sentence cannot be cropped to a length of 0");
  Sentence words = wordsOf(text, 0);
  if (cropped) *cropped = words.size() >= maxLength;
  words.resize(std::min(words.size(), maxLength - 1));
  return finished(std::move(words));
}

std::vector<Sentence> Vocabulary::sample(const std::vector<std::string>& texts, float alpha,
                                         uint64_t seed,
                                         std::vector<std::vector<PieceRange>>* overlaps) const {
  const auto* model = (tables_->pieces ? tables_->pieces : tables_->segmenter).get();
  if (alpha > 0 && (!model || options_.piecesIn))
    throwError("subwords can be sampled only where SentencePiece cuts the text");
  // SentencePiece has one seed, which it reads at each thread's first draw.
  const auto onNewThread = [&] {
    if (alpha > 0) {
      static std::mutex seeding;
      const std::lock_guard lock(seeding);
      sentencepiece::SetRandomGeneratorSeed(static_cast<unsigned>(seed >> 33));
      model->SampleEncodeAsIds("the first draw", -1, alpha);
    }
    std::vector<Sentence> sentences;
    sentences.reserve(texts.size());
    for (const std::string& text : texts) {
      std::vector<size_t> drawn, plain;
      sentences.push_back(finished(wordsOf(text, alpha, overlaps ? &drawn : nullptr)));
      if (!overlaps) continue;
      if (alpha > 0) wordsOf(text, 0, &plain);
      overlaps->push_back(overlapsOf(alpha > 0 ? plain : drawn, drawn));
    }
    return sentences;
  };
  return std::async(alpha > 0 ? std::launch::async : std::launch::deferred, onNewThread).get();
}

std::string Vocabulary::decode(std::span<const Word> words, bool asPieces) const {
  std::vector<int> ids;
  for (const Word word : words) {
    if (word == endOfSentence()) continue;
    ids.push_back(static_cast<int>(token(word).empty() ? unknown() : word));
  }
  if (options_.reversed) std::ranges::reverse(ids);

  std::string text;
  const bool joins = !asPieces && !options_.piecesOut;
  if (tables_->pieces && joins) {
    requireOk(tables_->pieces->Decode(ids, &text));
    return text;
  }
  if (hasSegmenter() && joins) {
    std::vector<std::string> pieces;
    pieces.reserve(ids.size());
    for (const int id : ids) pieces.push_back(token(id));
    requireOk(tables_->segmenter->Decode(pieces, &text));
    // It leaves the mark in a piece that only the other side has.
    return std::string(trimmed(replaced(text, kSpaceMark, " ")));
  }
  for (const int id : ids) {
    if (!text.empty()) text += ' ';
    text += token(id);
  }
  return text;
}

}  // namespace weft::nmt
