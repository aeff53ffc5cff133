#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::optim {

/// For float16 products, in which small gradients would vanish: multiply the loss by `factor`, give
/// `Optimizer::update` its inverse, and tell `observe` whether the norm that it returned is finite.
struct LossScale {
  /// False if an overflow found the factor at its least already.
  bool observe(bool isFinite) {
    const float before = factor;
    sinceChange = isFinite ? sinceChange + 1 : 0;
    if (!isFinite) factor = std::max(factor / step, std::min(least, factor));
    if (isFinite && sinceChange >= growEvery) {
      factor = std::min(factor * step, std::max(kMost, factor));
      sinceChange = 0;
    }
    return isFinite || factor < before;
  }

  static constexpr float kMost = 0x1p24f;

  float factor = 256;
  /// It is multiplied by `step` after this many updates without an overflow, and divided at one.
  uint64_t growEvery = 2000;
  float step = 2;
  float least = 0x1p-8f;
  /// With `factor`, what a checkpoint must keep.
  uint64_t sinceChange = 0;
};

}  // namespace weft::optim
