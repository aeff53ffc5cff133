#pragma once

#include "backend/cuda/team.h"

namespace weft::kernel::cuda {

/// Where kernels leave word of a bad index, which the next wait turns into an Error.
struct IndexCheck {
  __device__ bool passes(uint32_t index, int64_t extent) const {
    if (index < extent) return true;
    *fault = static_cast<uint64_t>(extent + 1) << 32 | index;
    return false;
  }
  /// One word, so that two reports cannot mix.
  volatile uint64_t* fault;
};

}  // namespace weft::kernel::cuda
