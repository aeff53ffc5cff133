// Blocks of a product's operands, in the forms that the micro-kernel reads.
#pragma once

#include "backend/cpu/cpu_kernels.h"

namespace weft::kernel {

inline Matrix shifted(Matrix matrix, int64_t row, int64_t column) {
  matrix.data =
      elementAt(matrix.data, matrix.type, row * matrix.rowStride + column * matrix.columnStride);
  return matrix;
}

/// The `[k, n]` matrix `b` as floats, or `inPairs` as `[k / 2, n]` pairs of bfloat16. That is `b`'s
/// own memory if it has this form, and otherwise valid until the thread's next call of either.
Matrix asWords(const Routines& simd, const Matrix& b, int64_t k, int64_t n, bool inPairs);

/// Writes those words as panels.
void packWords(const Routines& simd, const Matrix& b, int64_t k, int64_t n, bool inPairs,
               float* out);

}  // namespace weft::kernel
