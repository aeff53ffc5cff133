// Builds gradients as ordinary nodes, by walking the tape backwards through each primitive's rule.
#pragma once

#include <functional>
#include <span>

#include "exec/planning/planner.h"

namespace weft::exec {

/// The one trainable node that nothing uses, or null: of this stretch of the tape, or failing that
/// of the earlier ones. Several are an Error.
ir::Node* findRoot(const ir::Tape& tape);

struct BackwardOptions {
  /// Whether parameters' gradients start from what their buffer holds.
  bool accumulate;
  float clipValue;
  bool fuses;
  /// Is told of each parameter in the history, once all steps that write its gradient are built.
  std::function<void(ir::Node&)> afterParameter;
};

/// Appends the nodes that compute the gradients of the parameters and of the held nodes. Each
/// parameter that they write is left with an `adjoint`. Returns the trainable nodes that get none.
std::vector<ir::Node*> buildBackward(ir::Tape& tape, ir::Node& root, const BackwardOptions& options,
                                     Observer& observer);

/// A node, and the gradient that arrives at it from outside.
struct Seed {
  ir::Ref node, gradient;
};

/// Appends differentiable nodes for the gradients that the seeds give to the inputs.
std::vector<ir::Ref> buildGradients(std::span<const Seed> seeds, std::span<const ir::Ref> inputs);

}  // namespace weft::exec
