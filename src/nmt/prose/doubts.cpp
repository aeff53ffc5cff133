#include "prose/doubts.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// The most tokens in a row that repeat those a period before, at least `times` over for a short
/// period.
size_t longestRepetition(const Sentence& tokens, size_t times) {
  constexpr size_t kLongestPeriod = 32;
  constexpr size_t kShortPeriod = 5;
  size_t longest = 0;
  for (size_t period = 1; period <= std::min(kLongestPeriod, tokens.size() / 2); ++period) {
    size_t run = 0;
    for (size_t i = period; i < tokens.size(); ++i) {
      run = tokens[i] == tokens[i - period] ? run + 1 : 0;
      if (run >= period * (period <= kShortPeriod ? times : 1)) longest = std::max(longest, run);
    }
  }
  return longest;
}

struct Number {
  std::string_view text;
  /// Its groups of digits, in ASCII. Separators differ between languages.
  std::vector<std::string> groups;
  std::string digits;
};

/// Whether its last separator has become the same as the first, as in 1,200,50 for 1,200.50.
bool losesDecimalSign(std::string_view given, std::string_view written) {
  const auto hasBoth = [](std::string_view number) {
    return number.find('.') != std::string_view::npos && number.find(',') != std::string_view::npos;
  };
  return hasBoth(given) &&
         std::max(std::ranges::count(written, '.'), std::ranges::count(written, ',')) > 1 &&
         !hasBoth(written);
}

std::vector<Number> numbersIn(std::string_view text) {
  std::vector<Number> numbers;
  for (size_t at = 0, start = 0, end = SIZE_MAX, skipped = 0; at < text.size();) {
    const size_t here = at;
    const char32_t c = nextCharacter(text, at);
    if (!isDigit(c)) {
      skipped += std::u32string_view(U".,:'’ \u00A0\u202F\u066B\u066C").find(c) ==
                         std::u32string_view::npos
                     ? 2
                     : 1;
      continue;
    }
    if (end == SIZE_MAX || skipped > 1) {
      numbers.emplace_back();
      start = here;
    }
    Number& number = numbers.back();
    if (end != here) number.groups.emplace_back();
    const char digit = static_cast<char>('0' + u_charDigitValue(static_cast<UChar32>(c)));
    number.groups.back() += digit;
    number.digits += digit;
    number.text = Span{start, end = at}.of(text);
    skipped = 0;
  }
  return numbers;
}

/// Also `07` for `7`, and `17` for `5`, as in times of day.
bool isSameGroup(const std::string& a, const std::string& b) {
  constexpr int kNoon = 12;
  if (a.size() > 2 || b.size() > 2) return a == b;
  const auto [low, high] = std::minmax({std::stoi(a), std::stoi(b)});
  return low == high || (low > 0 && low <= kNoon && high == low + kNoon);
}

std::vector<Number> numbersLacking(const std::vector<Number>& numbers,
                                   const std::vector<Number>& others) {
  const auto isThere = [&](const std::string& group) {
    return group == "00" || std::ranges::any_of(others, [&](const Number& other) {
             return std::ranges::any_of(
                 other.groups, [&](const std::string& own) { return isSameGroup(own, group); });
           });
  };
  std::vector<Number> lacking;
  for (const Number& number : numbers) {
    const auto same = std::ranges::find(others, number.digits, &Number::digits);
    if (same == others.end() ? !std::ranges::all_of(number.groups, isThere)
                             : losesDecimalSign(number.text, same->text))
      lacking.push_back(number);
  }
  return lacking;
}

std::u32string currenciesIn(std::string_view text) {
  std::u32string signs;
  for (size_t at = 0; at < text.size();) {
    const char32_t c = nextCharacter(text, at);
    if (isCurrencySign(c)) signs += c;
  }
  return signs;
}

}  // namespace

bool isLooping(const Sentence& source, const Sentence& output) {
  constexpr size_t kShortestLoop = 4;
  const size_t own = longestRepetition(output, 2);
  return own >= kShortestLoop && own > 2 * longestRepetition(source, 1) + 2;
}

std::vector<std::string> changedNumbers(std::string_view source, std::string_view output) {
  constexpr int kLargestSpelt = 12;
  const auto isSmall = [](const Number& n) {
    return n.digits.size() <= 2 && std::stoi(n.digits) <= kLargestSpelt;
  };
  const std::vector<Number> given = numbersIn(source);
  if (given.empty()) return {};
  const std::vector<Number> written = numbersIn(output);
  const bool hasNew = !numbersLacking(written, given).empty();
  std::vector<std::string> changed;
  for (const Number& number : numbersLacking(given, written)) {
    if (hasNew || !isSmall(number)) changed.emplace_back(number.text);
  }
  return changed;
}

bool changesAmount(std::string_view source, std::string_view output) {
  const std::u32string given = currenciesIn(source);
  return !given.empty() && (currenciesIn(output).find_first_not_of(given) != std::u32string::npos ||
                            !changedNumbers(source, output).empty());
}

}  // namespace weft::nmt
