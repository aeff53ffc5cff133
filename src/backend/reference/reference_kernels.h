#pragma once

#include "backend/kernels.h"

namespace weft::kernel {

/// The oracle: plain loops on one thread that compute in double precision.
class ReferenceKernels : public Kernels {
 public:
  void run(const Map& map) override;
  void run(const Reduce& reduce) override;
  void run(const Scan& scan) override;
  void run(const Copy& copy) override;
  void run(const Cast& cast) override;
  void run(const Compare& compare) override;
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

  int64_t packedFloats(const Pack& pack) const override { return pack.k * pack.n; }
};

}  // namespace weft::kernel
