#include "text/regex.h"

// Without these, Oniguruma's names clash with those of ICU and of <regex.h>.
#define ONIG_ESCAPE_UCHAR_COLLISION
#define ONIG_ESCAPE_REGEX_T_COLLISION
#include <oniguruma.h>

#include <algorithm>
#include <climits>
#include <mutex>

#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

const OnigUChar* onigBytes(std::string_view text) {
  return reinterpret_cast<const OnigUChar*>(text.data());
}

std::string onigMessage(int code, OnigErrorInfo* info) {
  OnigUChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
  const int length = onig_error_code_to_str(message, code, info);
  return wellFormed({reinterpret_cast<const char*>(message), static_cast<size_t>(length)});
}

}  // namespace

Regex::Regex(std::string pattern, Syntax syntax) : pattern_(std::move(pattern)) {
  if (pattern_.size() > kMostBytes) throwError("has more than {} bytes", kMostBytes);
  // Groups that call each other can take exponential time to compile.
  if (pattern_.find("\\g<") != std::string::npos || pattern_.find("\\g'") != std::string::npos)
    throwError("calls a group with \\g, which weft does not support");

  // Oniguruma fills some of its tables when a pattern first needs them.
  static std::mutex compiling;
  const std::lock_guard lock(compiling);
  OnigEncoding encoding = ONIG_ENCODING_UTF8;
  onig_initialize(&encoding, 1);
  OnigRegex regex = nullptr;
  OnigErrorInfo info{};
  const int code = onig_new(
      &regex, onigBytes(pattern_), onigBytes(pattern_) + pattern_.size(), ONIG_OPTION_NONE,
      encoding, syntax == Syntax::perl ? ONIG_SYNTAX_PERL_NG : ONIG_SYNTAX_ONIGURUMA, &info);
  if (code != ONIG_NORMAL) throwError("is not a regular expression: {}", onigMessage(code, &info));
  compiled_.reset(regex, onig_free);
}

// Oniguruma can limit a search's steps but does not tell how many it took. So each search starts
// with a small allowance, and one that needs more is repeated at the cost of the text's budget.
std::vector<Span> Regex::findAll(std::string_view text) const {
  constexpr size_t kFirstAllowance = 1024;
  if (text.size() > INT_MAX) throwError("the text is too long for a regular expression");
  size_t budget = 256 * text.size() + 64 * kFirstAllowance;
  const size_t deepestStack = std::min<size_t>(8 * text.size() + kFirstAllowance, INT_MAX);

  const auto freeRegion = [](OnigRegion* region) { onig_region_free(region, 1); };
  const std::unique_ptr<OnigRegion, decltype(freeRegion)> region(onig_region_new());
  const std::unique_ptr<OnigMatchParam, void (*)(OnigMatchParam*)> limits(onig_new_match_param(),
                                                                          onig_free_match_param);
  if (!region || !limits) throw std::bad_alloc();
  const OnigUChar* bytes = onigBytes(text);
  const OnigUChar* end = bytes + text.size();
  const auto searchFrom = [&](size_t at) {
    for (size_t allowance = kFirstAllowance;; budget -= allowance) {
      onig_set_retry_limit_in_match_of_match_param(limits.get(), allowance);
      onig_set_retry_limit_in_search_of_match_param(limits.get(), allowance);
      onig_set_match_stack_limit_size_of_match_param(limits.get(),
                                                     std::min(allowance, deepestStack));
      const int code = onig_search_with_param(compiled_.get(), bytes, end, bytes + at, end,
                                              region.get(), ONIG_OPTION_NONE, limits.get());
      if (code >= ONIG_MISMATCH) return code != ONIG_MISMATCH;
      allowance *= 4;
      if (allowance > budget) {
        throwError("the regular expression '{}' takes too long: {}", excerpt(pattern_),
                   onigMessage(code, nullptr));
      }
    }
  };

  std::vector<Span> spans;
  for (size_t at = 0; searchFrom(at);) {
    const Span span{static_cast<size_t>(region->beg[0]), static_cast<size_t>(region->end[0])};
    // \K in a look-behind can move the start back, and \xHH can match half a character.
    const auto isBoundary = [&](size_t i) {
      return i == text.size() || !isContinuationByte(text[i]);
    };
    if (span.start < at || span.end < span.start || span.end > text.size() ||
        !isBoundary(span.start) || !isBoundary(span.end))
      throwError("the regular expression '{}' matches out of place", excerpt(pattern_));
    if (spans.empty() || span.end > spans.back().end) spans.push_back(span);
    at = span.end;
    if (at == text.size()) break;
    if (span.start == span.end) nextCharacter(text, at);
  }
  return spans;
}

size_t Regex::lengthAt(std::string_view text, size_t at) const {
  const OnigUChar* bytes = onigBytes(text);
  return std::max(0, onig_match(compiled_.get(), bytes, bytes + text.size(), bytes + at, nullptr,
                                ONIG_OPTION_NONE));
}

}  // namespace weft::nmt
