// A GPU's back end lives in a module of its own, which is loaded when a graph asks for a GPU.
#pragma once

#include "backend/kernels.h"
#include "core/memory_space.h"

namespace weft::kernel {

/// One graph's access to a GPU.
struct Gpu {
  Ptr<MemorySpace> memory;
  std::unique_ptr<Kernels> kernels;
};

class GpuModule {
 public:
  virtual ~GpuModule() = default;
  /// At least 1, or an Error that says why there is none.
  virtual size_t count() = 0;
  virtual Gpu open(size_t number) = 0;
};

/// An Error, with the reason, if there is no such GPU.
Gpu openGpu(size_t number);

}  // namespace weft::kernel

/// What a module exports.
extern "C" weft::kernel::GpuModule* weftGpuModule();
