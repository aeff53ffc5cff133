// As much of CUDA as weft's kernels use, so that their source compiles for the host and runs there.
// There are two GPUs of 8 GB: number 0 has compute capability 9.0, and number 1 has 7.5.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __noinline__
// Blocks run one at a time.
#define __shared__ static

#define CUDART_VERSION 13000  // NOLINT(modernize-macro-to-enum): as CUDA has it

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
  unsigned x, y;
};

inline dim3 threadIdx, blockIdx, blockDim;

namespace emulation {

/// Runs the threads of each block in turn, each until it has to wait for others. Every other launch
/// takes them backwards, so that a missing barrier gives a wrong result in one order or the other.
void runGrid(dim3 blocks, dim3 threads, const std::function<void()>& kernel);
void waitForBlock();
/// Waits for all 32 lanes, and returns the word that lane `source` gave.
uint64_t exchange(uint64_t word, unsigned source);
unsigned lane();

/// Ends the program, for what on a GPU would be undefined.
void require(bool holds, const char* rule);
/// Whether those bytes lie in one allocation of the current GPU.
bool isOnDevice(const void* start, size_t bytes);
int capability();

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  require(mask == ~0U, "only whole warps are emulated");
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  word = exchange(word, source);
  std::memcpy(&value, &word, sizeof value);
  return value;
}

}  // namespace emulation

inline void __syncthreads() { emulation::waitForBlock(); }
inline void __syncwarp() { emulation::exchange(0, 0); }

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source) {
  return emulation::shuffle(mask, value, source);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
  return emulation::shuffle(mask, value, emulation::lane() ^ bits);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned own = emulation::lane();
  return emulation::shuffle(mask, value, own < distance ? own : own - distance);
}
// NOLINTEND(bugprone-reserved-identifier)

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInsufficientDriver,
  cudaErrorNotReady
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor };
inline constexpr unsigned cudaHostAllocMapped = 2;
/// Kernels and copies have only the default stream.
using cudaStream_t = struct EmulatedStream*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int number);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number);
cudaError_t cudaMemGetInfo(size_t* available, size_t* total);
cudaError_t cudaMalloc(void** start, size_t bytes);
cudaError_t cudaFree(void* start);
cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* start);
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "the limit of a kernel's arguments");
  const unsigned threads = config->blockDim.x * config->blockDim.y;
  if (config->gridDim.x == 0 || threads == 0 || threads > 1024)
    return cudaErrorInvalidConfiguration;
  emulation::runGrid(config->gridDim, config->blockDim, [&] { kernel(arguments...); });
  return cudaSuccess;
}
