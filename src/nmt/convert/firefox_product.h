#pragma once

#include <cstdint>
#include <vector>

#include "weft/graph.h"

namespace weft::nmt {

/// How the products with a model's matrices are computed.
enum class FirefoxArithmetic {
  float32,
  /// In 8 bits, as Firefox does on a processor with VNNI.
  exact,
  /// As it does on other x86 processors, where the sum of each two neighbouring terms is clipped to
  /// 16 bits.
  saturating,
};

/// The product with one matrix as Firefox's engine computes it, from activations that are rounded
/// to a fixed grid. weft's own 8-bit products choose a grid for each row, and so lose less.
class FirefoxProduct {
 public:
  /// `matrix` is `{inputs, outputs}`, or if it `isTable` the other way round. The activations are
  /// multiplied by `multiplier` before they are rounded.
  FirefoxProduct(ExpressionGraph& graph, io::Item matrix, bool isTable,
                 FirefoxArithmetic arithmetic, float multiplier);

  Expr operator()(const Expr& x);

  /// The multiplier that suits the activations that it has seen in float32.
  float calibratedMultiplier() const;

 private:
  /// Two neighbouring weights of one output whose terms may overflow 16 bits.
  struct HeavyPair {
    int output, input;
    int8_t first, second;
  };

  void roundActivations(const Expr& result, const Expr& x) const;
  void findClippedAmounts(const Expr& result, const Expr& rounded) const;

  FirefoxArithmetic arithmetic_;
  /// The matrix, or in 8 bits its integers as `{outputs, inputs}`.
  Expr weights_;
  bool isTransposed_;
  float activationMultiplier_, weightMultiplier_ = 1;
  std::vector<HeavyPair> heavyPairs_;
  /// The largest activation of each product so far.
  std::vector<double> maxima_;
};

}  // namespace weft::nmt
