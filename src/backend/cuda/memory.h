#pragma once

#include "backend/cuda/launch.h"
#include "core/memory_space.h"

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

class GpuMemory final : public MemorySpace {
 public:
  explicit GpuMemory(size_t number);
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory() override;

  Pages allocate(size_t bytes) override;
  void fill(void* to, const void* element, size_t size, size_t count) override;
  void copy(void* to, const void* from, size_t bytes) override;
  void upload(void* to, const void* from, size_t bytes) override;
  void download(void* to, const void* from, size_t bytes) override;
  void synchronize() override;
  void makeCurrent() override;

  IndexCheck indexCheck() const { return {&pinned_->fault}; }

 private:
  /// The host's, but within the GPU's reach. A copy from any other memory may wait for the GPU.
  struct Pinned {
    uint8_t staging[size_t{16} << 20];
    uint64_t fault;
  };

  void afterWaiting();

  Pinned* pinned_ = nullptr;
  /// The bytes that the GPU may have yet to read.
  size_t staged_ = 0;
};

}  // namespace weft::kernel::cuda
