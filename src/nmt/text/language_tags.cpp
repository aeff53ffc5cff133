#include "text/language_tags.h"

#include <algorithm>

#include "text/tokens.h"

namespace weft::nmt {

size_t lengthOfTags(std::string_view line) {
  size_t length = 0;
  while (true) {
    const size_t start = std::min(line.find_first_not_of(' ', length), line.size());
    const std::string_view word = line.substr(start, line.find(' ', start) - start);
    const std::string_view closing = word.starts_with(">>")   ? "<<"
                                     : word.starts_with("<2") ? ">"
                                                              : "";
    const size_t end = closing.empty() ? std::string_view::npos : word.find(closing, 3);
    if (end == std::string_view::npos) return length == 0 ? 0 : start;
    length = start + end + closing.size();
  }
}

std::string withPrefix(std::string_view prefix, std::string_view text) {
  if (isBlank(prefix) || isBlank(text)) return std::string(text);
  return std::string(trimmed(prefix)).append(" ").append(text);
}

}  // namespace weft::nmt
