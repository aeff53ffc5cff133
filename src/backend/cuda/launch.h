// The two shapes that most kernels have: a thread for each element, or a team for each row.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "weft/error.h"

namespace weft::kernel::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throwError("CUDA: {}", cudaGetErrorString(status));
}

constexpr int64_t divideUp(int64_t count, int64_t each) { return (count + each - 1) / each; }

constexpr int64_t roundedUp(int64_t count, int64_t each) { return divideUp(count, each) * each; }

/// Where this thread's launches go. `GpuMemory::makeCurrent` sets it.
inline thread_local cudaStream_t currentStream = nullptr;

/// What a block can have without asking for more.
inline constexpr size_t kUsualSharedBytes = 48 << 10;

/// The `sharedBytes` of a launch.
extern __shared__ __align__(128) uint8_t dynamicShared[];

struct Grid {
  int64_t blocks;
  dim3 threads;
  size_t sharedBytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  if (grid.blocks > INT32_MAX) throwError("{} blocks are more than a GPU can launch", grid.blocks);
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.sharedBytes;
  config.stream = currentStream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class Body>
__global__ void eachElement(int64_t count, Body body) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void forEach(int64_t count, const Body& body) {
  launch(eachElement<Body>, {divideUp(count, kBlock), dim3(kBlock)}, count, body);
}

template <class Body>
__global__ void __launch_bounds__(2 * kBlock) eachRow(int64_t rows, Body body) {
  const int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (row < rows) body(row);
}

/// Calls `body(row)` in every thread of a team: a warp, or for long rows a whole block.
template <class Body>
void forEachRow(int64_t rows, int64_t columns, const Body& body) {
  const dim3 threads =
      columns <= 1024 ? dim3(kWarp, 4) : dim3(columns <= 8192 ? kBlock : 2 * kBlock);
  launch(eachRow<Body>, {divideUp(rows, threads.y), threads}, rows, body);
}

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
