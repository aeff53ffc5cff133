#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

/// The length of the language tags that start a line, such as `>>deu<<` and `<2de>`, with their
/// spaces.
size_t lengthOfTags(std::string_view line);

/// `text` after the prefix and a space, unless one of them is blank.
std::string withPrefix(std::string_view prefix, std::string_view text);

}  // namespace weft::nmt
