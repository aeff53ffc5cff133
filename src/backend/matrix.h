#pragma once

#include <cstdint>

namespace weft::kernel {

/// Element `(i, j)` of product `p` is at `p * batchStride + i * rowStride + j * columnStride`.
/// One of the last two strides is 1.
struct Matrix {
  const float* data;
  int64_t rowStride;
  int64_t columnStride;
  int64_t batchStride = 0;
};

}  // namespace weft::kernel
