#pragma once

#include <cstdint>

#include "core/host_device.h"
#include "weft/shape.h"

namespace weft::kernel {

/// Maps row-major positions over `extents` to offsets in memory.
struct Layout {
  int rank;
  int64_t extents[Shape::kMaxRank];
  int64_t strides[Shape::kMaxRank];

  static Layout dense(const Shape& shape);
  /// Reads an array of shape `from` as one of shape `to`, to which it broadcasts.
  static Layout broadcast(const Shape& from, const Shape& to);

  int64_t count() const;
  WEFT_HOST_DEVICE int64_t innerExtent() const { return extents[rank - 1]; }
  WEFT_HOST_DEVICE int64_t innerStride() const { return strides[rank - 1]; }

  WEFT_HOST_DEVICE int64_t offsetOf(int64_t position) const {
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      offset += position % extents[axis] * strides[axis];
      position /= extents[axis];
    }
    return offset + position * strides[0];
  }
};

/// Merges the axes that both layouts, which have the same extents, can step through as one.
void mergeAxes(Layout& a, Layout& b);

}  // namespace weft::kernel
