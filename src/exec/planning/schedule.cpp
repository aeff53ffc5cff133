// The order in which a pass computes its nodes, and those whose values are gone.
#include "core/write_clock.h"
#include "exec/lowering/lower.h"
#include "exec/planning/planner.h"

namespace weft::exec {
namespace {

using ir::Node;

/// Whether that input has to be computed again before `node` can be.
inline bool lacksInput(const Node& node, size_t i) {
  const Node& input = node.input(i);
  if (!input.done) return false;
  if (input.capture != 0 && node.capture == 0) requireResult(input);
  // Only the kernel itself can give a further output.
  if (node.op == ir::Op::Output) return !node.data;
  return !input.data && needsValue(node, i);
}

[[noreturn]] void refuseWritten(Node& input) {
  throwError(
      "{} has been written to since the forward pass, but its earlier value is needed for a "
      "gradient or to compute a node again; differentiate before the write, or cut the earlier "
      "steps off with stopGradient",
      describe(viewedBy(input)));
}

// A gradient, and a value that is computed again, need the inputs as they were.
inline void requireUnchangedInputs(const Node& node) {
  if (node.asOf == 0 || node.asOf == lastWriteTime()) return;
  for (Node* input : node.inputs()) {
    if (input->writtenAt() > node.asOf) refuseWritten(*input);
  }
}

}  // namespace

void Planner::schedule(std::vector<ir::Ref>& nodes) {
  struct Taken {
    std::vector<ir::Ref>& nodes;
    ~Taken() { nodes.clear(); }  // also after a throw, which would leave nulls among them
  } const taken{nodes};
  for (ir::Ref& node : nodes) {
    const bool computes = !node->done && !notes_.isRecomputed(*node);
    if (computes) {
      requireUnchangedInputs(*node);
      for (size_t i = 0; i < node->inputs().size(); ++i) {
        if (lacksInput(*node, i)) scheduleAgain(node->input(i));
      }
      if (node->op == ir::Op::Gemm) announce(notes_, *node);
    }
    order_.push_back({std::move(node), computes});
  }
}

// A depth-first walk with its own stack, as the chain back to a stored value may be very long.
void Planner::scheduleAgain(Node& gone) {
  const auto visit = [&](Node& node) {
    if (node.detached) throwError("the value of {} is gone, and so are its inputs", describe(node));
    requireUnchangedInputs(node);
    node.done = false;
    notes_[node].isRecomputed = true;
    stack_.emplace_back(&node, 0);
  };
  visit(gone);
  while (!stack_.empty()) {
    auto& [node, nextInput] = stack_.back();
    if (nextInput == node->inputs().size()) {
      if (node->op == ir::Op::Gemm) announce(notes_, *node);
      order_.push_back({node, true});
      stack_.pop_back();
      continue;
    }
    Node& input = node->input(nextInput++);
    ++input.readers;
    if (lacksInput(*node, nextInput - 1)) visit(input);
  }
}

}  // namespace weft::exec
