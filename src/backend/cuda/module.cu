// The module's entry, and the back end that it gives a graph.
#include "backend/cuda/cuda_graph.h"
#include "backend/gpu.h"

namespace weft::kernel::cuda {
namespace {

class CudaKernels final : public GpuKernels {
 public:
  explicit CudaKernels(Ptr<GpuMemory> memory) : stream_(std::move(memory)) {}

#define X(Kernel)                           \
  void run(const Kernel& kernel) override { \
    stream_.memory->makeCurrent();          \
    stream_.endScratch();                   \
    cuda::run(stream_, kernel);             \
  }
  WEFT_KERNELS(X)
  X(FusedRegion)
  X(Siblings<Gemm>)
  X(Siblings<Scatter>)
#undef X

  std::unique_ptr<DeviceGraph> record(const std::function<void()>& launch) override {
    return cuda::record(stream_, launch);
  }
  size_t takeScratchPeak() override { return stream_.takeScratchPeak(); }

  int64_t packedFloats(const Pack& pack) const override {
    return cuda::packedFloats(stream_, pack);
  }
  int64_t packedFloats(const PackWeights& pack) const override {
    return cuda::packedFloats(stream_, pack);
  }
  int64_t packedFloats(const PackFilters& /*pack*/) const override { return 0; }
  WeightEncoding losslessEncoding(const float* /*weights*/, int64_t /*count*/) const override {
    return kFloat32Weights;
  }

 private:
  Stream stream_;
};

class CudaModule final : public GpuModule {
 public:
  size_t count() override {
    int found = 0;
    const cudaError_t status = cudaGetDeviceCount(&found);
    if (status == cudaErrorInsufficientDriver)
      throwError("there is no NVIDIA driver, or none for CUDA {}", CUDART_VERSION / 1000);
    check(status);
    return found;
  }

  Gpu open(size_t number) override {
    const auto memory = New<GpuMemory>(number);
    return {memory, std::make_unique<CudaKernels>(memory)};
  }
};

}  // namespace
}  // namespace weft::kernel::cuda

weft::kernel::GpuModule* weftGpuModule() {
  static weft::kernel::cuda::CudaModule module;
  return &module;
}
