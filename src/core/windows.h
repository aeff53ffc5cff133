// Windows that slide over images, for convolutions and pooling.
#pragma once

#include <cstdint>

#include "core/host_device.h"

namespace weft {

/// `count` windows of `taps` positions along an axis of that `extent`. Positions outside the axis
/// are padding.
struct WindowAxis {
  int extent, count, taps, stride, dilation;
  /// How far before the axis the first window starts. It may be negative.
  int padding;

  WEFT_HOST_DEVICE int64_t position(int64_t window, int64_t tap) const {
    return window * stride + tap * dilation - padding;
  }
  WEFT_HOST_DEVICE bool contains(int64_t position) const {
    return position >= 0 && position < extent;
  }
};

/// Windows, taps and pixels are all numbered row by row.
struct Windows {
  int64_t images;
  WindowAxis down, across;

  WEFT_HOST_DEVICE int64_t count() const { return images * down.count * across.count; }
  WEFT_HOST_DEVICE int64_t pixels() const { return images * down.extent * across.extent; }
  WEFT_HOST_DEVICE int64_t taps() const { return int64_t{down.taps} * across.taps; }

  /// Calls `visit(tap, pixel)` for each of the window's taps that is not padding.
  template <class Visitor>
  WEFT_HOST_DEVICE void forEachTap(int64_t window, const Visitor& visit) const {
    const int64_t line = window / across.count;
    const int64_t image = line / down.count;
    for (int64_t i = 0; i < down.taps; ++i) {
      const int64_t row = down.position(line - image * down.count, i);
      if (!down.contains(row)) continue;
      for (int64_t j = 0; j < across.taps; ++j) {
        const int64_t column = across.position(window - line * across.count, j);
        if (across.contains(column))
          visit(i * across.taps + j, (image * down.extent + row) * across.extent + column);
      }
    }
  }
};

}  // namespace weft
