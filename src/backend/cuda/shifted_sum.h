#pragma once

#include "backend/cuda/octets.h"

namespace weft::kernel::cuda {

/// Calls `visit(first, count, octet)` for this thread's share of a long row, from element `start`
/// of an array. The whole octets of an aligned row have their own code, in which several loads are
/// on their way at once, and no lane is tested.
template <class Visit>
__device__ void readLongRow(const void* array, Type type, int64_t start, int64_t columns,
                            const Visit& visit) {
  const int64_t step = int64_t{kOctet} * blockDim.x;
  int64_t first = int64_t{kOctet} * threadIdx.x;
  const auto readWhole = [&]<class Loaded, class Element>(const Element* row, const auto& widen) {
    constexpr int kAtOnce = 64 / sizeof(Loaded);
    for (; isAligned(row) && first + (kAtOnce - 1) * step + kOctet <= columns;
         first += kAtOnce * step) {
      Loaded loaded[kAtOnce];
      for (int n = 0; n < kAtOnce; ++n)
        loaded[n] = *reinterpret_cast<const Loaded*>(row + first + n * step);
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) visit(first + n * step, kOctet, widen(loaded[n]));
    }
  };
  if (type == Type::float32) {
    struct Quads {
      Quad low, high;
    };
    readWhole.template operator()<Quads>(
        static_cast<const float*>(array) + start,
        [](const Quads& own) { return joined(own.low, own.high); });
  } else {
    readWhole.template operator()<NarrowOctet>(
        static_cast<const uint16_t*>(array) + start, [&](const NarrowOctet& own) {
          return type == Type::float16 ? widenedOctet<float16>(own) : widenedOctet<bfloat16>(own);
        });
  }
  for (; first < columns; first += step) {
    const int count = upToOctet(columns - first);
    visit(first, count, loadOctet(array, type, start + first, count));
  }
}

/// What the softmax of a row subtracts.
struct Shift {
  __device__ float logProbability(float x) const { return x - highest - logSum; }
  float highest, logSum;
};

/// Finds a row's Shift in one pass: a thread's sum shrinks whenever it meets a higher value.
class ShiftedSum {
 public:
  /// Returns the highest of the values that are numbers.
  __device__ float add(const Octet& x, int count) {
    float highest = -INFINITY;
    for (int i = 0; i < kOctet; ++i) highest = i < count ? fmaxf(highest, x[i]) : highest;
    raiseTo(fmaxf(highest, highest_));
    for (int i = 0; i < kOctet; ++i) {
      sum_ += i < count ? __expf(x[i] - shift()) : 0;
      offsets_ += i < count ? x[i] - shift() : 0;
    }
    count_ += static_cast<float>(count);
    return highest;
  }
  /// False if this thread has met a NaN or plus infinity.
  __device__ bool isNumber() const { return sum_ == sum_; }

  /// All threads of the team call it.
  __device__ Shift finish() {
    raiseTo(teamMax(highest_));
    return {highest_, logf(teamSum(sum_))};
  }
  /// After that, the sum of each value less the highest.
  __device__ float offsets() const { return teamSum(offsets_); }

 private:
  /// Minus infinity alone must give a sum of 0.
  __device__ float shift() const { return highest_ == -INFINITY ? 0 : highest_; }

  __device__ void raiseTo(float highest) {
    const float before = highest_;
    const float shiftBefore = shift();
    highest_ = highest;
    sum_ *= __expf(before - shift());
    offsets_ += count_ * (shiftBefore - shift());
  }

  float highest_ = -INFINITY;
  float sum_ = 0;
  float offsets_ = 0;
  float count_ = 0;
};

}  // namespace weft::kernel::cuda
