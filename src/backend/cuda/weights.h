// Constant weights as they lie in a GPU's memory: column by column.
#pragma once

#include "backend/cuda/operands.h"

namespace weft::kernel::cuda {

/// Weights of 8 or 4 bits. Element `(p, j)` is its integer times `steps[j]`, and then either plus
/// `middles[j]`, or times `scales[p]` plus `means[p]`. The words of a column are a
/// QuantizedMatrix's.
struct IntegerWeights {
  IntegerWeights() = default;
  IntegerWeights(const void* packed, int64_t k, int64_t n, WeightEncoding encoding);
  static bool hasEncoding(WeightEncoding encoding) { return encoding.bits <= 8; }

  /// Those from row `p` on, which is a multiple of 8 within the column's spans.
  __device__ Octet integersAt(int64_t p, int64_t j) const {
    const uint32_t* column = words + j * columnWords;
    Octet integers;
    if (bits == 8) {
      const uint64_t bytes = reinterpret_cast<const uint64_t*>(column)[p / kOctet];
      for (int i = 0; i < kOctet; ++i)
        integers[i] = static_cast<float>(static_cast<int>(bytes >> 8 * i & 255) - kByteOfZero);
      return integers;
    }
    const uint32_t* span = column + p / kSpanDepth * kNibbleSpanWords;
    const auto grid = static_cast<int>(span[0] >> p % kSpanDepth / kGroupDepth * 8 & 255);
    const uint32_t nibbles = span[1 + p % kSpanDepth / kOctet];
    for (int i = 0; i < kOctet; ++i) {
      const auto nibble = static_cast<int>(nibbles >> (i % 4 * 8 + i / 4 * 4) & 15);
      integers[i] = static_cast<float>(QuantizedMatrix::integerOf(nibble, grid));
    }
    return integers;
  }

  uint32_t* words;
  int64_t columnWords;
  int bits;
  /// Either the first two are null, or the last.
  float *means, *scales, *steps, *middles;
  /// Of the whole form.
  int64_t floats;
};

/// What weights of any other encoding are rounded to. Integers of 16 bits are kept as floats.
Type floatTypeOf(WeightEncoding encoding);
Lines floatWeights(const Stream& stream, const void* packed, int64_t k, int64_t n,
                   WeightEncoding encoding);

}  // namespace weft::kernel::cuda
