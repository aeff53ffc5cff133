#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft {

/// The gradients of the sum of `y` with respect to each of `inputs`, as nodes that can be built
/// upon and differentiated again. An input that `y` does not depend on gets zeros. The results
/// never count as roots, and `y` counts as one only if there is no other.
std::vector<Expr> grad(Expr y, const std::vector<Expr>& inputs);

struct GradientCheckOptions {
  /// The step of the finite differences, relative to values above 1.
  float step = 1e-2f;
  /// An element passes if `|analytic - numeric| <= atol + rtol * |numeric|`, plus what rounding
  /// the root's values to float32 can explain.
  float rtol = 1e-2f;
  float atol = 1e-3f;
  /// Of a larger parameter, this many evenly spread elements are checked.
  size_t maxElements = 64;
};

struct GradientCheckResult {
  bool passed = true;
  /// How many elements were compared.
  size_t checked = 0;
  /// The element that is furthest from its tolerance.
  std::string parameter;
  size_t position = 0;
  double analytic = 0;
  double numeric = 0;

  explicit operator bool() const { return passed; }
  std::string toString() const;
};

/// Compares `backward()` with finite differences, for every trainable float32 parameter. `build`
/// makes the model on `graph` and returns its root; it is called after each `clear()`, with the
/// same random numbers each time. The parameters keep their values.
GradientCheckResult checkGradients(const Ptr<ExpressionGraph>& graph,
                                   const std::function<Expr()>& build,
                                   const GradientCheckOptions& options = {});

}  // namespace weft
