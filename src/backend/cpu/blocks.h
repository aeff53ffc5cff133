// Walks a Layout in blocks of its last two axes, so that short rows cost no division each.
#pragma once

#include "backend/cpu/partition.h"
#include "backend/layout.h"

namespace weft::kernel {

inline int64_t rowStrideOf(const Layout& layout) {
  return layout.rank > 1 ? layout.strides[layout.rank - 2] : 0;
}

/// Calls `visit(first position, rows, columns)` for the blocks that make up the `positions`.
template <class Visitor>
void forEachBlock(const Layout& layout, Range positions, const Visitor& visit) {
  constexpr int64_t kCachedElements = 2048;  // a block may be walked column by column
  const int64_t width = layout.innerExtent();
  const int64_t height = layout.rank > 1 ? layout.extents[layout.rank - 2] : 1;
  for (int64_t at = positions.begin; at < positions.end;) {
    const int64_t columns = std::min(width - at % width, positions.end - at);
    int64_t rows = 1;
    if (columns == width && width < kCachedElements)
      rows = std::min(height - at / width % height,
                      std::min(positions.end - at, kCachedElements) / width);
    visit(at, rows, columns);
    at += rows * columns;
  }
}

}  // namespace weft::kernel
