#include "ir/gradient.h"

#include "ir/build.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

// Nothing else refers to the node yet, so where it writes can still be changed.
bool isFresh(const Ref& node) {
  const Tape& tape = *node->tape;
  const bool onlyTapeAndCaller = node->refs == 2;
  return tape.buildingBackward && onlyTapeAndCaller && !tape.pending.empty() &&
         tape.pending.back() == node && !node->data && !node->isAlias();
}

bool isProductOfTwoNodes(const Node& node) {
  return node.op == Op::Pointwise && node.inputs().size() == 2 &&
         node.args.as<PointwiseArgs>().fn == Fn::Multiply;
}

}  // namespace

bool Gradient::mustCompose() const { return !node.tape->buildingBackward; }

void setAdjoint(Node& node, Ref gradient) {
  if (node.op == Op::Param && node.tape->buildingBackward && gradient->type == node.type) {
    // As a pointwise node, the copy can be part of a kernel, or be skipped if more is added to it.
    if (!isFresh(gradient))
      gradient = node.type == node.tape->real ? identity(Term(gradient)).node : copy(gradient);
    gradient->bind(node.grad->storage, node.grad->data);
  }
  node.adjoint = std::move(gradient);
}

void Gradient::add(size_t i, Ref share) const { addToAdjoint(node.input(i), std::move(share)); }

void addToAdjoint(Node& target, Ref share) {
  target.reached = target.reached || target.tape->buildingBackward;
  if (target.adjoint) {
    if (share->type != target.adjoint->type) {
      share = (Term(asFloat(target.adjoint)) + asFloat(share)).node;
    } else if (isFresh(share) && rowOf(share->op).accumulates && share->type == share->tape->real) {
      share->setAddend(target.adjoint);
    } else if (isProductOfTwoNodes(*share) && isFresh(share)) {
      // One node less, with the same roundings.
      share->args = kArgsOfFunction[static_cast<int>(Fn::MultiplyAdd)];
      share->setInputs({&target.adjoint, 1});
      ++target.adjoint->readers;
    } else {
      share = (Term(target.adjoint) + share).node;
    }
  }
  setAdjoint(target, std::move(share));
}

Ref Gradient::accumulator(size_t i) const {
  Node& target = node.input(i);
  target.reached = true;
  roundAdjoint(target);
  setAdjoint(target, target.adjoint ? copy(target.adjoint) : fullLike(&target, 0));
  return target.adjoint;
}

}  // namespace weft::ir
