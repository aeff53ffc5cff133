// The order in which a pass computes its nodes, and those whose values are gone.
#include "core/write_clock.h"
#include "exec/lowering/lower.h"
#include "exec/planning/planner.h"
#include "exec/planning/saving.h"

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

void Planner::scheduleForward(std::vector<ir::Ref>& nodes, const Saving& saving) {
  if (saving.isDifferentiated) {
    pinForBackward(nodes, saving.onlyCheckpoints);
    if (saving.recomputesCheapValues) unpinCheapValues(nodes, notes_);
  }
  schedule(nodes);
}

void Planner::scheduleBackward(std::vector<ir::Ref>& nodes, const std::vector<ir::Ref>& history,
                               const std::vector<Node*>& unreached) {
  schedule(nodes);
  unpinAfterBackward(history, unreached);
}

inline void Planner::takeTurn(ir::Ref node) {
  if (node->op == ir::Op::Gemm) announce(notes_, *node);
  if (node->op == ir::Op::Transpose && node->transposesMatrices()) notes_.offerFolding(*node);
  if (isBarrier(*node)) notes_.endFolding();
  order_.push_back({std::move(node), true});
}

void Planner::schedule(std::vector<ir::Ref>& nodes) {
  struct Taken {
    std::vector<ir::Ref>& nodes;
    ~Taken() { nodes.clear(); }  // also after a throw, which would leave nulls among them
  } const taken{nodes};
  for (ir::Ref& node : nodes) {
    if (node->done || notes_.isRecomputed(*node)) {
      order_.push_back({std::move(node), false});
      continue;
    }
    requireUnchangedInputs(*node);
    for (size_t i = 0; i < node->inputs().size(); ++i) {
      if (lacksInput(*node, i)) scheduleAgain(node->input(i));
    }
    takeTurn(std::move(node));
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
      takeTurn(node);
      stack_.pop_back();
      continue;
    }
    Node& input = node->input(nextInput++);
    ++input.readers;
    if (lacksInput(*node, nextInput - 1)) visit(input);
  }
}

}  // namespace weft::exec
