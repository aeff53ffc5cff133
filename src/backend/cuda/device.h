#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/cuda/launch.h"
#include "core/pages.h"

namespace weft::kernel::cuda {

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throwError("cuBLASLt: {}", cublasLtGetStatusString(status));
}

/// Makes a GPU current for a destructor, which may run on any thread and must not change its
/// choice.
class PassingVisit {
 public:
  // Going back to the default of a thread that has never chosen would open GPU 0.
  explicit PassingVisit(int gpu) : before_(gpu) {
    if (currentStream) cudaGetDevice(&before_);
    cudaSetDevice(gpu);
  }
  PassingVisit(const PassingVisit&) = delete;
  PassingVisit& operator=(const PassingVisit&) = delete;
  ~PassingVisit() { cudaSetDevice(before_); }

 private:
  int before_;
};

/// A stream with its small buffers. A graph borrows one for as long as it lives.
struct Channel {
  static constexpr size_t kMailboxBytes = size_t{1} << 20;

  cudaStream_t stream = nullptr;
  /// The host's, but within the GPU's reach. Kernels leave word of a bad index there.
  uint64_t* fault = nullptr;
  /// On the GPU, for small arrays that travel in one copy. It is made at its first use.
  Pages mailbox;
};

/// What the graphs on one GPU share. Any thread may use it, once it has made that GPU current.
///
/// The graphs' streams are blocking ones, so whatever is put on the default stream waits for all of
/// them, and they for it. That orders allocations, frees, and a program's own kernels.
class Device {
 public:
  /// All that cuBLASLt's choice of a kernel depends on.
  using ProductKey = std::array<int64_t, 24>;
  struct ProductChoice {
    cublasLtMatmulHeuristicResult_t kernel;
    bool addsBias;
  };

  /// It lasts as long as the process.
  static Device& of(size_t number);

  /// Zeroed. Neither this nor the free makes the host wait.
  Pages allocate(size_t bytes);
  static void release(uint8_t* start, size_t bytes);
  /// Orders all the work so far, of all graphs, before any that follows.
  void fence() { check(cudaEventRecord(fence_, nullptr)); }
  /// On the current stream. `from` may change at once.
  void upload(void* to, const void* from, size_t bytes);

  std::unique_ptr<Channel> borrowChannel();
  void giveBack(std::unique_ptr<Channel> channel);

  std::optional<ProductChoice> choiceFor(const ProductKey& key);
  void remember(const ProductKey& key, const ProductChoice& choice);

  const int number;
  /// Its compute capability, such as 90.
  int architecture = 0;
  /// Whether both the GPU and the code for it have bfloat16 and TF32, which came with 8.0.
  bool isAmpereOrLater = false;
  /// What a block can have at most.
  size_t sharedBytes = 0;
  cublasLtHandle_t blas = nullptr;

 private:
  static constexpr size_t kSegments = 4;
  static constexpr size_t kSegmentBytes = size_t{4} << 20;

  explicit Device(int gpu);

  bool hasMemoryPools_ = false;
  cudaEvent_t fence_ = nullptr;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idleChannels_;
  std::map<ProductKey, ProductChoice> choices_;
  std::vector<void*> unfreed_;

  /// A ring of pinned memory, since a copy from any other may wait for the GPU. Each segment has an
  /// event that follows the last copy from it.
  std::mutex stagingMutex_;
  uint8_t* staging_ = nullptr;
  std::array<cudaEvent_t, kSegments> copied_{};
  size_t segment_ = 0;
  size_t staged_ = 0;
};

}  // namespace weft::kernel::cuda
