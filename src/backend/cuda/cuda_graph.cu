#include "backend/cuda/cuda_graph.h"

namespace weft::kernel::cuda {
namespace {

class CudaGraph final : public DeviceGraph {
 public:
  CudaGraph(Ptr<GpuMemory> memory, cudaGraphExec_t graph, InterpretedForms interpreted)
      : memory_(std::move(memory)), graph_(graph), interpreted_(std::move(interpreted)) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() override {
    const PassingVisit visit(memory_->gpu.number);
    cudaGraphExecDestroy(graph_);
  }

  void replay() override {
    memory_->makeCurrent();
    check(cudaGraphLaunch(graph_, currentStream));
    interpreted_.noteReplay();
  }
  bool isOutdated() const override { return interpreted_.areCompiled(); }

 private:
  Ptr<GpuMemory> memory_;
  cudaGraphExec_t graph_;
  InterpretedForms interpreted_;
};

/// A stream that is being captured. A graph's own would not do: as it is a blocking one, any
/// thread's use of the default stream would break the capture.
class CapturedStream {
 public:
  CapturedStream() {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    // Relaxed, since scratch memory may have to grow meanwhile.
    isCapturing_ = cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed) == cudaSuccess;
    if (isCapturing_) return;
    cudaStreamDestroy(stream);
    throwError("CUDA cannot capture a stream");
  }
  CapturedStream(const CapturedStream&) = delete;
  CapturedStream& operator=(const CapturedStream&) = delete;
  ~CapturedStream() {
    if (isCapturing_) cudaStreamEndCapture(stream, &graph_);
    if (graph_) cudaGraphDestroy(graph_);
    cudaStreamDestroy(stream);
  }

  cudaGraphExec_t finish() {
    isCapturing_ = false;
    check(cudaStreamEndCapture(stream, &graph_));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph_, 0));
    return executable;
  }

  cudaStream_t stream = nullptr;

 private:
  bool isCapturing_ = false;
  cudaGraph_t graph_ = nullptr;
};

}  // namespace

std::unique_ptr<DeviceGraph> record(Stream& stream, const std::function<void()>& launch) {
  const Ptr<GpuMemory>& memory = stream.memory;
  memory->makeCurrent();
  try {
    CapturedStream captured;
    InterpretedForms interpreted =
        stream.compiled.watch([&] { memory->divert(captured.stream, launch); });
    return std::make_unique<CudaGraph>(memory, captured.finish(), std::move(interpreted));
  } catch (const Error&) {
    cudaGetLastError();
    return nullptr;  // nothing has run, and launching one by one will meet any real fault again
  }
}

}  // namespace weft::kernel::cuda
