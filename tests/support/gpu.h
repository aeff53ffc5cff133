// For the tests that need a GPU, or one of its stand-ins.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <functional>

#include "gpu/counts.h"
#include "support/graphs.h"

namespace weft::test {

/// Null on a real GPU.
inline StandIn* standIn() {
  const char* file = std::getenv("WEFT_GPU_MODULE");
  void* module = file ? dlopen(file, RTLD_NOW) : nullptr;
  void* entry = module ? dlsym(module, "weftStandIn") : nullptr;
  return entry ? reinterpret_cast<decltype(&weftStandIn)>(entry)() : nullptr;
}

/// What `action` makes a stand-in do.
inline GpuCounts countsOf(const std::function<void()>& action) {
  const GpuCounts before = standIn()->counts;
  action();
  GpuCounts own = standIn()->counts;
  for (const auto count :
       {&GpuCounts::waits, &GpuCounts::kernels, &GpuCounts::graphLaunches,
        &GpuCounts::compiledLaunches, &GpuCounts::uploads, &GpuCounts::downloads,
        &GpuCounts::heuristics, &GpuCounts::misalignedProducts, &GpuCounts::pinnedAllocations,
        &GpuCounts::blasHandles, &GpuCounts::allocatedBytes})
    own.*count -= before.*count;
  return own;
}

/// While it lives, the emulation only counts its kernels.
struct SkippedKernels {
  SkippedKernels() { standIn()->skipsKernels = true; }
  SkippedKernels(const SkippedKernels&) = delete;
  SkippedKernels& operator=(const SkippedKernels&) = delete;
  ~SkippedKernels() { standIn()->skipsKernels = false; }
};

}  // namespace weft::test

#define ONLY_ON_A_GPU() \
  if (!::weft::test::testsGpu()) GTEST_SKIP() << "WEFT_TEST_GPU names no GPU"
#define ONLY_ON_THE_EMULATION()                                          \
  if (!::weft::test::standIn() || !::weft::test::standIn()->isEmulation) \
  GTEST_SKIP() << "only the emulation counts launches"
