#pragma once

#include <cstdint>

#include "backend/array_type.h"

namespace weft::kernel {

/// Element `(i, j)` of product `p` is at `p * batchStride + i * rowStride + j * columnStride`.
/// One of the last two strides is 1.
struct Matrix {
  const void* data;
  int64_t rowStride;
  int64_t columnStride;
  int64_t batchStride = 0;
  /// Or a 16-bit float, except in PackWeights and, on a CPU, in a product with what that made.
  Type type = kFloat32Type;
};

}  // namespace weft::kernel
