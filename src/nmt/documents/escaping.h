// Text as HTML and XML hold it.
#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

constexpr std::string_view kMarkupSpaces = " \t\n\r\f";

/// These append text so that it stays text, without the characters that XML forbids.
void escapeXml(std::string& output, std::string_view text);
void escapeHtml(std::string& output, std::string_view text);
/// For a place inside a CDATA section.
void escapeCdata(std::string& output, std::string_view text);

/// An attribute's value with its quotes, which are single if `previous` starts with such a one.
std::string quotedValue(std::string_view value, std::string_view previous = {});

/// With one space for each run of white space.
std::string withSpacesCollapsed(std::string_view text);

/// Whether `name` is one of `names`, which have spaces between them.
bool isNamedIn(std::string_view names, std::string_view name);

}  // namespace weft::nmt
