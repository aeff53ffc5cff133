#pragma once

#include <vector>

#include "ir/node_table.h"

namespace weft::ir {

/// The results that an inference graph keeps across `clear()`, because they depend on parameters
/// alone.
class Memo {
 public:
  /// A kept node that computes the same, or else `node`, which is kept from now on.
  Node& findOrKeep(Node& node);
  /// Takes back the node that was kept last.
  void takeBack(Node& node);
  /// For the start of each pass. Ever new results, such as a weight times a number that keeps
  /// changing, push out those that are no longer asked for. Without new ones, none go.
  void dropUnused();
  void dropCleared();
  void dropAll();

 private:
  template <class Predicate>
  void dropIf(const Predicate& isDropped);

  NodeTable table_;
  std::vector<Ref> nodes_;
  bool hasGrown_ = false;
  /// Since results were last dropped: the passes that brought new ones, and the size of those.
  int growingPasses_ = 0;
  size_t newBytes_ = 0;
};

}  // namespace weft::ir
