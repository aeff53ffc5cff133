#pragma once

#include "backend/cpu/partition.h"
#include "backend/fused_region.h"

namespace weft::kernel {

/// Some units of a FusedRegion. Gives each step's kernel for those units alone.
class Strip {
 public:
  /// `scratch` has room for the temporaries of `capacity` units.
  Strip(const FusedRegion& region, Range units, uint8_t* scratch, int64_t capacity)
      : region_(region), units_(units), scratch_(scratch), capacity_(capacity) {}

  /// The strip's share of `total` things, and how many come before it.
  int64_t share(int64_t total) const { return total / region_.units * units_.size(); }
  int64_t before(int64_t total) const { return total / region_.units * units_.begin; }

  /// A Map is valid until the thread's next call.
  Map restricted(Map map) const;
  Reduce restricted(Reduce reduce) const;
  Copy restricted(Copy copy) const;
  Gather restricted(Gather gather) const;
  Gemm restricted(Gemm gemm) const;
  Softmax restricted(Softmax softmax) const;
  SoftmaxGrad restricted(SoftmaxGrad grad) const;
  CrossEntropy restricted(CrossEntropy loss) const;
  CrossEntropyGrad restricted(CrossEntropyGrad grad) const;
  Norm restricted(Norm norm) const;
  NormGrad restricted(NormGrad grad) const;

 private:
  /// Moves the start of an array of `total` elements to the strip's part of it.
  template <class T>
  void move(T*& array, int64_t total, Type type = Type::float32) const;

  const FusedRegion& region_;
  Range units_;
  uint8_t* scratch_;
  int64_t capacity_;
};

}  // namespace weft::kernel
