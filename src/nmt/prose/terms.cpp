#include "prose/terms.h"

#include <algorithm>
#include <map>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

using Piece = Draft::Piece;

/// In bytes: an ending, and a word as short as an article or a pronoun.
constexpr size_t kLongestEnding = 2;
constexpr size_t kShortWord = 4;
/// With a smaller share of the term's translation, a piece translates something else.
constexpr float kLeastShare = 0.25F;

bool isSpeltTerm(const SourceWord& word) {
  return word.role != SourceWord::Role::plain && word.form == SourceWord::Form::spelt;
}

/// Looks for one term's place in a draft.
class TermSearch {
 public:
  TermSearch(Draft& draft, size_t word, size_t fixed)
      : draft_(draft),
        pieces_(draft.pieces),
        index_(word),
        word_(draft.sentence.words()[word]),
        wording_(caseFolded(wordingOf(draft.sentence, word_))),
        fixed_(fixed) {}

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
    if (best) fillWith(*best);
    return best.has_value();
  }

  /// In the place of the model's own translation. Null if it has dropped the word.
  Piece* replaceOwn() {
    const auto [middle, strength] = seed();
    if (strength == 0) return nullptr;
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
    const bool followsPart = pieces_[first].isInWord;
    const bool precedesPart = end < pieces_.size() && pieces_[end].isInWord;
    Piece& piece = draft_.fill({pieces_[first].span.start, pieces_[end - 1].span.end}, word_);
    piece.before = followsPart ? "-" : "";
    piece.after = precedesPart ? "-" : "";
    return &piece;
  }

  /// The rest of its last piece is an ending.
  void fillWith(Span span) {
    Piece& piece = draft_.fill(span, word_);
    piece.after = Span{span.end, piece.span.end}.of(draft_.text);
  }

 private:
  float shareOf(size_t piece) const { return pieces_[piece].shareOf(index_, index_ + 1); }

  bool isFree(size_t i) const {
    const char32_t first = characterAt(draft_.text, pieces_[i].span.start);
    return !pieces_[i].filledBy && pieces_[i].span.start >= fixed_ &&
           (isLetter(first) || isDigit(first) || first == '-');
  }

  size_t startOfWord(size_t piece) const {
    while (pieces_[piece].isInWord) --piece;
    return piece;
  }

  size_t endOfPieces(size_t piece) const {
    while (++piece < pieces_.size() && pieces_[piece].isInWord) {
    }
    return piece;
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
    constexpr float kFullLength = kShortWord;
    std::pair<size_t, float> best{0, 0};
    for (size_t i = 0; i < pieces_.size(); ++i) {
      if (!isFree(i)) continue;
      const float length = static_cast<float>(pieces_[i].span.size()) / pieces_[i].weight;
      const bool isUnspacedWord = isUnspaced(characterAt(draft_.text, pieces_[i].span.start));
      const float strength = shareOf(i) * pieces_[i].support *
                             (isUnspacedWord ? 1 : std::min(1.F, length / kFullLength));
      // An article comes before its noun, and attends to the same word.
      const bool followsArticle =
          i > 0 && best.first == i - 1 && !pieces_[i].isInWord &&
          pieces_[i - 1].span.size() <= std::min(length + 1, kFullLength + 1);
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
  const std::vector<Piece>& pieces_;
  size_t index_;
  const SourceWord& word_;
  std::string wording_;
  size_t fixed_;
};

}  // namespace

bool TermPrefix::mayGoOnWith(std::string_view own) const {
  const size_t ending = joinsWord(characterAt(own, 0)) ? endOfWord(own, 0) : 0;
  if (ending > kLongestEnding || (own.starts_with('-') && !rest.starts_with('-'))) return false;
  // Short words may change, as articles and pronouns follow the term's gender.
  const auto longWordsOf = [](std::string_view all) {
    std::vector<std::string_view> stems;
    for (const Span word : wordsIn(all)) {
      if (word.size() > kShortWord || isUnspaced(characterAt(all, word.start)))
        stems.push_back(word.of(all).substr(0, kShortWord));
    }
    return stems;
  };
  return longWordsOf(own.substr(ending)) == longWordsOf(rest) &&
         wordsIn(own.substr(ending)).size() == wordsIn(rest).size();
}

std::string_view wordingOf(const MaskedSentence& sentence, const SourceWord& word) {
  return word.translation.empty() ? sentence.sourceOf(word) : word.translation;
}

size_t countWrittenTerms(const MaskedSentence& sentence, std::string_view output) {
  std::map<std::string, size_t> wanted;
  for (const SourceWord& word : sentence.words()) {
    if (isSpeltTerm(word)) ++wanted[caseFolded(wordingOf(sentence, word))];
  }
  const std::string text = wanted.empty() ? "" : caseFolded(output);
  size_t count = 0;
  for (auto [wording, left] : wanted) {
    for (size_t at = 0; left > 0 && (at = text.find(wording, at)) != std::string::npos;
         at += wording.size(), --left)
      ++count;
  }
  return count;
}

std::optional<TermPrefix> fillTerms(Draft& draft, std::span<const ForcedTerm> forced,
                                    size_t fixed) {
  const std::vector<SourceWord>& words = draft.sentence.words();
  for (const ForcedTerm& term : forced) TermSearch(draft, term.word, fixed).fillWith(term.span);
  std::vector<size_t> missing;
  for (size_t w = 0; w < words.size(); ++w) {
    if (!isSpeltTerm(words[w]) || std::ranges::count(forced, w, &ForcedTerm::word) > 0) continue;
    if (!TermSearch(draft, w, fixed).fillWritten()) missing.push_back(w);
  }
  std::optional<TermPrefix> first;
  for (const size_t w : missing) {
    const Piece* piece = TermSearch(draft, w, fixed).replaceOwn();
    if (!piece || words[w].translation.empty() || !piece->after.empty()) continue;
    const std::string start = draft.text.substr(0, piece->span.start) + piece->before;
    if (first && first->term.span.start < start.size()) continue;
    const std::string text = start + std::string(words[w].translation);
    first = {text, {w, {start.size(), text.size()}}, draft.text.substr(piece->span.end)};
  }
  return first;
}

}  // namespace weft::nmt
