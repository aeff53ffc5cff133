// The operands of products as cuBLASLt reads them.
#pragma once

#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

/// A matrix as `count` lines of `length` neighbouring elements: its rows, or else its columns.
struct Lines {
  size_t elementSize() const { return type == CUDA_R_32F ? 4 : 2; }
  int64_t floats() const { return divideUp(count * lead * static_cast<int64_t>(elementSize()), 4); }

  const void* data;
  cudaDataType type;
  bool areRows;
  int64_t count, length;
  /// From one line to the next, and from one matrix to the next.
  int64_t lead, batchStride;
};

Lines linesOf(const Matrix& matrix, int64_t rows, int64_t columns);
/// The right operand of a product with `weights` or with `packedB`.
Lines packedLines(const Stream& stream, const Gemm& gemm);
/// `batch` matrices converted to that type, in scratch memory; themselves if they need not be.
Lines rounded(Stream& stream, const Lines& given, int64_t batch, Type operandType);

}  // namespace weft::kernel::cuda
