#pragma once

#include "backend/kernels.h"
#include "backend/reference/reals.h"

namespace weft::kernel {

/// The oracle: plain loops on one thread that compute in double precision.
class ReferenceKernels : public Kernels {
 public:
  /// With float64, the arrays that the kernels declare as `float` hold doubles.
  explicit ReferenceKernels(Type real = Type::float32) : reals_(real) {}

#define X(Kernel) void run(const Kernel& kernel) override;
  WEFT_KERNELS(X)
#undef X

  int64_t packedFloats(const Pack& pack) const override { return pack.k * pack.n; }
  int64_t packedFloats(const PackWeights& pack) const override { return pack.k * pack.n; }
  WeightEncoding losslessEncoding(const float* /*weights*/, int64_t /*count*/) const override {
    return kFloat32Weights;
  }
  int64_t packedFloats(const PackFilters& /*pack*/) const override { return 0; }

 private:
  reference::Reals reals_;
};

}  // namespace weft::kernel
