#pragma once

#include "backend/gpu_kernels.h"

namespace weft::kernel {

/// What a profile shows of a kernel: a function of one element counts as one operation, and each
/// array as read or written once.
struct Cost {
  const char* name;
  int64_t flops;
  int64_t bytes;
};

#define X(Kernel) Cost costOf(const Kernel& kernel);
WEFT_KERNELS(X)
#undef X

/// Only what it reads from memory and stores there counts as bytes.
Cost costOf(const FusedRegion& region);

template <class Kernel>
Cost costOf(const Siblings<Kernel>& siblings) {
  Cost total{};
  for (const Kernel& kernel : siblings.kernels) {
    const Cost own = costOf(kernel);
    total = {own.name, total.flops + own.flops, total.bytes + own.bytes};
  }
  return total;
}

}  // namespace weft::kernel
