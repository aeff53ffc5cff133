#include "prose/sentence_cutter.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "prose/sentence_ends.h"
#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

bool isOrnament(char32_t c) {
  return c == kTagFiller || c == kSignFiller || isWhiteSpace(c) ||
         (c >= 0x80 && c != U'°' && (U_GET_GC_MASK(c) & (U_GC_SO_MASK | U_GC_CF_MASK)) != 0);
}

/// Of a bullet or a list's number that the text starts with, such as `-`, `##`, `2.` or `(a)`.
size_t lengthOfBullet(std::string_view text) {
  constexpr size_t kLongest = 8;
  constexpr std::u32string_view kBullets = U"-–—*+#>|=•‣⁃·→⇒";
  text = text.substr(0, kLongest + 1);
  size_t at = 0;
  while (kBullets.find(characterAt(text, at)) != std::u32string_view::npos) nextCharacter(text, at);
  if (at == 0) {
    const size_t first = text.starts_with('(') || text.starts_with('[') ? 1 : 0;
    at = std::min(text.find_first_not_of("0123456789.", first), text.size());
    if (at == first && isLetter(characterAt(text, at))) nextCharacter(text, at);
    const char32_t closer = characterAt(text, at);
    if (closer == ')' || closer == ']') ++at;
    if (at < 2 || std::string_view(".)]").find(text[at - 1]) == std::string_view::npos) return 0;
  }
  return isWhiteSpace(characterAt(text, at)) ? at : 0;
}

/// The first place from there on that is no ornament or, if it `skipsBullets`, no bullet.
size_t startOfProse(std::string_view text, size_t at, bool skipsBullets) {
  while (at < text.size()) {
    if (isOrnament(characterAt(text, at))) {
      nextCharacter(text, at);
    } else if (const size_t bullet = skipsBullets ? lengthOfBullet(text.substr(at)) : 0) {
      at += bullet;
    } else {
      break;
    }
  }
  return at;
}

Span withoutOrnaments(std::string_view text, Span span) {
  span.start = startOfProse(text.substr(0, span.end), span.start, false);
  while (span.size() > 0 && isOrnament(characterBefore(text, span.end)))
    previousCharacter(text, span.end);
  return span;
}

/// How many of the marks from `first` on it takes to meet the partners of `lacking` tags. The marks
/// lead away from a sentence, from its `edge`, and count only as long as no text comes between.
template <class Iterator>
size_t reachOfPartners(Iterator first, Iterator last, size_t edge, Mark::Kind wanted,
                       size_t lacking) {
  const bool isBackward = wanted == Mark::Kind::open;
  size_t reach = 0;
  size_t depth = 0;
  for (Iterator mark = first; mark != last && lacking > 0; ++mark) {
    if ((isBackward ? mark->end() : mark->at) != edge || mark->kind == Mark::Kind::divider ||
        mark->kind == Mark::Kind::kept)
      break;
    edge = isBackward ? mark->at : mark->end();
    if (mark->kind == (isBackward ? Mark::Kind::close : Mark::Kind::open)) ++depth;
    if (mark->kind != wanted) continue;
    if (depth == 0) reach = mark - first + 1;
    --(depth == 0 ? lacking : depth);
  }
  return reach;
}

}  // namespace

SentenceCutter::SentenceCutter(const Segment& segment, const Setup& setup)
    : segment_(segment), setup_(setup) {
  for (const Mark& mark : segment.marks) {
    if (mark.length == 0) continue;
    if (outline_.empty()) outline_ = segment.text;
    const Filler filler = mark.kind == Mark::Kind::kept    ? kWordFiller
                          : mark.kind == Mark::Kind::point ? kSignFiller
                                                           : kTagFiller;
    outline_.replace(mark.at, mark.length, mark.length, filler);
  }
}

Span SentenceCutter::nextWhole() {
  const std::vector<Mark>& marks = segment_.marks;
  while (nextDivider_ < marks.size() &&
         (marks[nextDivider_].kind != Mark::Kind::divider || marks[nextDivider_].at <= done_))
    ++nextDivider_;
  const std::string_view text =
      outline().substr(0, nextDivider_ < marks.size() ? marks[nextDivider_].at : SIZE_MAX);
  const size_t start = startOfProse(text, done_, true);
  done_ = start + endOfSentence(text.substr(start), setup_.rules);
  return {start, done_};
}

bool SentenceCutter::isTooLong(Span sentence) const {
  // No token is this long, and counting takes many times a text's memory.
  constexpr size_t kMostBytesOfToken = 32;
  if (sentence.size() + 2 < setup_.longest) return false;
  std::string text;
  for (const char c : sentence.of(outline())) {
    if (text.size() / kMostBytesOfToken > setup_.longest) return true;
    const bool isFiller = c >= kTagFiller && c <= kSignFiller;
    if (!isFiller || !text.ends_with(c)) text += c;
  }
  return setup_.countTokens(text) >= setup_.longest;
}

Slice SentenceCutter::withMarks(Span sentence) {
  const std::vector<Mark>& marks = segment_.marks;
  auto first = marks.begin() + static_cast<std::ptrdiff_t>(marksDone_);
  const auto untaken = first;
  while (first != marks.end() && first->end() <= sentence.start) ++first;
  auto last = first;
  size_t unopened = 0;
  size_t unclosed = 0;
  for (; last != marks.end() && last->at < sentence.end; ++last) {
    if (last->kind == Mark::Kind::open) ++unclosed;
    if (last->kind == Mark::Kind::close) unclosed > 0 ? --unclosed : ++unopened;
  }
  // A pair around the first or the last words has to be free to move with them.
  first -= reachOfPartners(std::reverse_iterator(first), std::reverse_iterator(untaken),
                           sentence.start, Mark::Kind::open, unopened);
  last += reachOfPartners(last, marks.end(), sentence.end, Mark::Kind::close, unclosed);
  if (first != last)
    sentence = {std::min(sentence.start, first->at), std::max(sentence.end, (last - 1)->end())};
  marksDone_ = last - marks.begin();
  return {&segment_, sentence, static_cast<size_t>(first - marks.begin()), marksDone_};
}

std::optional<Slice> SentenceCutter::next() {
  while (!parts_.empty() || done_ < segment_.text.size()) {
    if (parts_.empty()) parts_.push_back(nextWhole());
    const Span part = withoutOrnaments(outline(), parts_.back());
    parts_.pop_back();
    if (part.size() == 0) continue;
    const size_t middle = isTooLong(part) ? middleOfSentence(part.of(outline())) : 0;
    if (middle == 0) return withMarks(part);
    parts_.push_back({part.start + middle, part.end});
    parts_.push_back({part.start, part.start + middle});
  }
  return std::nullopt;
}

}  // namespace weft::nmt
