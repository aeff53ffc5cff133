#pragma once

#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

/// What `launch` launches, as a CUDA graph. Null if CUDA refuses it.
std::unique_ptr<DeviceGraph> record(Stream& stream, const std::function<void()>& launch);

}  // namespace weft::kernel::cuda
