// The parts of XLIFF that translating a file and learning from one have in common.
#pragma once

#include <vector>

#include "documents/xml/pieces.h"

namespace weft::nmt {

/// The state of a translation that no person has looked at.
constexpr std::string_view kXliffReviewState = "needs-review-translation";

/// Throws unless it is <xliff>.
const XmlNode& xliffRootOf(const XmlFile& file);

bool isXliffSegmentMarker(const XmlNode& node);

/// The content of a <source> or a <target>.
std::vector<MarkupPiece> xliffPiecesOf(const XmlNode& element, bool preservesSpace);

}  // namespace weft::nmt
