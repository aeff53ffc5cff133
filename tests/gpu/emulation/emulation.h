// What the parts of the emulation share.
#pragma once

#include <mutex>

#include "../counts.h"
#include "cuda_runtime.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) static_cast<void>(0)
#endif

namespace emulation {

inline constexpr int kGpus = 2;
inline constexpr size_t kMostSharedBytes = 227 << 10;

// AddressSanitizer's marks on the pools' memory follow the host's time, so under it work runs at
// once.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kDefersWork = false;
#else
inline constexpr bool kDefersWork = true;
#endif

/// Guards all state, and so lets one kernel run at a time.
std::unique_lock<std::recursive_mutex> lock();
int currentGpu();
/// That of the GPU whose kernel is running.
int runningCapability();
weft::test::GpuCounts& counts();

// threads.cpp

/// Runs the threads of each block in turn, each until it has to wait for others. Every other launch
/// takes them backwards, so that a missing barrier gives a wrong result in one order or the other.
void runGrid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);

// memory.cpp

/// Whether those bytes lie in one allocation of the current GPU.
bool isOnDevice(const void* start, size_t bytes);
/// Lets the calling thread touch the GPUs' memory, or no longer.
void setAccess(bool isAllowed);
/// Makes AddressSanitizer forget which parts of that memory a pool has taken back.
void unpoisonAll();

// streams.cpp

/// Work runs as late as it may: when the host waits for it, or for something that has to follow it.
/// It returns false to be tried again, if it waits for another GPU.
using Work = std::function<bool()>;
cudaError_t enqueue(cudaStream_t stream, Work work);
/// Counted, and left out while the tests skip kernels.
cudaError_t enqueueKernel(cudaStream_t stream, std::function<void()> kernel);
bool isCaptured(cudaStream_t stream);
/// Waits for all the streams of the current GPU.
void waitForDevice();

}  // namespace emulation
