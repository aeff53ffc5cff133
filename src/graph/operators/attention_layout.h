#pragma once

#include <cstdint>
#include <vector>

#include "weft/attention.h"

namespace weft {

struct AttentionLayout::State {
  /// With both longest lengths filled in. A layout of fixed lengths meets its bounds exactly.
  AttentionBounds bounds;
  /// As kernel::Attention reads them. The second is null without key rows.
  Expr starts, keyRows;
  /// Where `set` lays out the starts; empty if the lengths are fixed.
  std::vector<IndexType> staging;

  /// The rows that the sequences own, if the lengths are data.
  size_t queriesUsed = 0, keysUsed = 0;
  /// Whether no sequence has more queries than keys, so that each query has a position among them.
  bool hasPositions = true;
  /// One past the highest key row.
  size_t cacheRowsUsed = 0;

  /// What the attentions that were built on the layout need of any lengths to come.
  bool needsPositions = false;
  size_t smallestCache = SIZE_MAX;
};

}  // namespace weft
