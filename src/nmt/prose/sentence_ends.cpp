#include "prose/sentence_ends.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <tuple>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

using Class = SentenceRules::Class;

/// No abbreviation has more bytes, so no rule looks further.
constexpr size_t kLookAround = 48;

bool isAmong(char32_t c, std::u32string_view set) {
  return set.find(c) != std::u32string_view::npos;
}

bool isTerminator(char32_t c, char32_t before) {
  if (c == ';' || c == 0x37E)
    return u_getIntPropertyValue(static_cast<UChar32>(before), UCHAR_SCRIPT) == USCRIPT_GREEK;
  if (c < 0x80) return c == '.' || c == '!' || c == '?';
  return isAmong(c, U"…།។") || u_hasBinaryProperty(static_cast<UChar32>(c), UCHAR_S_TERM) != 0;
}

/// Past the quotation marks, brackets, tags, emoji and footnote signs that close a sentence.
size_t afterClosers(std::string_view text, size_t at) {
  for (size_t next = at; at < text.size(); at = next) {
    char32_t c = nextCharacter(text, next);
    // French sets its quotation marks apart.
    const bool isApart = isAmong(c, U" \u00A0\u202F") && characterAt(text, next) == U'»';
    if (isApart) c = nextCharacter(text, next);
    const char32_t following = characterAt(text, next);
    const bool opens = isLetter(following) || isDigit(following);
    const bool closes = c == kTagFiller || c == kSignFiller || isAmong(c, U"⁰¹²³⁴⁵⁶⁷⁸⁹") ||
                        u_charType(static_cast<UChar32>(c)) == U_END_PUNCTUATION ||
                        (isAmong(c, U"”’") && !isApart) || (isAmong(c, U"\"'“‘»«›‹*_") && !opens);
    if (!closes) break;
  }
  return at;
}

/// The letters and digits that end there, with the full stops among them.
std::string_view wordBefore(std::string_view text, size_t end) {
  size_t start = end;
  for (size_t at = end; at > 0 && end - at < kLookAround; start = at) {
    const char32_t c = previousCharacter(text, at);
    if (!joinsWord(c) && (c != '.' || start == end || !joinsWord(characterBefore(text, at)))) break;
  }
  return text.substr(start, end - start);
}

/// The next word, past what may open a sentence.
std::string_view wordAfter(std::string_view text, size_t at) {
  text = text.substr(at = afterWhiteSpace(text, at), kLookAround);
  for (at = 0; at < text.size(); nextCharacter(text, at)) {
    const char32_t c = characterAt(text, at);
    if (isLetter(c) || isDigit(c) || c == kWordFiller || isAmong(c, U",;:.!?、，"))
      return text.substr(at, endOfWord(text, at) - at);
  }
  return {};
}

size_t countOf(std::string_view word, bool (*isCounted)(char32_t)) {
  size_t count = 0;
  for (size_t at = 0; at < word.size();) count += isCounted(nextCharacter(word, at)) ? 1 : 0;
  return count;
}

bool isShouted(std::string_view word) {
  return countOf(word, isCapital) > 1 && countOf(word, isLowerCase) == 0;
}

/// A place where a sentence may end, with the words around it.
class Stop {
 public:
  /// The terminators are `marks`, and the closers after them go up to `end`.
  Stop(std::string_view text, Span marks, size_t end, const SentenceRules& rules)
      : text_(text),
        marks_(marks),
        end_(end),
        rules_(rules),
        word_(wordBefore(text, marks.start)),
        next_(wordAfter(text, end)),
        first_(characterAt(next_, 0)),
        goesOnSmall_(isLowerCase(first_) && countOf(next_, isCapital) == 0),
        isCasual_(isLowerCase(characterAt(wordAfter(text, 0), 0))) {}

  bool endsSentence() const {
    const std::string_view marks = marks_.of(text_);
    const char32_t following = characterAt(text_, end_);
    if (isAmong(first_, U",;:、，")) return false;
    const bool isEllipsis = marks.ends_with("..") || marks.ends_with("…");
    if (!isWhiteSpace(following)) {
      const bool isQuoted = end_ > marks_.end && isAmong(following, U"とっの");
      const bool isWide = isUnspaced(characterBefore(text_, marks_.end));
      const bool isDecimal = isDigit(characterBefore(text_, marks_.start)) && isDigit(following);
      return !isQuoted && !isEllipsis && !(isDecimal && marks == "．") &&
             (isWide || isUnspaced(following) || isAmong(characterAt(marks, 0), U"।؟۔።"));
    }
    if (isEllipsis) return isCapital(first_) && next_ != "I";
    if (marks == ".") return isFullStop();
    // As in: "Why?" she asked.
    const bool isQuoted =
        text_.substr(marks_.end, end_ - marks_.end).find_first_not_of(kTagFiller) !=
        std::string_view::npos;
    return !goesOnSmall_ || (!isQuoted && word_ != "Yahoo");
  }

 private:
  bool is(std::string_view word, Class kind) const {
    return (rules_.classesOf(word, isCasual_ || isShouted(word)) & kind) != 0;
  }

  bool isAnyCase(std::string_view word, Class kind) const {
    return (rules_.classesOf(word, true) & kind) != 0;
  }

  std::string_view previous() const {
    const size_t start = marks_.start - word_.size();
    return wordBefore(text_, start > 0 ? start - 1 : 0);
  }

  /// An initial is no starter: J. A. Smith.
  bool startsAnew() const {
    const size_t end = next_.empty() ? 0 : next_.data() - text_.data() + next_.size();
    return is(next_, Class::starter) &&
           (countOf(next_, isLetter) > 1 || characterAt(text_, end) != '.');
  }

  /// An initial, a form such as U.S or Ph.D, or a word without vowels, such as St.
  bool looksAbbreviated() const {
    const std::string_view last = word_.substr(word_.rfind('.') + 1);
    const size_t letters = countOf(last, isCapital) + countOf(last, isLowerCase);
    if (letters == 0 || countOf(word_, isDigit) > 0) return false;
    if (letters == 1 || (last.size() < word_.size() && letters < 3)) return word_ != "I";
    return last.size() == letters && !isShouted(last) && (goesOnSmall_ || last == "St") &&
           last.find_first_of("aeiouyAEIOUY") == std::string_view::npos;
  }

  bool isFullStop() const {
    if (is(word_, Class::title)) return false;
    if (is(word_, Class::counter) && (isDigit(first_) || goesOnSmall_)) return startsAnew();
    const bool isNumber = !word_.empty() && countOf(word_, isLetter) == 0;
    if (isNumber && word_.size() <= 5 &&
        (isAnyCase(previous(), Class::article) ||
         (is(next_, Class::sequel) && isAnyCase("am", Class::article))))
      return is(next_, Class::starter);
    if (is(word_, Class::closing))
      return startsAnew() || (isCapital(first_) && !isShouted(next_) && !is(next_, Class::sequel));
    if (looksAbbreviated() && !isAnyCase(previous(), Class::label)) return startsAnew();
    if (!goesOnSmall_) return true;
    // The word may be an abbreviation that no list has, and those are short.
    return (isCasual_ && !isNumber) || countOf(word_, isLetter) > 5 ||
           isAnyCase(next_, Class::starter);
  }

  std::string_view text_;
  Span marks_;
  size_t end_;
  const SentenceRules& rules_;
  std::string_view word_, next_;
  char32_t first_;
  bool goesOnSmall_;
  /// Whether the writer starts a sentence without a capital.
  bool isCasual_;
};

/// How good a cut between these two characters is. 0 rules it out.
int worthOfCut(char32_t before, char32_t after) {
  if (isWhiteSpace(after) || isUnspaced(before)) {
    if (isAmong(before, U".;:–—；：؛")) return 5;
    if (isAmong(before, U",，、،")) return 4;
  }
  if (isWhiteSpace(after)) return 3;
  if (before == after && before <= kSignFiller) return 0;
  return !joinsWord(before) && isLetter(after) ? 2 : 1;
}

}  // namespace

size_t endOfSentence(std::string_view outline, const SentenceRules* rules) {
  char32_t last = 0;
  for (size_t at = 0; at < outline.size();) {
    const size_t start = at;
    const char32_t c = nextCharacter(outline, at);
    // Two spaces are often a slip, but more set columns apart.
    if (isLayout(c) || (c == ' ' && outline.substr(at).starts_with("  "))) return start;
    if (rules && c == kSignFiller && characterAt(outline, at) == ' ') {
      // An emoji often stands for a full stop.
      if ((rules->classesOf(wordAfter(outline, at), false) & Class::starter) != 0) return at;
    } else if (rules && isTerminator(c, last)) {
      while (isTerminator(characterAt(outline, at), 0)) nextCharacter(outline, at);
      const size_t end = afterClosers(outline, at);
      if (Stop(outline, {start, at}, end, *rules).endsSentence()) return end;
    }
    last = c;
  }
  return outline.size();
}

size_t middleOfSentence(std::string_view outline) {
  constexpr size_t kFurthest = 1024;
  const size_t middle = outline.size() / 2;
  size_t best = 0;
  int bestWorth = 0;
  const auto consider = [&](size_t at) {
    if (at == 0 || at >= outline.size() || isContinuationByte(outline[at])) return;
    const int worth = worthOfCut(characterBefore(outline, at), characterAt(outline, at));
    if (worth > bestWorth) std::tie(best, bestWorth) = std::pair(at, worth);
  };
  const size_t reach = std::min(middle * 2 / 3, kFurthest);
  for (size_t step = 0; step <= middle && (step <= reach || bestWorth == 0); ++step) {
    consider(middle - step);
    consider(middle + step);
  }
  return best;
}

}  // namespace weft::nmt
