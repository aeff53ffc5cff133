// The tags between pieces of HTML text. A parser's tree lacks those that it ignores or repairs.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "documents/markup_runs.h"

namespace weft::nmt {

/// What the start tag of an element with this lower-case name is to a sentence.
MarkupPiece::Kind htmlTagKind(std::string_view name);

/// The tag or comment that starts at `at`, if one does. One that does not end is a boundary.
std::optional<MarkupPiece> htmlTagAt(std::string_view source, size_t at);

/// The tags from `start` on, and the text between them as it is written.
std::vector<MarkupPiece> htmlPiecesOf(std::string_view source, size_t start);

}  // namespace weft::nmt
