#include "prose/source_words.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "prose/protection.h"
#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

using SourceWords = std::vector<SourceWord>;

/// In bytes. A longer word is carried over unread.
constexpr size_t kLongestReading = 1024;

size_t endOfToken(std::string_view text, size_t at) {
  while (at < text.size() && !isWhiteSpace(characterAt(text, at))) nextCharacter(text, at);
  return at;
}

/// The kept marks that touch the one at `first` make one word with it, as far as the pairs among
/// them are complete.
std::span<const Mark> marksOfWord(std::span<const Mark> marks, size_t first) {
  const auto touchesNext = [&](size_t i) { return marks[i].end() == marks[i + 1].at; };
  Span word{first, first + 1};
  size_t unclosed = 0;
  bool hasMore = false;
  for (size_t i = first + 1; i < marks.size() && touchesNext(i - 1); ++i) {
    const Mark::Kind kind = marks[i].kind;
    if (kind == Mark::Kind::divider) break;
    if (kind == Mark::Kind::open) ++unclosed;
    if (kind == Mark::Kind::close && unclosed > 0) {
      --unclosed;
    } else if (kind == Mark::Kind::close) {
      if (first == 0 || marks[first - 1].kind != Mark::Kind::open || !touchesNext(first - 1)) break;
      --first;
    }
    hasMore = hasMore || kind == Mark::Kind::kept;
    if (unclosed == 0 && std::exchange(hasMore, false)) word = {first, i + 1};
  }
  return marks.subspan(word.start, word.size());
}

SourceWords scannedWords(const Slice& sentence, const Alphabet& alphabet) {
  const std::string_view text = sentence.segment->text;
  SourceWords words;
  words.reserve(sentence.span.size() / 4);
  SourceWord next;
  size_t at = sentence.span.start;
  const auto add = [&](size_t end, SourceWord::Role role) {
    next.span = {std::exchange(at, end), end};
    next.role = role;
    if (next.span.size() <= kLongestReading) next.reading = alphabet.readingOf(next.span.of(text));
    words.push_back(std::exchange(next, {}));
  };
  const auto scanUpTo = [&](size_t end) {
    const std::string_view run = text.substr(0, end);
    while (at < end) {
      const size_t start = afterWhiteSpace(run, at);
      next.followsSpace = next.followsSpace || start > at;
      at = start;
      if (at < end)
        add(alphabet.hasWholeWords() ? endOfToken(run, at) : endOfWord(run, at),
            SourceWord::Role::plain);
    }
  };
  const std::span<const Mark> marks = sentence.marks();
  for (size_t i = 0; i < marks.size(); ++i) {
    const Mark& mark = marks[i];
    scanUpTo(mark.at);
    if (mark.kind == Mark::Kind::kept) {
      const std::span<const Mark> own = marksOfWord(marks, i);
      if (own.size() > 1 || mark.id != kFoundMark) next.marks = own;
      at = own.front().at;
      add(own.back().end(), SourceWord::Role::kept);
      i = &own.back() - marks.data();
    } else {
      next.followsMark = true;
      at = mark.end();
    }
  }
  scanUpTo(sentence.span.end);
  return words;
}

void absorb(SourceWord& word, const SourceWord& next) {
  word.span.end = next.span.end;
  if (word.reading.empty() || next.reading.empty()) return word.reading.clear();
  word.reading.append(next.followsSpace ? " " : "").append(next.reading);
}

/// Merges each word into the one before it, if they `belongTogether`.
template <class Predicate>
void mergeWords(SourceWords& words, const Predicate& belongTogether) {
  size_t last = 0;
  for (size_t i = 1; i < words.size(); ++i) {
    if (belongTogether(words[last], words[i])) {
      absorb(words[last], words[i]);
    } else if (++last != i) {
      words[last] = std::move(words[i]);
    }
  }
  words.resize(std::min(last + 1, words.size()));
}

void findTerms(SourceWords& words, std::string_view text, const Glossary& glossary) {
  std::vector<Span> spans;
  for (const SourceWord& word : words) {
    if (word.marks.empty()) spans.push_back(word.span);
  }
  const std::vector<Glossary::Match> matches = glossary.find(text, spans);
  const auto matchAt = [&](const SourceWord& word) {
    const auto match =
        std::ranges::find(matches, word.span.start, [](const auto& m) { return m.span.start; });
    return match == matches.end() ? nullptr : &*match;
  };
  for (SourceWord& word : words) {
    if (const Glossary::Match* match = matchAt(word)) {
      word.role = SourceWord::Role::term;
      word.translation = match->term->target;
    }
  }
  mergeWords(words, [&](const SourceWord& word, const SourceWord& next) {
    return word.role == SourceWord::Role::term && next.span.start < matchAt(word)->span.end;
  });
}

/// A sign takes along the number beside it, as in `≥ 5`, and the letters of a formula such as
/// `H₂O`.
void keepSign(SourceWords& words, size_t i, std::string_view text) {
  SourceWord& sign = words[i];
  const uint32_t category = U_GET_GC_MASK(characterAt(text, sign.span.start));
  sign.role = SourceWord::Role::sign;
  if ((category & (U_GC_S_MASK | U_GC_NO_MASK)) == 0) return;
  const bool isInWord = joinsWord(characterBefore(text, sign.span.start)) &&
                        joinsWord(characterAt(text, sign.span.end));
  bool standsAlone = true;
  for (const size_t other : {i - 1, i + 1}) {
    if (other >= words.size()) continue;
    const SourceWord& later = words[std::max(i, other)];
    const char32_t first = characterAt(text, words[other].span.start);
    const bool touches = !later.followsSpace && joinsWord(first);
    standsAlone = standsAlone && !touches;
    if (later.followsMark || words[other].role == SourceWord::Role::term) continue;
    const bool isSymbol = category == U_GC_NO_MASK && !isOrdinaryWord(words[other].span.of(text));
    if (isDigit(first) || (touches && (isInWord || isSymbol)))
      sign.role = words[other].role = SourceWord::Role::kept;
  }
  if (standsAlone) sign.role = SourceWord::Role::kept;
}

}  // namespace

SourceWords sourceWordsOf(const Slice& sentence, const ProseSetup& setup, bool keepsAmounts) {
  const std::string_view text = sentence.segment->text;
  SourceWords words = scannedWords(sentence, setup.alphabet);
  if (setup.glossary) findTerms(words, text, *setup.glossary);
  for (size_t i = 0; i < words.size(); ++i) {
    const char32_t first = characterAt(text, words[i].span.start);
    const bool isAmount = keepsAmounts && isCurrencySign(first);
    if (words[i].role != SourceWord::Role::plain || (!words[i].reading.empty() && !isAmount))
      continue;
    words[i].role = SourceWord::Role::kept;
    if (!isLetter(first) && !isDigit(first) && !setup.alphabet.hasWholeWords())
      keepSign(words, i, text);
  }
  mergeWords(words, [](const SourceWord& word, const SourceWord& next) {
    return (word.role == SourceWord::Role::kept || word.role == SourceWord::Role::sign) &&
           next.role == word.role && word.marks.empty() && next.marks.empty() && !next.followsMark;
  });
  return words;
}

}  // namespace weft::nmt
