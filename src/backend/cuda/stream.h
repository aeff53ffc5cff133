#pragma once

#include <vector>

#include "backend/cuda/compiler.h"
#include "backend/cuda/memory.h"
#include "backend/gpu_kernels.h"
#include "core/pool.h"

namespace weft::kernel::cuda {

/// What one graph's kernels share.
class Stream {
 public:
  explicit Stream(Ptr<GpuMemory> place)
      : memory(std::move(place)),
        gpu(memory->gpu),
        compiled(gpu.architecture),
        pool_(INew<Pool>(memory)),
        blasPool_(INew<Pool>(memory)) {}

  /// Memory for the kernels that are launched before the next `endScratch()`. It is never freed
  /// before the graph ends, so a CUDA graph can keep its address.
  template <class T = float>
  T* scratch(int64_t count) {
    return lent_.emplace_back(pool_->allocate(count * sizeof(T)))->template data<T>();
  }
  /// The same for cuBLASLt. That does not grow with a batch, and so is no part of the peak.
  void* blasWorkspace(size_t bytes) {
    return bytes == 0 ? nullptr : lent_.emplace_back(blasPool_->allocate(bytes))->data();
  }
  size_t scratchMark() const { return lent_.size(); }
  void endScratch(size_t mark = 0) { lent_.resize(mark); }
  size_t takeScratchPeak() {
    endScratch();
    return pool_->takePeak();
  }

  /// Whether the tensor cores multiply that type.
  bool multiplies(Type type) const {
    return type == Type::float16 || (type == Type::bfloat16 && gpu.isAmpereOrLater);
  }

  const Ptr<GpuMemory> memory;
  Device& gpu;
  CompiledPrograms compiled;

 private:
  IPtr<Pool> pool_, blasPool_;
  std::vector<MemoryPiece::PtrType> lent_;
};

#define X(Kernel) void run(Stream& stream, const Kernel& kernel);
WEFT_KERNELS(X)
X(FusedRegion)
X(Siblings<Gemm>)
X(Siblings<Scatter>)
#undef X

int64_t packedFloats(const Stream& stream, const Pack& pack);
int64_t packedFloats(const Stream& stream, const PackWeights& pack);

/// Sorts `count` pairs by the lowest `bits` of their keys, and keeps equal ones in order. The two
/// pointers may change to scratch memory.
void sortPairs(Stream& stream, uint64_t*& keys, uint32_t*& values, int64_t count, int bits);

}  // namespace weft::kernel::cuda
