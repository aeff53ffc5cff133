#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// The non-empty parts of `text` between separators.
std::vector<std::string_view> splitAt(std::string_view text, char separator);

/// Valid UTF-8 with its accents composed (Unicode's NFC).
std::string composed(std::string_view text);

/// Without the ASCII white space at its ends.
std::string_view trimmed(std::string_view text);
/// Whether it has nothing but white space and SentencePiece's marks for that.
bool isBlank(std::string_view text);
std::string replaced(std::string text, std::string_view part, std::string_view by);

/// Starts the first piece of a word.
constexpr std::string_view kSpaceMark = "▁";

/// Of ASCII letters only.
std::string lowerCase(std::string text);

bool isAscii(std::string_view text);
bool isUtf8(std::string_view text);

/// The start of a text, for a message.
std::string excerpt(std::string_view text, size_t most = 60);

}  // namespace weft::nmt
