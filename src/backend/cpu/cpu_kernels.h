#pragma once

#include "backend/cpu/routines.h"
#include "backend/reference/reference_kernels.h"
#include "core/thread_pool.h"

namespace weft::kernel {

/// The tuned back end: cuts each kernel into tasks for the pool, and those into calls of one
/// instruction set's routines. No result depends on the number of threads. Scans, casts and exact
/// comparisons are the reference's.
class CpuKernels final : public ReferenceKernels {
 public:
  CpuKernels(const Routines& routines, ThreadPool& pool) : simd_(routines), pool_(pool) {}

  using ReferenceKernels::run;
  void run(const Map& map) override;
  void run(const Reduce& reduce) override;
  void run(const Copy& copy) override;
  void run(const Gather& gather) override;
  void run(const Scatter& scatter) override;
  void run(const TopK& topk) override;
  void run(const Random& random) override;
  void run(const Gemm& gemm) override;
  void run(const Pack& pack) override;
  void run(const Softmax& softmax) override;
  void run(const SoftmaxGrad& grad) override;
  void run(const CrossEntropy& loss) override;
  void run(const CrossEntropyGrad& grad) override;
  void run(const Norm& norm) override;
  void run(const NormGrad& grad) override;
  void run(const Attention& attention) override;
  void run(const AttentionGrad& grad) override;

  int64_t packedFloats(int64_t k, int64_t n) const override;

 private:
  const Routines& simd_;
  ThreadPool& pool_;
};

/// One product of a Gemm's batch, the first, on the calling thread.
void multiplyHere(const Routines& simd, const Gemm& gemm);

}  // namespace weft::kernel
