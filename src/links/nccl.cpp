// The module that links GPUs. Data travels on a stream of its own, beside the kernels.
#include <cuda_runtime.h>
#include <nccl.h>

#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "team/link.h"
#include "weft/error.h"

namespace weft::team {
namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) throwError("CUDA: {}", cudaGetErrorString(status));
}

void require(ncclResult_t status) {
  if (status != ncclSuccess)
    throwError("NCCL: {}; NCCL_DEBUG=WARN tells more", ncclGetErrorString(status));
}

/// NCCL may read and write a neighbour's arrays directly, which a memory pool has to allow.
void openToNeighbours(int gpu, std::span<const size_t> neighbours) {
  int hasPool = 0;
  require(cudaDeviceGetAttribute(&hasPool, cudaDevAttrMemoryPoolsSupported, gpu));
  if (hasPool == 0) return;
  cudaMemPool_t pool = nullptr;
  require(cudaDeviceGetDefaultMemPool(&pool, gpu));
  for (const size_t neighbour : neighbours) {
    const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, static_cast<int>(neighbour)},
                                   cudaMemAccessFlagsProtReadWrite};
    int isPeer = 0;
    if (access.location.id != gpu)
      require(cudaDeviceCanAccessPeer(&isPeer, access.location.id, gpu));
    if (isPeer != 0) require(cudaMemPoolSetAccess(pool, &access, 1));
  }
}

/// Its communicator does not block, since a call that did could wait for ever for a worker that has
/// failed.
class NcclLink final : public GpuLink {
 public:
  explicit NcclLink(GpuPlace place)
      : place_(std::move(place)), gpu_(static_cast<int>(place_.gpu)) {}
  NcclLink(const NcclLink&) = delete;
  NcclLink& operator=(const NcclLink&) = delete;

  // An abort may wait for the other ranks of the machine, and those of other processes learn
  // nothing until this one has ended.
  ~NcclLink() override {
    using namespace std::chrono_literals;
    abandon();
    if (aborted_.wait_for(10s) != std::future_status::ready) {
      aborting_.detach();
      return;
    }
    aborting_.join();
    if (computed_) cudaEventDestroy(computed_);
    if (stream_) cudaStreamDestroy(stream_);
  }

  // Destroying the communicator would wait for a worker that may have failed.
  void abandon() override {
    const std::lock_guard lock(mutex_);
    if (aborted_.valid()) return;
    std::packaged_task<void()> abort([gpu = gpu_, group = group_] {
      cudaSetDevice(gpu);
      if (group) ncclCommAbort(group);
    });
    aborted_ = abort.get_future();
    aborting_ = std::thread(std::move(abort));
  }

  void connect(const ncclUniqueId& address) {
    require(cudaSetDevice(gpu_));
    openToNeighbours(gpu_, place_.neighbours);
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    require(cudaEventCreateWithFlags(&computed_, cudaEventDisableTiming));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    complete([&] {
      return ncclCommInitRankConfig(&group_, static_cast<int>(place_.size), address,
                                    static_cast<int>(place_.rank), &config);
    });
  }

  void startSum(std::span<float> values, size_t to) override {
    followKernels();
    complete([&] {
      return ncclReduce(values.data(), values.data(), values.size(), ncclFloat32, ncclSum,
                        static_cast<int>(to), group_, stream_);
    });
  }

  void startBroadcast(std::span<float> values, size_t from) override {
    followKernels();
    complete([&] {
      return ncclBroadcast(values.data(), values.data(), values.size(), ncclFloat32,
                           static_cast<int>(from), group_, stream_);
    });
  }

  // The stream also ends at an abort, and so is asked first.
  bool isDone() override {
    const cudaError_t status = cudaStreamQuery(stream_);
    require(state());
    if (status == cudaErrorNotReady) return false;
    require(status);
    return true;
  }

 private:
  template <class Call>
  ncclResult_t guarded(const Call& call) {
    const std::lock_guard lock(mutex_);
    place_.poll();
    if (aborted_.valid()) throwError("NCCL: the link has been given up");
    return call();
  }

  ncclResult_t state() {
    ncclResult_t own = ncclSuccess;
    require(guarded([&] { return ncclCommGetAsyncError(group_, &own); }));
    return own;
  }

  /// Waits until the call has put its work on the stream.
  template <class Call>
  void complete(const Call& call) {
    ncclResult_t status = guarded(call);
    for (; status == ncclInProgress; status = state()) std::this_thread::yield();
    require(status);
  }

  // An event on the default stream follows the streams of all graphs.
  void followKernels() {
    require(cudaSetDevice(gpu_));
    require(cudaEventRecord(computed_, nullptr));
    require(cudaStreamWaitEvent(stream_, computed_, 0));
  }

  GpuPlace place_;
  int gpu_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t computed_ = nullptr;
  std::mutex mutex_;
  ncclComm_t group_ = nullptr;
  std::future<void> aborted_;
  std::thread aborting_;
};

class NcclLinks final : public GpuLinks {
 public:
  std::string newAddress() override {
    ncclUniqueId address;
    require(ncclGetUniqueId(&address));
    return {address.internal, sizeof address.internal};
  }

  std::unique_ptr<GpuLink> connect(const std::string& bytes, const GpuPlace& place) override {
    ncclUniqueId address{};
    bytes.copy(address.internal, sizeof address.internal);
    auto link = std::make_unique<NcclLink>(place);
    link->connect(address);
    return link;
  }
};

}  // namespace
}  // namespace weft::team

weft::team::GpuLinks* weftGpuLinks() {
  static weft::team::NcclLinks links;
  return &links;
}
