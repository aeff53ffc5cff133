#include "prose/terms.h"

#include <algorithm>
#include <map>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// In bytes, of a word such as an article.
constexpr size_t kShortWord = 4;
/// With a smaller share of the term's translation, a piece translates something else.
constexpr float kLeastShare = 0.25F;

bool isSpeltTerm(const SourceWord& word) {
  return word.role != SourceWord::Role::plain && word.form == SourceWord::Form::spelt;
}

/// Looks for one term's place in a draft.
class TermSearch {
 public:
  TermSearch(Draft& draft, size_t word)
      : draft_(draft),
        pieces_(draft.pieces),
        index_(word),
        word_(draft.sentence.words()[word]),
        wording_(caseFolded(wordingOf(draft.sentence, word_))) {}

  /// Where the model has written it by itself.
  bool fillWritten() {
    std::optional<Span> best;
    float bestShare = -1;
    const bool hasRival = seed().second > 0.5F;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const std::optional<Span> span = writtenAt(i);
      if (!span || shareOf(i) <= bestShare) continue;
      const size_t source = draft_.bestSourceOf(pieces_[i]);
      const bool isForOther =
          shareOf(i) < kLeastShare && pieces_[i].shareOf(source, source + 1) > 0.5F;
      if (isForOther && hasRival) continue;
      best = span;
      bestShare = shareOf(i);
    }
    if (!best) return false;
    // The rest of its last piece is an ending.
    Draft::Piece& piece = draft_.fill(*best, word_);
    piece.after = Span{best->end, piece.span.end}.of(draft_.text);
    return true;
  }

  /// In the place of the model's own translation. It may have dropped the word.
  void replaceOwn() {
    const auto [middle, strength] = seed();
    if (strength == 0) return;
    size_t first = middle;
    size_t end = middle + 1;
    // An article attends to its noun too, so to the left the term's own length sets a bound.
    size_t spare = wordsIn(word_.reading).size() - 1;
    while (first > 0 && isFree(first - 1)) {
      const bool isOwnWord = !pieces_[first].isInWord &&
                             !isUnspaced(characterAt(draft_.text, pieces_[first].span.start));
      if (pieces_[first].isInWord ? isOtherPart(startOfWord(first), first)
                                  : shareOf(first - 1) < 0.5F || (isOwnWord && spare == 0))
        break;
      if (isOwnWord) --spare;
      --first;
    }
    while (end < pieces_.size() && isFree(end) &&
           (pieces_[end].isInWord ? !isOtherPart(end, endOfPieces(end))
                                  : shareOf(end) > (spare > 0 ? 0.5F : 0.8F)))
      ++end;
    const bool followsPart = pieces_[first].isInWord && pieces_[first - 1].after.empty();
    const bool precedesPart =
        end < pieces_.size() && pieces_[end].isInWord && pieces_[end].before.empty();
    Draft::Piece& piece =
        draft_.fill({pieces_[first].span.start, pieces_[end - 1].span.end}, word_);
    piece.before = followsPart ? "-" : "";
    piece.after = precedesPart ? "-" : "";
  }

 private:
  float shareOf(size_t piece) const { return pieces_[piece].shareOf(index_, index_ + 1); }

  bool isFree(size_t i) const {
    const char32_t first = characterAt(draft_.text, pieces_[i].span.start);
    return !pieces_[i].filledBy && pieces_[i].span.start >= draft_.prefix.length &&
           (isLetter(first) || isDigit(first) || first == '-' ||
            word_.reading.find(draft_.textOf(pieces_[i])) != std::string::npos);
  }

  size_t startOfWord(size_t piece) const {
    while (pieces_[piece].isInWord) --piece;
    return piece;
  }

  size_t endOfPieces(size_t piece) const {
    while (piece + 1 < pieces_.size() && pieces_[piece + 1].isInWord) ++piece;
    return piece + 1;
  }

  /// Whether these pieces are the part of a compound that translates another word.
  bool isOtherPart(size_t first, size_t end) const {
    float share = 0;
    for (size_t i = first; i < end; ++i) share += shareOf(i) / static_cast<float>(end - first);
    return share < kLeastShare &&
           pieces_[end - 1].span.end - pieces_[first].span.start > kShortWord;
  }

  /// The piece that most surely translates the term, and how surely. Short words count for less.
  std::pair<size_t, float> seed() const {
    const auto fullLength = static_cast<float>(std::min(kShortWord, endOfWord(word_.reading, 0)));
    std::pair<size_t, float> best{0, 0};
    for (size_t i = 0; i < pieces_.size(); ++i) {
      if (!isFree(i)) continue;
      const float length = static_cast<float>(pieces_[i].span.size()) / pieces_[i].weight;
      const bool isUnspacedWord = isUnspaced(characterAt(draft_.text, pieces_[i].span.start));
      const float strength = shareOf(i) * pieces_[i].support *
                             (isUnspacedWord ? 1 : std::min(1.F, length / fullLength));
      // An article comes before its noun, and attends to the same word.
      const bool followsArticle =
          i > 0 && best.first == i - 1 && !pieces_[i].isInWord &&
          pieces_[i - 1].span.size() <= std::min(static_cast<size_t>(length), kShortWord) + 1;
      if (strength > std::max(kLeastShare, best.second * (followsArticle ? 0.6F : 1)))
        best = {i, strength};
    }
    return best;
  }

  /// The wording, if a word of the draft starts with it there. Only a translation takes an ending.
  std::optional<Span> writtenAt(size_t first) const {
    if (pieces_[first].isInWord) return std::nullopt;
    const std::string_view text = draft_.text;
    Span span{pieces_[first].span.start, pieces_[first].span.start};
    std::string folded;
    while (folded.size() < wording_.size() && wording_.starts_with(folded) &&
           span.end < text.size()) {
      const size_t start = span.end;
      nextCharacter(text, span.end);
      folded += caseFolded(Span{start, span.end}.of(text));
    }
    const bool hasEnding =
        joinsWord(characterBefore(text, span.end)) && joinsWord(characterAt(text, span.end));
    if (folded != wording_ || (hasEnding && word_.translation.empty())) return std::nullopt;
    for (size_t i = first; i < pieces_.size() && pieces_[i].span.start < span.end; ++i) {
      if (pieces_[i].filledBy) return std::nullopt;
    }
    return span;
  }

  Draft& draft_;
  const std::vector<Draft::Piece>& pieces_;
  size_t index_;
  const SourceWord& word_;
  std::string wording_;
};

}  // namespace

std::string_view wordingOf(const MaskedSentence& sentence, const SourceWord& word) {
  return word.translation.empty() ? sentence.sourceOf(word) : word.translation;
}

size_t countMissingTerms(const MaskedSentence& sentence, std::string_view output) {
  std::string text;
  std::map<std::string, size_t> searched;
  size_t missing = 0;
  for (const SourceWord& word : sentence.words()) {
    if (!isSpeltTerm(word)) continue;
    if (text.empty()) text = caseFolded(output);
    const std::string wording = caseFolded(wordingOf(sentence, word));
    size_t& at = searched[wording];
    at = text.find(wording, at);
    ++(at == std::string::npos ? missing : at);
  }
  return missing;
}

std::vector<size_t> fillTerms(Draft& draft) {
  const std::vector<SourceWord>& words = draft.sentence.words();
  std::vector<size_t> missing;
  for (size_t w = 0; w < words.size(); ++w) {
    if (isSpeltTerm(words[w]) && !TermSearch(draft, w).fillWritten()) missing.push_back(w);
  }
  for (const size_t w : missing) TermSearch(draft, w).replaceOwn();
  return missing;
}

}  // namespace weft::nmt
