#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// The non-empty parts of `text` between separators.
std::vector<std::string_view> splitAt(std::string_view text, char separator);

/// A word of valid UTF-8 with its accents composed (Unicode's NFC).
std::string composed(std::string_view text);

/// Of ASCII letters only.
std::string lowerCase(std::string text);

bool isUtf8(std::string_view text);

}  // namespace weft::nmt
