// What a write to a parameter means for the results that were computed from it.
#include <unordered_set>

#include "graph/state.h"

namespace weft::detail {
namespace {

// Only what the pass depends on is compared, or each pass would cost as much as all parameters.
void checkLentParameters(std::span<const ir::Ref> nodes) {
  std::unordered_set<const void*> seen;
  std::vector<const ir::Node*> open;
  open.reserve(nodes.size());
  for (const ir::Ref& node : nodes) open.push_back(node.get());
  while (!open.empty()) {
    const ir::Node* user = open.back();
    open.pop_back();
    for (const ir::Node* input : user->inputs()) {
      const bool mayRunAgain = input->done && (!input->data || input->memoized);
      if (mayRunAgain && seen.insert(input).second) open.push_back(input);
      if (input->storage && memoryOf(*input) && seen.insert(input->storage.get()).second)
        input->storage->note(MemoryPiece::Access::check, nullptr, 0);
    }
  }
}

// A value that is dropped is computed again when it is next needed, in the same node, so handles
// and waiting nodes get the new one.
void dropStaleResults(const ir::Tape& tape, uint64_t since) {
  std::unordered_set<const ir::Node*> stale;
  const auto isStale = [&](const ir::Node* node) { return stale.contains(node); };
  for (const ir::Ref& node : tape.aliveNodes()) {
    const bool isWritten = node->writtenAt() > since && memoryOf(*node);
    if (!isWritten && !(node->memoized && std::ranges::any_of(node->inputs(), isStale))) continue;
    stale.insert(node.get());
    node->packed.reset();
    if (!node->memoized || node->op == ir::Op::Param) continue;
    node->asOf = 0;
    if (!isWritten) node->dropValue();
  }
}

}  // namespace

void GraphState::catchUpWithWrites(std::span<const ir::Ref> nodes) {
  if (writes->watched > 0) checkLentParameters(nodes);
  const uint64_t since = std::exchange(writeCaughtUpWith, writes->last);
  if (since != writes->last && memoPool->used() > 0) dropStaleResults(tape, since);
}

}  // namespace weft::detail
