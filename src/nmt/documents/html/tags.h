// What HTML's tags are to a sentence, in a page and in the formats that borrow them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "documents/inline_text.h"
#include "documents/markup_runs.h"

namespace weft::nmt {

/// Elements that hold code, which is translated only if they ask for it.
constexpr std::string_view kHtmlCode = "code kbd listing pre samp tt var";
/// Elements whose content is not HTML text, so that nothing turns its translation on.
constexpr std::string_view kOpaqueHtml =
    "iframe math noembed noframes plaintext script style svg textarea xmp";

/// The tag or comment that starts at `at`, if one does. One that does not end is a boundary.
std::optional<MarkupPiece> htmlTagAt(std::string_view source, size_t at);

/// The tags from `start` on, and the text between them as it is written. A parser's tree lacks the
/// tags that it ignores or repairs.
std::vector<MarkupPiece> htmlPiecesOf(std::string_view source, size_t start);

/// The piece for a whole `<…>` in Markdown, a subtitle or a message.
Inline inlineTag(std::string_view tag);
/// That for the tag that the text starts with, if any.
std::optional<Inline> leadingTag(std::string_view text);

}  // namespace weft::nmt
