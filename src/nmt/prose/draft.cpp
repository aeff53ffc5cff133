#include "prose/draft.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "prose/word_alignment.h"
#include "prose/words.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {

// A normalizer may have changed the text, so a token is looked for nearby, and may not be found.
std::vector<Span> spansOfTokens(const Vocabulary& vocabulary, const Sentence& tokens,
                                std::string_view text, size_t offset) {
  constexpr size_t kSlack = 4;
  std::vector<Span> spans(tokens.size());
  size_t at = 0;
  size_t missed = 0;
  for (size_t step = 0; step < tokens.size(); ++step) {
    const size_t i = vocabulary.isReversed() ? tokens.size() - 1 - step : step;
    const std::string piece(trimmed(vocabulary.decode({&tokens[i], 1})));
    if (piece.empty()) continue;
    at = afterWhiteSpace(text, at);
    const size_t found = text.substr(at, piece.size() + missed + kSlack).find(piece);
    const bool isFound = found != std::string_view::npos;
    const Span span = isFound ? Span{at + found, at + found + piece.size()}
                              : Span{at, std::min(at + 1, text.size())};
    missed = isFound ? 0 : missed + piece.size();
    if (isFound) at = span.end;
    if (span.start >= offset) spans[i] = {span.start - offset, span.end - offset};
  }
  return spans;
}

Draft::Draft(const MaskedSentence& masked, std::string output, Prefix given,
             const Attention* attention)
    : sentence(masked), text(std::move(output)), prefix(given) {
  std::vector<bool> startsToken(text.size());
  for (size_t t = 0; attention && t < attention->targetTokens.size(); ++t) {
    if (const Span token = attention->targetTokens[t]; token.size() > 0)
      startsToken[token.start] = true;
  }
  for (const Span word : wordsIn(text)) {
    for (size_t start = word.start, at = start + 1; at <= word.end; ++at) {
      if (at < word.end && !(startsToken[at] && isLetter(characterAt(text, at)))) continue;
      const Span span{std::exchange(start, at), at};
      pieces.push_back({span, span.start > word.start,
                        static_cast<float>(span.size()) / static_cast<float>(word.size())});
    }
  }
  if (attention) link(*attention);
  fillStandIns();
}

void Draft::link(const Attention& attention) {
  // The same word on both sides, such as a name or a comma, is good evidence by itself.
  constexpr float kSameWord = 8;
  const std::vector<SourceWord>& words = sentence.words();
  std::vector<Span> shown(words.size());
  std::ranges::transform(words, shown.begin(), &SourceWord::shown);
  const Alignment links = alignTokensToWords(attention, shown);
  const auto tiesOf = [&](Span span, std::string_view whole) {
    std::vector<float> ties(words.size(), 1e-9F);
    for (size_t t = 0; t < links.size(); ++t) {
      const Span token = attention.targetTokens[t];
      if (token.start < span.end && token.end > span.start)
        std::ranges::transform(ties, links[t], ties.begin(), std::plus<>());
    }
    for (size_t w = 0; w < words.size(); ++w)
      ties[w] *= shown[w].of(sentence.text()) == whole ? kSameWord : 1;
    return ties;
  };
  const std::vector<Span> ownWords = wordsIn(text);
  Alignment ofWords;
  std::vector<float> strongest(words.size());
  for (const Span own : ownWords) {
    std::ranges::transform(strongest, ofWords.emplace_back(tiesOf(own, own.of(text))),
                           strongest.begin(), std::ranges::max);
  }
  for (size_t own = 0; Piece & piece : pieces) {
    while (ownWords[own].end < piece.span.end) ++own;
    const std::vector<float> ties = tiesOf(piece.span, ownWords[own].of(text));
    const float total = std::accumulate(ties.begin(), ties.end(), 0.F);
    float support = 0;
    piece.sums.assign(1, 0);
    for (size_t w = 0; w < words.size(); ++w) {
      piece.sums.push_back(piece.sums.back() + ties[w] / total);
      support += ties[w] / total * ofWords[own][w] / strongest[w];
    }
    piece.support = std::sqrt(support);
  }
}

void Draft::fillStandIns() {
  const std::string_view source = sentence.slice().segment->text;
  const std::vector<Span> written = wordsIn(text);
  for (const SourceWord& word : sentence.words()) {
    if (word.form != SourceWord::Form::standIn) continue;
    const auto found = std::ranges::find(written, word.shown.of(sentence.text()),
                                         [&](Span own) { return own.of(text); });
    if (found == written.end()) continue;
    // A model makes compounds of stand-ins, and a hyphen would become part of an address.
    Span span = *found;
    if (characterAt(text, span.end) == '-' && characterAt(source, word.span.end) != '-' &&
        isLetter(characterAt(text, span.end + 1)))
      ++span.end;
    if (characterBefore(text, span.start) == '-' &&
        characterBefore(source, word.span.start) != '-' &&
        isLetter(characterBefore(text, span.start - 1)))
      --span.start;
    fill(span, word);
  }
}

size_t Draft::bestSourceOf(const Piece& piece) const {
  size_t best = 0;
  for (size_t w = 1; w < sentence.words().size(); ++w) {
    if (piece.shareOf(w, w + 1) > piece.shareOf(best, best + 1)) best = w;
  }
  return best;
}

Draft::Piece& Draft::fill(Span span, const SourceWord& word) {
  // Of a pair that holds the word, this outweighs some others.
  constexpr float kWeight = 4;
  const auto isTouched = [&](const Piece& p) {
    return !p.filledBy && p.span.end > span.start && p.span.start < span.end;
  };
  const auto first = std::ranges::find_if(pieces, isTouched);
  const auto last = std::find_if_not(first, pieces.end(), isTouched);
  Piece& piece = *first;
  piece.span.end = (last - 1)->span.end;
  piece.weight = kWeight;
  piece.support = 1;
  piece.filledBy = &word;
  for (size_t w = 0; w < piece.sums.size(); ++w)
    piece.sums[w] = sentence.words().data() + w > &word ? 1 : 0;
  pieces.erase(first + 1, last);
  return piece;
}

}  // namespace weft::nmt
