#include "exec/saving.h"

#include <algorithm>

namespace weft::exec {

using ir::Node;
using ir::Ref;

void pinForBackward(const std::vector<Ref>& nodes, bool checkpointing) {
  size_t firstSaving = checkpointing ? nodes.size() : 0;
  while (firstSaving > 0 && !nodes[firstSaving - 1]->checkpoint) --firstSaving;
  for (size_t position = 0; position < nodes.size(); ++position) {
    Node& node = *nodes[position];
    if (!node.recorded) continue;
    // Recomputing must be able to start somewhere, and must not run the program's code twice.
    if (node.hook || node.detached || (checkpointing && node.checkpoint)) node.pinned = true;
    const auto savesOf = ir::rowOf(node.op).saves;
    if (!node.trainable || !savesOf || node.done || position < firstSaving) continue;
    const ir::Saves saves = savesOf(node);
    if ((saves & ir::kOutput) != 0) node.pinned = true;
    for (size_t i = 0; i < node.operandCount(); ++i) {
      if ((saves >> std::min<size_t>(i, 30) & 1) != 0) node.input(i).pinned = true;
    }
  }
}

// A value is cheap if a few pointwise steps lead to it from values that stay anyway. Until the end,
// `groupSlot` holds the number of those steps.
void unpinCheapValues(const std::vector<Ref>& nodes) {
  constexpr int64_t kSmallestArray = 1 << 17;  // smaller ones are read back from a cache
  constexpr int kMostSteps = 6;
  bool foundAny = false;
  for (const Ref& node : nodes) {
    if (node->pinned && node->transposesMatrices() && !node->done && !node->checkpoint) {
      node->pinned = false;  // products read its input in place
      node->input(0).pinned = true;
    }
    if (node->count < kSmallestArray || node->op != ir::Op::Pointwise || !node->recorded ||
        node->done || node->checkpoint)
      continue;
    int steps = 1;
    for (const Node* input : node->inputs()) {
      if (!input->pinned && input->op != ir::Op::Param)
        steps += input->groupSlot < 0 ? kMostSteps : input->groupSlot;
    }
    if (steps > kMostSteps || (node->pinned && node->held())) continue;
    node->groupSlot = static_cast<int16_t>(steps);
    node->pinned = false;
    foundAny = true;
  }
  for (size_t i = 0; foundAny && i < nodes.size(); ++i) nodes[i]->groupSlot = -1;
}

}  // namespace weft::exec
