#include "data/recasing.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// A text's tokens in the order of the text, without `</s>`.
struct SpeltTokens {
  SpeltTokens(const Vocabulary& vocabulary, std::string_view text) {
    Sentence words = vocabulary.encode(text);
    words.pop_back();
    if (vocabulary.isReversed()) std::ranges::reverse(words);
    for (const Word word : words) {
      const std::string& token = vocabulary.token(word);
      const bool isOneSign = word == vocabulary.unknown() || token.starts_with("<0x");
      const size_t own = token.size() - std::ranges::count_if(token, isContinuationByte);
      letters.push_back(isOneSign ? 1 : std::max<size_t>(own, 1));
    }
    for (const std::string_view word : splitAt(text, ' '))
      ofWords.push_back(vocabulary.encode(word).size() - 1);
  }

  bool isCutWordByWord() const {
    return std::reduce(ofWords.begin(), ofWords.end()) == letters.size();
  }

  /// Of each token.
  std::vector<size_t> letters;
  /// How many tokens each word has by itself.
  std::vector<size_t> ofWords;
};

/// Matches two spellings of a word, given the letters of their tokens. `ß` becomes `SS`, so places
/// count as shares of the word. `first` is the number of the first token of `to`.
void addTokensOfWord(std::span<const size_t> from, std::span<const size_t> to, size_t first,
                     std::vector<PieceRange>& ranges) {
  const size_t fromLength = std::reduce(from.begin(), from.end());
  const size_t toLength = std::reduce(to.begin(), to.end());
  size_t fromEnd = 0;
  size_t toStart = 0;
  size_t next = 0;
  for (const size_t letters : from) {
    const size_t start = first + next;
    fromEnd += letters * toLength;
    while (next < to.size() && toStart + to[next] * fromLength <= fromEnd)
      toStart += to[next++] * fromLength;
    const bool sharesNext = next < to.size() && toStart < fromEnd;
    ranges.push_back(
        {static_cast<uint32_t>(start), static_cast<uint32_t>(first + next + (sharesNext ? 1 : 0))});
  }
}

}  // namespace

std::string inEnglishTitleCase(std::string text) {
  constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'";
  // The words that Marian spares.
  constexpr std::string_view kSpared =
      "a after against and any as at be because between by during for from his in is its last not "
      "of off on than the their this to was were which will with";
  const std::string_view letters = kWordLetters.substr(0, kWordLetters.size() - 1);
  for (size_t at = 0, end = 0; (at = text.find_first_of(letters, end)) != std::string::npos;) {
    end = skipAny(text, at, kWordLetters);
    const bool startsWord =
        at == 0 || std::string_view(" \"'-").find(text[at - 1]) != std::string_view::npos;
    if (startsWord && text[at] >= 'a' && !isNamedIn(kSpared, text.substr(at, end - at)))
      text[at] -= 'a' - 'A';
  }
  return text;
}

std::vector<PieceRange> tokensAfterRecasing(const Vocabulary& vocabulary, std::string_view original,
                                            std::string_view recased) {
  SpeltTokens from(vocabulary, original);
  SpeltTokens to(vocabulary, recased);
  // Where pieces span words, the whole text is matched as one.
  if (!from.isCutWordByWord() || !to.isCutWordByWord() ||
      from.ofWords.size() != to.ofWords.size()) {
    from.ofWords = {from.letters.size()};
    to.ofWords = {to.letters.size()};
  }
  std::vector<PieceRange> ranges;
  size_t first = 0;
  for (size_t word = 0; word < from.ofWords.size(); first += to.ofWords[word++]) {
    addTokensOfWord(std::span(from.letters).subspan(ranges.size(), from.ofWords[word]),
                    std::span(to.letters).subspan(first, to.ofWords[word]), first, ranges);
  }
  ranges.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(first + 1)});
  return ranges;
}

}  // namespace weft::nmt
