#include "ir/node_table.h"

#include <algorithm>

namespace weft::ir {

bool computeTheSame(const Node& a, const Node& b) {
  if (&a == &b) return true;
  if (a.op != b.op || a.cleared || b.cleared) return false;
  if (a.op == Op::User) return a.handle && b.handle && a.handle->equal(b.handle);
  return !a.hook && !b.hook && !a.detached && !b.detached && a.op != Op::Param &&
         a.args == b.args && a.type == b.type && a.shape == b.shape &&
         std::ranges::equal(a.inputs(), b.inputs());
}

void NodeTable::insert(Node& node) {
  // Erasing leaves a bucket listed as used, so that list can outgrow the nodes.
  if (const bool isFull = size_ >= buckets_.size() / 2; isFull || used_.size() >= buckets_.size()) {
    const std::vector<Node*> old =
        std::exchange(buckets_, std::vector<Node*>((isFull ? 4 : 1) * buckets_.size()));
    used_.clear();
    size_ = 0;
    for (Node* chain : old) {
      while (chain) insert(*std::exchange(chain, chain->nextInBucket));
    }
  }
  Node*& bucket = bucketOf(node);
  if (!bucket) used_.push_back(&bucket - buckets_.data());
  node.nextInBucket = std::exchange(bucket, &node);
  ++size_;
}

void NodeTable::erase(const Node& node) {
  Node** link = &bucketOf(node);
  while (*link && *link != &node) link = &(*link)->nextInBucket;
  if (!*link) return;
  *link = node.nextInBucket;
  --size_;
}

void NodeTable::clear() {
  for (const size_t bucket : used_) buckets_[bucket] = nullptr;
  used_.clear();
  size_ = 0;
}

}  // namespace weft::ir
