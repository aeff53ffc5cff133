#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "documents/inline_text.h"
#include "documents/markdown/events.h"
#include "documents/markdown/mask.h"

namespace weft::nmt {

/// The pieces of a leaf of the masked text, as views into the source that follow each other. The
/// `text` of a link's end is the label that it needs once its text has changed.
std::vector<Inline> markdownInlines(std::span<const MarkdownEvent> events, const MarkdownMask& mask,
                                    std::string_view source);

}  // namespace weft::nmt
