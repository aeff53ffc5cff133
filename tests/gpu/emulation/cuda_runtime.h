// As much of CUDA as weft's kernels use, so that their source compiles for the host and runs there.
// There are two GPUs of 32 GB. Number 0 is like an H100. Number 1 has compute capability 7.5, and
// like some virtual GPUs no memory pools. It also refuses to capture, so that both ways are tested.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __builtin_assume(fact) emulation::require(fact, "an assumption is false")
#define __grid_constant__
#define __launch_bounds__(...)
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time. Unlike `static`, this may follow `extern`.
#define __shared__ thread_local

#define CUDART_VERSION 13000  // NOLINT(modernize-macro-to-enum): as CUDA has it

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
  unsigned x, y;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

inline constexpr unsigned kLanes = 32;

void waitForBlock();
/// Waits for all 32 lanes. One then calls `settle`, unless that is null, with what each has
/// brought.
void meetWarp(void* brought, void (*settle)(void* const* all));
unsigned lane();

/// Ends the program, for what on a GPU would be undefined.
void require(bool holds, const char* rule);

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  require(mask == ~0U, "only whole warps are emulated");
  struct Offer {
    T given, received;
    unsigned source;
  } offer{value, value, source};
  meetWarp(&offer, [](void* const* all) {
    for (unsigned i = 0; i < kLanes; ++i) {
      auto& own = *static_cast<Offer*>(all[i]);
      own.received = static_cast<Offer*>(all[own.source % kLanes])->given;
    }
  });
  return offer.received;
}

}  // namespace emulation

inline void __syncthreads() { emulation::waitForBlock(); }
inline void __syncwarp() { emulation::meetWarp(nullptr, nullptr); }
inline void atomicOr(uint32_t* word, uint32_t bits) { *word |= bits; }
// The C library declares this name, but does not export it.
#define __expf(x) expf(x)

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
inline unsigned __ballot_sync(unsigned mask, bool holds) {
  emulation::require(mask == ~0U, "only whole warps are emulated");
  unsigned bits = holds ? 1U << emulation::lane() : 0;
  emulation::meetWarp(&bits, [](void* const* all) {
    unsigned joined = 0;
    for (unsigned i = 0; i < emulation::kLanes; ++i) joined |= *static_cast<unsigned*>(all[i]);
    for (unsigned i = 0; i < emulation::kLanes; ++i) *static_cast<unsigned*>(all[i]) = joined;
  });
  return bits;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
// NOLINTEND(bugprone-reserved-identifier)

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInsufficientDriver,
  cudaErrorNotReady,
  cudaErrorNotSupported,
  cudaErrorInvalidResourceHandle
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaDeviceAttr {
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMemoryPoolsSupported
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1 };
enum cudaMemAccessFlags { cudaMemAccessFlagsProtReadWrite = 3 };
inline constexpr unsigned cudaHostAllocMapped = 2;
inline constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaEventDisableTiming = 2;

using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;
using cudaGraph_t = struct EmulatedGraph*;
using cudaGraphExec_t = cudaGraph_t;
using cudaLibrary_t = void*;
using cudaKernel_t = void*;
using cudaMemPool_t = const int*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};
struct cudaFuncAttributes {
  int ptxVersion;
};
struct cudaPointerAttributes {
  int device;
};
struct cudaMemAccessDesc {
  struct {
    cudaMemLocationType type;
    int id;
  } location;
  cudaMemAccessFlags flags;
};

// runtime.cpp
const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int number);
cudaError_t cudaGetDevice(int* number);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number);
cudaError_t cudaDeviceCanAccessPeer(int* can, int number, int peer);

// memory.cpp
cudaError_t cudaMemGetInfo(size_t* available, size_t* total);
cudaError_t cudaMalloc(void** start, size_t bytes);
cudaError_t cudaMallocAsync(void** start, size_t bytes, cudaStream_t stream);
cudaError_t cudaFree(void* start);
cudaError_t cudaFreeAsync(void* start, cudaStream_t stream);
cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned flags);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int number);
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access, size_t count);
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

// streams.cpp
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, uint64_t flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

// compiler.cpp
cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, void* options,
                                void** values, unsigned count, void* libraryOptions,
                                void** libraryValues, unsigned libraryCount);
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name);
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments);

namespace emulation {

/// A compiled kernel's call, with copies of its two arguments.
template <class First, class Second>
std::function<void()> boundCall(void (*kernel)(First, Second), void** arguments) {
  return [kernel, first = *static_cast<First*>(arguments[0]),
          second = *static_cast<Second*>(arguments[1])] { kernel(first, second); };
}

// runtime.cpp
int capability();
cudaError_t allowShared(const void* kernel, int bytes);
cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> call);

}  // namespace emulation

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* /*kernel*/) {
  attributes->ptxVersion = emulation::capability();
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute /*attribute*/, int bytes) {
  return emulation::allowShared(reinterpret_cast<const void*>(kernel), bytes);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "the limit of a kernel's arguments");
  return emulation::launch(*config, reinterpret_cast<const void*>(kernel),
                           [=] { kernel(arguments...); });
}
