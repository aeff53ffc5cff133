#pragma once

#include "backend/cuda/operands.h"

namespace weft::kernel::cuda {

// products.cu

/// Whether a product may write to its result's rows up to their padded length.
enum class RowEnds { kAreUsed, kAreSpare };
void multiply(Stream& stream, const Gemm& gemm, RowEnds ends);

// blas.cu

/// `c = alpha * a * b + beta * c`, and plus `bias` if it returns true. The bias has the type of
/// `c`, or is null.
struct BlasProduct {
  Lines a, b, c;
  int32_t batch;
  const void* bias;
  float alpha, beta;
  bool usesTf32;
};
bool runBlas(Stream& stream, const BlasProduct& product);

// weight_products.cu

/// Runs products with `weights` in one launch of weft's own kernel, if they need that or gain by
/// it. Otherwise it returns false.
bool multipliesWeights(Stream& stream, std::span<const Gemm> products);

}  // namespace weft::kernel::cuda
