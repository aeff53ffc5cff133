#pragma once

#include "ir/build.h"
#include "ir/node.h"

namespace weft::ir {

/// What a gradient rule sees of its node, and where it puts each input's share. The nodes that a
/// gradient must reach are those `marked`.
class Gradient {
 public:
  Gradient(Node& differentiated, Ref incoming) : node(differentiated), dy(std::move(incoming)) {}

  Ref y() const { return &node; }
  Ref x(size_t i) const { return &node.input(i); }
  bool wants(size_t i) const { return node.input(i).marked; }
  /// Whether the nodes being built may be differentiated in turn, which rules out fused kernels.
  bool mustCompose() const;

  /// Adds `share` to the gradient of input `i`, as `addToAdjoint` does.
  void add(size_t i, Ref share) const;
  /// Input `i`'s gradient so far, in memory that a Host node may add to.
  Ref accumulator(size_t i) const;

  Node& node;
  const Ref dy;
};

/// Adds `share`, which has the node's shape, to its gradient so far. It has the node's type, or
/// that in which the graph computes, and the sum then stays in that until `roundAdjoint`.
void addToAdjoint(Node& target, Ref share);

/// Builds the shares of the node's gradient that were put off.
void finishDeferredProducts(Node& node);

/// Sets `isTile` if `gradient`, which is complete, is such a chain of Pads.
void markTiles(Node& gradient);

/// Makes `gradient` the node's gradient so far. In `backward()`, a parameter's is computed straight
/// into its buffer.
void setAdjoint(Node& node, Ref gradient);

/// Gives the node's gradient so far, if it has one, the node's type.
inline void roundAdjoint(Node& node) {
  if (node.adjoint && node.adjoint->type != node.type)
    setAdjoint(node, cast(node.adjoint, node.type));
}

}  // namespace weft::ir
