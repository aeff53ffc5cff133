// The two shapes that most kernels have: a thread for each element, or a team for each row.
#pragma once

#include <algorithm>

#include "backend/cuda/team.h"
#include "weft/error.h"

namespace weft::kernel::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throwError("CUDA: {}", cudaGetErrorString(status));
}

/// Where this thread's launches go. `GpuMemory::makeCurrent` sets it.
inline thread_local cudaStream_t currentStream = nullptr;

/// What a block can have without asking for more.
inline constexpr size_t kUsualSharedBytes = 48 << 10;

struct Grid {
  int64_t blocks;
  dim3 threads;
  size_t sharedBytes = 0;
};

inline cudaLaunchConfig_t configOf(const Grid& grid) {
  if (grid.blocks > INT32_MAX) throwError("{} blocks are more than a GPU can launch", grid.blocks);
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.sharedBytes;
  config.stream = currentStream;
  return config;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  const cudaLaunchConfig_t config = configOf(grid);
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

/// Calls `body(row)` in every thread of a team: a warp, or for long rows a whole block. Blocks are
/// large only if there are few, since the waits of small ones overlap better.
template <class Body>
void forEachRow(int64_t rows, int64_t columns, const Body& body) {
  const dim3 threads =
      columns <= 1024 ? dim3(kWarp, 4) : dim3(columns <= 8192 || rows > 256 ? kBlock : 2 * kBlock);
  launch(eachRow<Body>, {divideUp(rows, threads.y), threads}, rows, body);
}

}  // namespace weft::kernel::cuda
