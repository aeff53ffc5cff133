#pragma once

#include <atomic>

#include "backend/cuda/device.h"
#include "backend/cuda/index_check.h"
#include "core/memory_space.h"

namespace weft::kernel::cuda {

/// A graph's access to a GPU's memory, and its stream.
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
  void downloadTogether(std::span<const Transfer> transfers) override;
  void gatherUploads(const std::function<void()>& work) override;
  void synchronize() override;
  void makeCurrent() override;

  /// Calls `work`, whose launches go to `stream` in place of the graph's own.
  void divert(cudaStream_t stream, const std::function<void()>& work);
  IndexCheck indexCheck() const { return {channel_->fault}; }

  Device& gpu;

 private:
  /// Sends the uploads that the calling thread has gathered.
  static void sendGathered();
  void chooseStream();
  uint8_t* mailbox();

  std::unique_ptr<Channel> channel_;
  /// Stands for the thread that used it last, since that thread last used another.
  std::atomic<uint64_t> stint_ = 0;
};

}  // namespace weft::kernel::cuda
