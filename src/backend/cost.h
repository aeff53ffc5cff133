#pragma once

#include "backend/kernels.h"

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

}  // namespace weft::kernel
