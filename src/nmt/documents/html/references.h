// HTML's character references, which Markdown, subtitles and messages borrow.
#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

/// Text that holds no tags, with characters for its references, as a browser reads them.
std::string withoutHtmlReferences(const std::string& text);

/// The length of the `&name;` or `&#number;` that the text starts with, or 0.
size_t entityLength(std::string_view text);
/// What it stands for. One that HTML does not have stands for itself.
std::string entityText(std::string_view entity);

}  // namespace weft::nmt
