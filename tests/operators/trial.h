// Runs one row of the case table on given extents, data and settings.
#pragma once

#include <optional>
#include <vector>

#include "operators/case_table.h"
#include "support/graphs.h"
#include "weft/gradients.h"

namespace weft::test {

/// What B, R, C and K stand for.
struct Extents {
  int b, r, c, k;
};

/// How the operands are tied into the graph.
struct Wiring {
  Type type = Type::float32;
  /// Operands that are described alike are one node.
  bool aliased = false;
  /// Each operand is an inner node with two more users, which add `kSharedGradient` in all.
  bool shared = false;
  /// All operands but this one are fixed.
  std::optional<size_t> onlyTrainable;
};
constexpr float kSharedGradient = 0.75f;

struct Outcome {
  Floats value;
  /// Per operand; empty for masks, indices and aliases.
  std::vector<Floats> gradients;
};

/// The root is the case's result times fixed random weights.
class Trial {
 public:
  Trial(const Case& row, Extents extents, const Settings& settings, const Wiring& wiring = {});

  /// Rounds the operands to `type`, as a trial of that type would hold them.
  void roundOperands(Type type);
  /// With `reset` false, adds to the gradients of the run before.
  Outcome run(bool reset = true);
  GradientCheckResult check();
  /// The sum of the root with `step` added to one element of an operand. Call `run` first.
  double lossAt(size_t operand, size_t position, float step);

 private:
  int extentOf(char axis) const;
  Expr makeOperand(size_t i);
  Expr build(Operands& leaves);

  Case case_;
  Extents extents_;
  Wiring wiring_;
  Graph graph_;
  uint64_t randomState_;
  std::vector<Shape> shapes_;
  std::vector<Floats> data_;
  Floats weights_;
};

}  // namespace weft::test
