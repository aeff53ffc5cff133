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

  /// An octet's two words of bytes, or else its span's grids and its nibbles.
  struct Words {
    uint32_t first, second;
  };

  /// Those from row `p` on, which is a multiple of 8 within the column's spans.
  __device__ Words wordsAt(int64_t p, int64_t j) const {
    const uint32_t* column = words + j * columnWords;
    const int64_t first = bits == 8 ? p / 4 : p / kSpanDepth * kNibbleSpanWords;
    return {column[first], column[first + 1 + (bits == 8 ? 0 : p % kSpanDepth / kOctet)]};
  }

  __device__ Octet decoded(const Words& own, int64_t p) const {
    Octet integers;
    if (bits == 8) {
      for (int i = 0; i < kOctet; ++i) {
        const uint32_t byte = (i < 4 ? own.first : own.second) >> i % 4 * 8 & 255;
        integers[i] = static_cast<float>(static_cast<int>(byte) - kByteOfZero);
      }
      return integers;
    }
    const auto grid = static_cast<int>(own.first >> p % kSpanDepth / kGroupDepth * 8 & 255);
    for (int i = 0; i < kOctet; ++i) {
      const auto nibble = static_cast<int>(own.second >> (i % 4 * 8 + i / 4 * 4) & 15);
      integers[i] = static_cast<float>(QuantizedMatrix::integerOf(nibble, grid));
    }
    return integers;
  }

  __device__ Octet integersAt(int64_t p, int64_t j) const { return decoded(wordsAt(p, j), p); }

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
