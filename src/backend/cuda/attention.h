// What the kernels of attention share.
#pragma once

#include "backend/cuda/octets.h"
#include "backend/cuda/stream.h"
#include "backend/indexing.h"
#include "core/random_bits.h"

namespace weft::kernel::cuda {

__device__ inline float dropoutFactor(const Attention& a, const Head& head, int64_t i, int64_t j) {
  if (a.dropout == 0) return 1;
  const float draw = randomUnit(dropoutKeyOf(a), head.dropoutPosition(i, j));
  return draw < a.dropout ? 0 : 1 / (1 - a.dropout);
}

/// A capped score over its cap. Few models have one, so its code stays out of the loops.
__device__ __noinline__ inline float cappedShare(float scale, float cap, float product) {
  return tanhf(scale * product / cap);
}

/// The slope of a score by its scaled product.
__device__ inline float capSlope(const Attention& a, float product) {
  const float share = a.cap > 0 ? cappedShare(a.scale, a.cap, product) : 0;
  return 1 - share * share;
}

__device__ inline float scoreOf(const Attention& a, const Head& head, int64_t i, int64_t j,
                                float product) {
  if (j < head.firstKeyOf(i) || j >= head.endKeyOf(i)) return -INFINITY;
  const float added = a.mask ? a.mask[head.firstMask + i * a.maskStrides[2] + j] : 0;
  return a.cap > 0 ? fmaf(a.cap, cappedShare(a.scale, a.cap, product), added)
                   : fmaf(a.scale, product, added);
}

/// A query's softmax over the keys so far.
struct RunningSum {
  /// A query that has seen only hidden keys keeps weights of 0.
  __device__ float shift() const { return highest == -INFINITY ? 0 : highest; }

  /// Takes note of a score that is to come, and returns the factor on the weights so far.
  __device__ float raiseTo(float score) {
    const float before = highest;
    highest = fmaxf(before, score);
    const float shrinkage = __expf(before - shift());
    sum *= shrinkage;
    return shrinkage;
  }

  /// What the result is divided by in the end.
  __device__ float divisor(const Attention& a) const { return a.mask && sum == 0 ? 1 : sum; }

  __device__ void store(const Attention& a, const Head& head, int64_t i) const {
    a.statistics[head.firstHighest + i] = shift();
    a.statistics[head.firstLogSum + i] = logf(divisor(a));
  }

  float highest = -INFINITY;
  float sum = 0;
};

/// `slots` blocks share a head's tiles, of queries or of keys, which have `rows` each.
struct Task {
  __device__ Task(unsigned block, unsigned heads, unsigned slots, int64_t rows)
      : sequence(block / slots / heads),
        head(block / slots % heads),
        first(block % slots * rows),
        step(slots * rows) {}
  int64_t sequence, head, first, step;
};

/// The widest head that the first two kinds of kernels below take.
inline constexpr int64_t kWidestHead = 256;

/// Whether a sequence with so many queries is left to `attendSingly`, as tiles would be nearly
/// empty. The choice is each sequence's own, so that bounds and neighbours do not change it.
constexpr bool isDecoded(const Attention& a, int64_t queries) {
  constexpr int64_t kFewQueries = 8;
  return a.keyRows && !a.statistics && queries <= kFewQueries && a.headWidth <= kWidestHead;
}

// attention_few.cu: for the sequences that are decoded, in any type
void attendSingly(const Attention& a);

// attention_tensor.cu: for an `operandType` that the tensor cores multiply
void attendOnTensorCores(const Stream& stream, const Attention& a);
void differentiateOnTensorCores(Stream& stream, const AttentionGrad& grad);

// attention_float.cu: for arrays of float32
void attendInFloat(Stream& stream, const Attention& a);
void differentiateInFloat(Stream& stream, const AttentionGrad& grad);

inline void clearFloats(Stream& stream, float* array, int64_t count) {
  const float zero = 0;
  stream.memory->fill(array, &zero, sizeof zero, count);
}

}  // namespace weft::kernel::cuda
