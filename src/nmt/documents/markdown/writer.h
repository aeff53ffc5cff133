#pragma once

#include <string>

#include "documents/inline_text.h"

namespace weft::nmt {

/// What the text of a leaf has to look out for.
struct MarkdownContext {
  /// Where it could be taken for the start of a block.
  bool startsLine;
  bool isHeading;
  bool isCell;
};

/// Markdown that has the translation's text as text, and its marks as the same spans as before.
std::string writtenMarkdown(const InlineText& source, const Segment& translation,
                            MarkdownContext context);

}  // namespace weft::nmt
