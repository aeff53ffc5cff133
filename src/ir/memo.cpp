#include "ir/memo.h"

#include <utility>

namespace weft::ir {

Node& Memo::findOrKeep(Node& node) {
  Node* kept = table_.findEqual(node);
  if (!kept) {
    kept = &node;
    table_.insert(node);
    nodes_.emplace_back(&node);
    hasGrown_ = true;
    newBytes_ += sizeof(Node) + (node.isAlias() ? 0 : node.bytes());
  }
  kept->wasUsed = true;
  return *kept;
}

void Memo::takeBack(Node& node) {
  table_.erase(node);
  if (!nodes_.empty() && nodes_.back() == &node) nodes_.pop_back();
}

template <class Predicate>
void Memo::dropIf(const Predicate& isDropped) {
  std::erase_if(nodes_, [&](const Ref& node) {
    if (!isDropped(*node)) return false;
    table_.erase(*node);
    return true;
  });
}

void Memo::dropUnused() {
  // Enough passes for the parts of a model to take turns, and enough bytes that the small results
  // of a decoder's first steps do not push out its encoder's.
  constexpr int kLeastPasses = 8;
  constexpr size_t kLeastBytes = size_t{4} << 20;
  if (std::exchange(hasGrown_, false)) ++growingPasses_;
  if (growingPasses_ < kLeastPasses || newBytes_ < kLeastBytes) return;
  growingPasses_ = 0;
  newBytes_ = 0;
  dropIf([](Node& node) { return !std::exchange(node.wasUsed, false) && !node.held(); });
}

void Memo::dropCleared() {
  dropIf([](const Node& node) { return node.cleared; });
}

void Memo::dropAll() {
  table_.clear();
  for (const Ref& node : std::exchange(nodes_, {})) node->memoized = false;
}

}  // namespace weft::ir
