// The tags and character references that Markdown, subtitles and messages borrow from HTML.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "documents/inline_text.h"

namespace weft::nmt {

/// What `<…>` is in a sentence.
Inline inlineTag(std::string_view tag);
/// The tag that the text starts with, if any.
std::optional<Inline> leadingTag(std::string_view text);

/// The length of the `&name;` or `&#number;` that the text starts with, or 0.
size_t entityLength(std::string_view text);
/// What it stands for. One that HTML does not have stands for itself.
std::string entityText(std::string_view entity);

/// With references in place of `&`, `<` and `>`.
std::string withEntities(std::string_view text);
/// For a format that has no escapes: with `‹` in place of a `<` that could start a tag.
std::string withoutTags(std::string_view text);

}  // namespace weft::nmt
