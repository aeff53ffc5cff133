#pragma once

#include <vector>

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

uint64_t structuralHash(const Node& node);
/// Whether both have the same primitive, arguments and input nodes.
bool computeTheSame(const Node& a, const Node& b);

}  // namespace weft::ir
