#pragma once

#include <vector>

#include "core/hash.h"
#include "ir/node.h"

namespace weft::ir {

/// Finds nodes by structure. It does not keep them alive.
class NodeTable {
 public:
  /// A node that computes the same as `node`, or null.
  Node* findEqual(const Node& node) const;
  void insert(Node& node);
  void erase(const Node& node);
  void clear();

 private:
  Node*& bucketOf(const Node& node) { return buckets_[node.hash & (buckets_.size() - 1)]; }

  std::vector<Node*> buckets_ = std::vector<Node*>(256);
  /// The buckets in use, so that clearing a large table after a small pass is quick.
  std::vector<size_t> used_;
  size_t size_ = 0;
};

inline uint64_t structuralHash(const Node& node) {
  // The words are mixed side by side, as a chain of steps would make each wait for the last.
  const auto& [a, b, c, d] = node.args.words;
  uint64_t hash = static_cast<uint64_t>(node.op) + (static_cast<uint64_t>(node.count) << 8) +
                  hashStep(a, 1) + 3 * hashStep(b, 2) + 5 * hashStep(c, 3) + 7 * hashStep(d, 4);
  for (const Node* input : node.inputs()) hash = hashStep(hash, reinterpret_cast<uintptr_t>(input));
  return hashStep(hash, node.shape.back());
}

/// Whether both have the same primitive, arguments and input nodes.
bool computeTheSame(const Node& a, const Node& b);

inline Node* NodeTable::findEqual(const Node& node) const {
  Node* candidate = buckets_[node.hash & (buckets_.size() - 1)];
  while (candidate && (candidate->hash != node.hash || !computeTheSame(node, *candidate))) {
    candidate = candidate->nextInBucket;
  }
  return candidate;
}

}  // namespace weft::ir
