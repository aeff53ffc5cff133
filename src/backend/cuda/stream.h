#pragma once

#include <cublasLt.h>

#include <vector>

#include "backend/cuda/memory.h"
#include "backend/kernels.h"
#include "core/pool.h"

namespace weft::kernel::cuda {

/// What one graph's kernels share.
class Stream {
 public:
  explicit Stream(Ptr<GpuMemory> place);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Memory for the kernels that are launched before the next `endScratch()`.
  template <class T = float>
  T* scratch(int64_t count) {
    return lent_.emplace_back(pool_->allocate(count * sizeof(T)))->template data<T>();
  }
  size_t scratchMark() const { return lent_.size(); }
  void endScratch(size_t mark = 0) { lent_.resize(mark); }

  const Ptr<GpuMemory> memory;
  /// Whether the compute capability is at least 8.0, which brought bfloat16 and TF32.
  bool isAmpereOrLater = false;
  cublasLtHandle_t blas = nullptr;

 private:
  IPtr<Pool> pool_;
  std::vector<MemoryPiece::PtrType> lent_;
};

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throwError("cuBLASLt: {}", cublasLtGetStatusString(status));
}

#define X(Kernel) void run(Stream& stream, const Kernel& kernel);
WEFT_KERNELS(X)
#undef X

int64_t packedFloats(const Stream& stream, const Pack& pack);
int64_t packedFloats(const PackWeights& pack);

/// Sorts `count` pairs by the lowest `bits` of their keys, and keeps equal ones in order. The two
/// pointers may change to scratch memory.
void sortPairs(Stream& stream, uint64_t*& keys, uint32_t*& values, int64_t count, int bits);

}  // namespace weft::kernel::cuda
