#pragma once

#include "backend/cuda/octets.h"

namespace weft::kernel::cuda {

/// What the softmax of a row subtracts.
struct Shift {
  __device__ float logProbability(float x) const { return x - highest - logSum; }
  float highest, logSum;
};

/// Finds a row's Shift in one pass: a thread's sum shrinks whenever it meets a higher value.
class ShiftedSum {
 public:
  __device__ void add(const Octet& x, int count) {
    float highest = highest_;
    for (int i = 0; i < kOctet; ++i) highest = i < count ? fmaxf(highest, x[i]) : highest;
    raiseTo(highest);
    for (int i = 0; i < kOctet; ++i) {
      sum_ += i < count ? expf(x[i] - shift()) : 0;
      offsets_ += i < count ? x[i] - shift() : 0;
    }
    count_ += static_cast<float>(count);
  }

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
    sum_ *= expf(before - shift());
    offsets_ += count_ * (shiftBefore - shift());
  }

  float highest_ = -INFINITY;
  float sum_ = 0;
  float offsets_ = 0;
  float count_ = 0;
};

}  // namespace weft::kernel::cuda
