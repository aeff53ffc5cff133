// A seam is a place where tags lie inside a word. The model gets no tags, so it would read
// `10<sup>6</sup>` as 106.
#pragma once

#include "text/segment.h"

namespace weft::nmt {

/// Adds marks: both sides of a seam in a number or a formula are kept, and a number that is
/// attached to a word, as that of a footnote is, becomes a point.
void markSeams(Segment& segment);

}  // namespace weft::nmt
