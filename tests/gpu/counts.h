// What the stand-ins for a GPU tell the tests.
#pragma once

#include <cstddef>

namespace weft::test {

/// Since the program began. The strict device counts only waits.
struct GpuCounts {
  /// How often the host has had to wait for work.
  size_t waits;
  /// Kernels and calls of cuBLASLt, whether launched one by one or in a CUDA graph.
  size_t kernels;
  size_t graphLaunches;
  /// Of compiled programs, one by one or as a CUDA graph is recorded.
  size_t compiledLaunches;
  size_t uploads, downloads;
  /// Questions to cuBLASLt's heuristic, and products that the tensor cores' fast kernels would
  /// refuse for their alignment.
  size_t heuristics, misalignedProducts;
  size_t pinnedAllocations, blasHandles;
  size_t allocatedBytes;
};

struct StandIn {
  bool isEmulation;
  /// Whether the host cannot read the device's memory.
  bool protectsMemory;
  /// Whether work waits until something needs it. Under AddressSanitizer it runs at once.
  bool defersWork;
  /// While a test sets this, the emulation only counts its kernels, so that any size takes no time.
  /// Downloads then give zeros.
  bool skipsKernels;
  GpuCounts counts;
};

}  // namespace weft::test

extern "C" weft::test::StandIn* weftStandIn();
