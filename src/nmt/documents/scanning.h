// Small helpers for reading a format's syntax.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace weft::nmt {

constexpr std::string_view kAsciiDigits = "0123456789";
/// What HTML and XML take for white space.
constexpr std::string_view kMarkupSpaces = " \t\n\r\f";

/// The byte at a place, or 0 outside the text.
inline char byteAt(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

/// The first place from `at` on that has none of those characters, which may be the end.
inline size_t skipAny(std::string_view text, size_t at, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, at), text.size());
}

/// From the start of one view to the end of a later one into the same text.
inline std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}
inline std::string_view gapBetween(std::string_view first, std::string_view last) {
  return {first.end(), last.begin()};
}

inline std::string_view afterByteOrderMarks(std::string_view text) {
  constexpr std::string_view kMark = "\uFEFF";
  while (text.starts_with(kMark)) text.remove_prefix(kMark.size());
  return text;
}

/// Whether `name` is one of `names`, which have spaces between them.
inline bool isNamedIn(std::string_view names, std::string_view name) {
  if (name.empty()) return false;
  for (size_t at = 0; (at = names.find(name, at)) != std::string_view::npos; ++at) {
    const size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' '))
      return true;
  }
  return false;
}

/// With one space for each run of white space.
inline std::string withSpacesCollapsed(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (kMarkupSpaces.find(c) == std::string_view::npos) {
      result += c;
    } else if (!result.ends_with(' ')) {
      result += ' ';
    }
  }
  return result;
}

}  // namespace weft::nmt
