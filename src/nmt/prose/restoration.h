#pragma once

#include <vector>

#include "prose/draft.h"

namespace weft::nmt {

/// A translation as the user gets it. It has only the format's own marks.
struct Restored {
  /// Appends a part of the source as it is. With `alignsWords`, each word translates itself.
  void copy(const Slice& slice, bool alignsWords = false);
  void append(const Restored& next);

  Segment segment;
  /// From the source segment's text to this one's, if they were asked for.
  std::vector<AlignedSpan> spans;
};

/// Puts back into a draft all that was kept from the model.
Restored restore(const Draft& draft, bool alignsWords);

}  // namespace weft::nmt
