#pragma once

#include <functional>
#include <string>

#include "documents/inline_text.h"

namespace weft::nmt {

/// What the text of a leaf has to look out for.
struct MarkdownContext {
  /// Where it could be taken for the start of a block.
  bool startsLine = false;
  bool isHeading = false;
  bool isCell = false;
  bool isInImage = false;
  /// The source's text with its escapes, and with spaces for its markup.
  std::string writtenText;
};

/// Gives a part of the source, with the descriptions of its images translated.
using MarkdownCopy = std::function<std::string(std::string_view part)>;

/// Markdown that has the translation's text as text, and its marks as the same spans as before.
std::string writtenMarkdown(const InlineText& source, const Segment& translation,
                            const MarkdownContext& context, const MarkdownCopy& copy);

}  // namespace weft::nmt
