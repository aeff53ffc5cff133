// Writes text so that a reader of markup takes it for text.
#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

/// Appends text to the output, in the form in which it is read as that text.
using Escape = void (*)(std::string& output, std::string_view text);

/// These leave out the characters that XML forbids.
void escapeXml(std::string& output, std::string_view text);
void escapeHtml(std::string& output, std::string_view text);
/// For a place inside a CDATA section.
void escapeCdata(std::string& output, std::string_view text);
/// For a format that has tags but no escapes: `‹` takes the place of a `<` that could start one.
void escapeTagStarts(std::string& output, std::string_view text);

inline std::string escapedBy(Escape escape, std::string_view text) {
  std::string output;
  escape(output, text);
  return output;
}

/// Whether the text starts as a tag or a comment does.
bool startsLikeTag(std::string_view text);

/// An attribute's value with its quotes, which are single if `previous` starts with such a one.
std::string quotedValue(std::string_view value, std::string_view previous = {});

}  // namespace weft::nmt
