// How the threads of a warp or a block share a row.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>

namespace weft::kernel::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

constexpr int64_t divideUp(int64_t count, int64_t each) { return (count + each - 1) / each; }

constexpr int64_t roundedUp(int64_t count, int64_t each) { return divideUp(count, each) * each; }

/// The `sharedBytes` of a launch.
extern __shared__ __align__(128) uint8_t dynamicShared[];

/// A range of the positions below `count` that fall to this thread of its team.
class Share {
 public:
  __device__ explicit Share(int64_t count) : next_(threadIdx.x), count_(count) {}
  __device__ Share begin() const { return *this; }
  __device__ int64_t end() const { return count_; }
  __device__ bool operator!=(int64_t limit) const { return next_ < limit; }
  __device__ int64_t operator*() const { return next_; }
  __device__ void operator++() { next_ += blockDim.x; }

 private:
  int64_t next_, count_;
};

/// Makes what each thread of the team has written visible to all of them.
__device__ inline void teamBarrier() { blockDim.x == kWarp ? __syncwarp() : __syncthreads(); }

/// Combines the team's values in a fixed order, and gives each thread the result.
template <class T, class Combine>
__device__ T teamFold(T value, Combine combine) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  if (blockDim.x == kWarp) return value;
  __shared__ T ofWarps[2 * kBlock / kWarp];
  if (threadIdx.x % kWarp == 0) ofWarps[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = ofWarps[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = combine(value, ofWarps[warp]);
  __syncthreads();
  return value;
}

template <class T>
__device__ T teamSum(T value) {
  return teamFold(value, [](T a, T b) { return a + b; });
}
template <class T>
__device__ T teamMin(T value) {
  return teamFold(value, [](T a, T b) { return b < a ? b : a; });
}
__device__ inline float teamMax(float value) {
  return teamFold(value, [](float a, float b) { return fmaxf(a, b); });
}

}  // namespace weft::kernel::cuda
