#include "exec/planning/saving.h"

#include <algorithm>
#include <utility>

namespace weft::exec {

using ir::Node;
using ir::Ref;

namespace {

constexpr int kMostSteps = 6;

/// What computing the node again costs, in pointwise steps.
int stepsOf(const Node& node) {
  switch (node.op) {
    case ir::Op::Pointwise:
      return 1;
    case ir::Op::Gather:  // a mask that was spread over many rows
      return node.input(0).count < node.count ? 1 : kMostSteps + 1;
    case ir::Op::Cast:
      // A product reads it, and a GPU's products are no steps of a fused region.
      if (node.narrows() && node.tape->hasGpuKernels) return kMostSteps + 1;
      if (node.widens() || node.narrows()) return 1;
      return node.input(0).op == ir::Op::Param && !node.trainable ? 1 : kMostSteps + 1;
    case ir::Op::Norm:
      return 3;
    default:
      return kMostSteps + 1;
  }
}

// Recomputing must be able to start somewhere, and must not run the program's code twice.
bool isStartingPoint(const Node& node) {
  return node.hook || node.detached || (node.op == ir::Op::Detach && node.exposed);
}

void pinSaves(Node& node) {
  const auto savesOf = ir::rowOf(node.op).saves;
  if (!savesOf || node.detached) return;
  const ir::Saves saves = savesOf(node);
  if ((saves & ir::kOutput) != 0) node.pinned = true;
  if ((saves & ir::kFurtherOutputs) != 0) {
    for (Node* output = node.nextOutput; output; output = output->nextOutput) output->pinned = true;
  }
  for (size_t i = 0; i < node.operandCount(); ++i) {
    if ((saves >> std::min<size_t>(i, 29) & 1) != 0) node.input(i).pinned = true;
  }
}

/// Pins the 16-bit values from which a cheap one is to be computed again. It goes at most
/// kMostSteps deep.
void pinNarrowSources(Node& node, Notes& notes) {
  for (Node* input : node.inputs()) {
    if (input->pinned || input->op == ir::Op::Param) continue;
    if (node.widens()) {
      input->pinned = true;
    } else if (notes[*input].recomputeSteps >= 0) {
      pinNarrowSources(*input, notes);
    }
  }
}

}  // namespace

void pinForBackward(const std::vector<Ref>& nodes, bool checkpointing) {
  size_t firstSaving = checkpointing ? nodes.size() : 0;
  while (firstSaving > 0 && !nodes[firstSaving - 1]->checkpoint) --firstSaving;
  for (size_t position = 0; position < nodes.size(); ++position) {
    Node& node = *nodes[position];
    if (!node.recorded) continue;
    if (isStartingPoint(node) || node.done || (checkpointing && node.checkpoint))
      node.pinned = true;
    if (node.trainable && !node.done && position >= firstSaving) pinSaves(node);
  }
}

void unpinAfterBackward(const std::vector<Ref>& history, const std::vector<Node*>& unreached) {
  for (const Ref& node : history) node->pinned = isStartingPoint(*node);
  for (Node* node : unreached) {
    pinSaves(*node);
    node->pinned = node->pinned || node->checkpoint;
  }
  for (const Ref& node : history) node->dropValueIfUnneeded();
}

// A value is cheap if a few short steps lead to it from values that are small or stay anyway,
// or from one in 16 bits, which is then saved in its place.
void unpinCheapValues(const std::vector<Ref>& nodes, Notes& notes) {
  constexpr int64_t kSmallestArray = 1 << 17;  // smaller ones are read back from a cache
  for (const Ref& node : nodes) {
    if (node->pinned && node->transposesMatrices() && !node->done && !node->checkpoint) {
      node->pinned = false;  // products read its input in place
      node->input(0).pinned = true;
    }
    if (node->count < kSmallestArray || !node->recorded || node->done || node->checkpoint) continue;
    int steps = stepsOf(*node);
    const auto isSmall = [&](const Node* input) { return input->count <= node->count / 64; };
    for (const Node* input : node->inputs()) {
      if (!input->pinned && input->op != ir::Op::Param && !isSmall(input) && !node->widens())
        steps += notes[*input].recomputeSteps < 0 ? kMostSteps : notes[*input].recomputeSteps;
    }
    if (steps > kMostSteps || (node->pinned && node->held())) continue;
    for (Node* input : node->inputs()) input->pinned = input->pinned || isSmall(input);
    notes[*node].recomputeSteps = static_cast<int8_t>(steps);
    if (std::exchange(node->pinned, false)) pinNarrowSources(*node, notes);
  }
}

}  // namespace weft::exec
