#pragma once

#include <variant>

#include "backend/kernels.h"

namespace weft::kernel {

using Step = std::variant<Map, Reduce, Copy, Gather, Gemm, Softmax, SoftmaxGrad, CrossEntropy,
                          CrossEntropyGrad, Norm, NormGrad>;

/// Kernels that all split along their outermost axis into the same number of independent `units`.
/// A strip of a few units can then go through all of them while it is in the cache.
///
/// A Gemm splits by its batch or, if that is 1, by its rows, and then has `packedB`. A Gather or a
/// Reduce splits by `outer` or, if that is 1, by its middle axis; such a Reduce is complete only at
/// the end, and no step may read its result. A Copy splits by its first axis, which is the
/// outermost of both its arrays.
///
/// A GPU keeps a row in its registers instead. Its steps all have `units` elements, and are Maps,
/// norms, Gathers of whole rows and sums over all rows. All but the Maps have rows of one width.
struct FusedRegion {
  bool isTemporary(const void* array) const {
    return reinterpret_cast<uintptr_t>(array) - reinterpret_cast<uintptr_t>(temporaries.data()) <
           temporaries.size();
  }

  int64_t units;
  std::span<const Step> steps;
  /// An array that starts in this range stands for one that only the steps see, and has no memory.
  /// Its offset is where one unit's part of it would lie among one unit's part of the others.
  std::span<const uint8_t> temporaries;
};

/// The rows that a GPU's fused region can have. Narrower ones would leave most of a warp idle.
inline constexpr int64_t kNarrowestRegionRow = 32, kWidestRegionRow = 4096;

class RegionRunner {
 public:
  virtual ~RegionRunner() = default;
  /// Whether that many units are enough for all of a CPU's threads. `productRows` is the fewest
  /// rows of a Gemm that splits by its rows, or INT64_MAX.
  virtual bool suits(int64_t /*units*/, int64_t /*productRows*/) const { return true; }
  /// Gives each element the very bits that running the steps one by one would.
  virtual void run(const FusedRegion& region) = 0;
};

}  // namespace weft::kernel
