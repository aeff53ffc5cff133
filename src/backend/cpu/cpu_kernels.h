#pragma once

#include "backend/cpu/routines.h"
#include "backend/fused_region.h"
#include "backend/reference/reference_kernels.h"
#include "core/thread_pool.h"

namespace weft::kernel {

/// Columns are summed this many rows at a time, in a fused region or not. Two GEMM tiles, so that a
/// fused region's strips can be a multiple of both.
inline constexpr int64_t kRowsPerPartialSum = 2 * kTileRows;

/// The tuned back end: cuts each kernel into tasks for the pool, and those into calls of one
/// instruction set's routines. No result depends on the number of threads. Scans, most casts and
/// exact comparisons are the reference's.
class CpuKernels final : public ReferenceKernels, public RegionRunner {
 public:
  CpuKernels(const Routines& routines, ThreadPool& pool) : simd_(routines), pool_(pool) {}

  using ReferenceKernels::run;
  void run(const Map& map) override;
  void run(const Reduce& reduce) override;
  void run(const Copy& copy) override;
  void run(const Cast& cast) override;
  void run(const Gather& gather) override;
  void run(const Scatter& scatter) override;
  void run(const TopK& topk) override;
  void run(const Random& random) override;
  void run(const Gemm& gemm) override;
  void run(const Pack& pack) override;
  void run(const PackWeights& pack) override;
  void run(const UnpackColumns& unpack) override;
  void run(const TopKLogSoftmax& kernel) override;
  void run(const Softmax& softmax) override;
  void run(const SoftmaxGrad& grad) override;
  void run(const CrossEntropy& loss) override;
  void run(const CrossEntropyGrad& grad) override;
  void run(const Norm& norm) override;
  void run(const NormGrad& grad) override;
  void run(const Attention& attention) override;
  void run(const AttentionGrad& grad) override;
  void run(const Convolution& convolution) override;
  void run(const PackFilters& pack) override;
  void run(const InputGrad& grad) override;
  void run(const FilterGrad& grad) override;
  void run(const MaxPool& pool) override;
  void run(const MaxPoolGrad& grad) override;

  int64_t packedFloats(const Pack& pack) const override;
  int64_t packedFloats(const PackWeights& pack) const override;
  WeightEncoding losslessEncoding(const float* weights, int64_t count) const override;
  int64_t packedFloats(const PackFilters& pack) const override;

  RegionRunner* regionRunner() override { return this; }
  bool suits(int64_t units, int64_t productRows) const override;
  void run(const FusedRegion& region) override;

 private:
  /// The first stage of a reduction: one result per chunk of the middle axis.
  void foldChunks(Reduce reduce, float* partials);
  void multiplyWeights(const Gemm& gemm);

  const Routines& simd_;
  ThreadPool& pool_;
};

inline Matrix transposed(const Matrix& matrix) {
  return {matrix.data, matrix.columnStride, matrix.rowStride, matrix.batchStride, matrix.type};
}

inline const Conversions& conversionsOf(const Routines& simd, Type narrowType) {
  return narrowType == Type::float16 ? simd.float16 : simd.bfloat16;
}

/// The filters' gradient is summed over about this many windows at a time: one block along k.
inline constexpr int64_t kWindowsPerFilterSum = 256;

/// Into how many strips a convolution cuts its `rows` of windows.
int64_t stripsFor(int64_t rows, int64_t floatsPerRow, int64_t filterFloats, const ThreadPool& pool);

/// One product of a Gemm's batch, the first, on the calling thread.
void multiplyHere(const Routines& simd, const Gemm& gemm);

}  // namespace weft::kernel
