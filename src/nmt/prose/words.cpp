#include "prose/words.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr char32_t kFirstWide = 0x80;

/// An accent, or an invisible character such as a soft hyphen, belongs to what stands before it.
bool isAttached(char32_t c) {
  return c >= kFirstWide && (U_GET_GC_MASK(c) & (U_GC_M_MASK | U_GC_CF_MASK)) != 0;
}

template <class Change>
std::string withCaseChanged(std::string_view text, const Change& change) {
  icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
  change(wide);
  std::string result;
  return wide.toUTF8String(result);
}

}  // namespace

char32_t characterAt(std::string_view text, size_t at) {
  return at < text.size() ? nextCharacter(text, at) : 0;
}

char32_t characterBefore(std::string_view text, size_t at) {
  return at > 0 ? previousCharacter(text, at) : 0;
}

bool isLetter(char32_t c) { return c < kFirstWide ? (c | 0x20) - 'a' < 26 : u_isalpha(c) != 0; }
bool isDigit(char32_t c) { return c < kFirstWide ? c - '0' < 10 : u_isdigit(c) != 0; }
bool isCapital(char32_t c) { return c < kFirstWide ? c - 'A' < 26 : u_isupper(c) != 0; }

// Georgian's letters count as lower case in Unicode, but no sentence starts with a capital.
bool isLowerCase(char32_t c) {
  const auto own = static_cast<UChar32>(c);
  return c < kFirstWide ? c - 'a' < 26
                        : u_islower(own) != 0 && (u_totitle(own) != own || u_toupper(own) == own);
}

bool joinsWord(char32_t c) {
  return (isLetter(c) || isDigit(c) || isAttached(c)) && (c < kFirstWide || !isUnspaced(c));
}

bool isCurrencySign(char32_t c) {
  return c < kFirstWide ? c == '$' : u_charType(static_cast<UChar32>(c)) == U_CURRENCY_SYMBOL;
}

bool isOrdinaryWord(std::string_view word) {
  constexpr size_t kLongestSymbol = 2;
  constexpr size_t kLongestFormula = 5;
  size_t letters = 0;
  bool hasInnerCapital = false;
  for (size_t at = 0; at < word.size(); ++letters) {
    const char32_t c = nextCharacter(word, at);
    if (isDigit(c) || !joinsWord(c)) return false;
    hasInnerCapital = hasInnerCapital || (letters > 0 && isCapital(c));
  }
  return letters > (hasInnerCapital ? kLongestFormula : kLongestSymbol);
}

bool hasLetter(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (isLetter(nextCharacter(text, at))) return true;
  }
  return false;
}

bool hasAsciiDigit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

size_t afterWhiteSpace(std::string_view text, size_t at) {
  return at + leadingWhiteSpace(text.substr(at));
}

size_t endOfWord(std::string_view text, size_t at) {
  char32_t last = nextCharacter(text, at);
  const bool isRun = joinsWord(last);
  for (size_t next = at; at < text.size(); at = next) {
    const char32_t c = nextCharacter(text, next);
    const bool isInNumber =
        isDigit(last) && (c == '.' || c == ',' || c == ':') && isDigit(characterAt(text, next));
    // Korean puts its particles right after a number.
    const bool leavesNumber = isDigit(last) && c >= kFirstWide && isLetter(c);
    if (!isAttached(c) && !(isRun && (isInNumber || (joinsWord(c) && !leavesNumber)))) break;
    last = c;
  }
  return at;
}

std::vector<Span> wordsIn(std::string_view text) {
  std::vector<Span> words;
  for (size_t at = 0; (at = afterWhiteSpace(text, at)) < text.size(); at = words.back().end)
    words.push_back({at, endOfWord(text, at)});
  return words;
}

std::string caseFolded(std::string_view text) {
  if (isAscii(text)) return lowerCase(std::string(text));
  return withCaseChanged(composed(text), [](icu::UnicodeString& wide) {
    wide.foldCase().findAndReplace(u"’", u"'").findAndReplace(u"\u00AD", u"");
  });
}

std::string inUpperCase(std::string_view text, const std::string& language) {
  return withCaseChanged(text, [&](icu::UnicodeString& wide) { wide.toUpper(language.c_str()); });
}

std::string inLowerCase(std::string_view text, const std::string& language) {
  return withCaseChanged(text, [&](icu::UnicodeString& wide) { wide.toLower(language.c_str()); });
}

std::string capitalized(std::string_view text, const std::string& language) {
  size_t end = 0;
  if (text.empty() || !isLowerCase(nextCharacter(text, end))) return std::string(text);
  return inUpperCase(text.substr(0, end), language).append(text.substr(end));
}

}  // namespace weft::nmt
