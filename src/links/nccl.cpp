// The module that links GPUs. Data travels on a stream of its own, beside the kernels.
#include <cuda_runtime.h>
#include <nccl.h>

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

class NcclLink final : public Link {
 public:
  NcclLink(const ncclUniqueId& address, int gpu, int rank, int size) : gpu_(gpu) {
    require(cudaSetDevice(gpu_));
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    require(cudaEventCreateWithFlags(&computed_, cudaEventDisableTiming));
    require(ncclCommInitRank(&group_, size, address, rank));
  }
  NcclLink(const NcclLink&) = delete;
  NcclLink& operator=(const NcclLink&) = delete;

  // Destroying would wait for a worker that may have failed.
  ~NcclLink() override {
    cudaSetDevice(gpu_);
    ncclCommAbort(group_);
    cudaEventDestroy(computed_);
    cudaStreamDestroy(stream_);
  }

  void startSum(std::span<float> values, size_t to) override {
    followKernels();
    require(ncclReduce(values.data(), values.data(), values.size(), ncclFloat32, ncclSum,
                       static_cast<int>(to), group_, stream_));
  }

  void startBroadcast(std::span<float> values, size_t from) override {
    followKernels();
    require(ncclBroadcast(values.data(), values.data(), values.size(), ncclFloat32,
                          static_cast<int>(from), group_, stream_));
  }

  bool isDone() override {
    ncclResult_t outcome = ncclSuccess;
    require(ncclCommGetAsyncError(group_, &outcome));
    require(outcome);
    const cudaError_t status = cudaStreamQuery(stream_);
    if (status == cudaErrorNotReady) return false;
    require(status);
    return true;
  }

 private:
  void followKernels() {
    require(cudaSetDevice(gpu_));
    require(cudaEventRecord(computed_, nullptr));
    require(cudaStreamWaitEvent(stream_, computed_, 0));
  }

  int gpu_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t computed_ = nullptr;
  ncclComm_t group_ = nullptr;
};

class NcclLinks final : public GpuLinks {
 public:
  std::string newAddress() override {
    ncclUniqueId address;
    require(ncclGetUniqueId(&address));
    return {address.internal, sizeof address.internal};
  }

  std::unique_ptr<Link> connect(const std::string& bytes, size_t gpu, size_t rank,
                                size_t size) override {
    ncclUniqueId address{};
    bytes.copy(address.internal, sizeof address.internal);
    return std::make_unique<NcclLink>(address, gpu, rank, size);
  }
};

}  // namespace
}  // namespace weft::team

weft::team::GpuLinks* weftGpuLinks() {
  static weft::team::NcclLinks links;
  return &links;
}
