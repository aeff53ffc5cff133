#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft {

/// The gradients of the sum of `y` with respect to each of `inputs`, as nodes that can be built
/// upon and differentiated again. An input that `y` does not depend on gets zeros. The results
/// never count as roots, and `y` counts as one only if there is no other.
std::vector<Expr> grad(Expr y, const std::vector<Expr>& inputs);
/// The same with a weight for each element of `y`: the vector-Jacobian product.
std::vector<Expr> vjp(Expr y, const std::vector<Expr>& inputs, Expr cotangent);
/// The Jacobian-vector product, with the shape of `y`: how fast `y` changes as each input moves
/// along its tangent, which has that input's shape. It costs about two backward passes.
Expr jvp(Expr y, const std::vector<Expr>& inputs, const std::vector<Expr>& tangents);
/// For each input, the derivative of every element of `y` by every element of the input, with the
/// axes of `y` before the input's. It builds a pass for each element of `y` or of the inputs,
/// whichever are fewer, and refuses more than 65,536 passes.
std::vector<Expr> jacobian(Expr y, const std::vector<Expr>& inputs);

/// What is left unset follows the graph's default type: the first figure is for float32, and the
/// second for float64.
struct GradientCheckOptions {
  /// The step of the finite differences, relative to values above 1: 1e-2 or 1e-6.
  std::optional<double> step;
  /// An element passes if `|analytic - numeric| <= atol + rtol * |numeric|`, plus what rounding
  /// the root's values can explain. `rtol` is 1e-2 or 1e-6, and `atol` 1e-3 or 1e-7.
  std::optional<double> rtol;
  std::optional<double> atol;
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

/// Compares `backward()` with finite differences, for every trainable parameter of type float32 or,
/// after `setDefaultElementType(Type::float64)`, which makes the check strict, of that type.
/// `build` makes the model on `graph` and returns its root; it is called after each `clear()`, with
/// the same random numbers each time. The trainable parameters keep their values.
GradientCheckResult checkGradients(const Ptr<ExpressionGraph>& graph,
                                   const std::function<Expr()>& build,
                                   const GradientCheckOptions& options = {});

/// Given the gradient of an operator's result, builds the gradient of each input, or null for none.
using GradientRule = std::function<std::vector<Expr>(Expr dy)>;

/// The value of `y`, whose gradient reaches `inputs` through `rule` and not through the steps that
/// made `y`. It is an Error if `y` depends on anything trainable but the inputs. The rule may build
/// nodes, but not run them, create parameters or call `grad`.
Expr customGradient(Expr y, const std::vector<Expr>& inputs, GradientRule rule);

}  // namespace weft
