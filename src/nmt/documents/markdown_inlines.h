#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "documents/inlines.h"
#include "documents/markdown_events.h"
#include "documents/markdown_mask.h"

namespace weft::nmt {

/// The pieces of a leaf of the masked text, as views into the source that follow each other. The
/// `text` of a link's end is the label that it needs once its text has changed.
std::vector<Inline> markdownInlines(std::span<const MarkdownEvent> events, const MarkdownMask& mask,
                                    std::string_view source);

}  // namespace weft::nmt
