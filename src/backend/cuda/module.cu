// The module's entry, and the back end that it gives a graph.
#include "backend/cuda/stream.h"
#include "backend/gpu.h"

namespace weft::kernel::cuda {

Stream::Stream(Ptr<GpuMemory> place) : memory(std::move(place)), pool_(INew<Pool>(memory)) {
  const int number = static_cast<int>(memory->device.no);
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, number));
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, number));
  if (10 * major + minor < 75)
    throwError("its compute capability is {}.{}, and 7.5 is needed", major, minor);
  isAmpereOrLater = major >= 8;
  check(cublasLtCreate(&blas));
}

Stream::~Stream() { cublasLtDestroy(blas); }

namespace {

class CudaKernels final : public Kernels {
 public:
  explicit CudaKernels(Ptr<GpuMemory> memory) : stream_(std::move(memory)) {}

#define X(Kernel)                           \
  void run(const Kernel& kernel) override { \
    stream_.memory->makeCurrent();          \
    stream_.endScratch();                   \
    cuda::run(stream_, kernel);             \
  }
  WEFT_KERNELS(X)
#undef X

  int64_t packedFloats(const Pack& pack) const override {
    return cuda::packedFloats(stream_, pack);
  }
  int64_t packedFloats(const PackWeights& pack) const override { return cuda::packedFloats(pack); }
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
