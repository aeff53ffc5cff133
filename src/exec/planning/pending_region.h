#pragma once

#include <vector>

#include "exec/lowering/region_builder.h"
#include "exec/notes.h"

namespace weft::exec {

/// Large nodes that work row by row, and wait to run as one FusedRegion. What only they read is
/// never stored. Nodes that need their results but cannot join, the followers, wait behind them.
class PendingRegion {
 public:
  enum class Place {
    /// The node has nothing to do with the pending region, and can run before it.
    Outside,
    /// It has joined, or become a follower.
    Inside,
    /// The pending region must run first; then offer the node again.
    After,
  };

  explicit PendingRegion(Notes& notes) : notes_(notes) {}

  bool empty() const { return members_.empty(); }
  /// False for the many small nodes that could only be Outside.
  bool concerns(const ir::Node& node) const { return !empty() || isLarge(node); }
  Place offer(const ir::Ref& node, const kernel::RegionRunner& regionRunner);
  /// For a GPU, where nodes of any size gain by sharing a launch. There are no followers.
  Place offerOnGpu(const ir::Ref& node);

  /// Whether a FusedRegion would do more than a Group. If so, marks the temporary members and has
  /// `region` keep what all strips read.
  bool prepare(RegionBuilder& region, bool isOnGpu);
  const std::vector<ir::Ref>& members() const { return members_; }
  const std::vector<ir::Ref>& followers() const { return followers_; }
  void clear();

 private:
  static bool isLarge(const ir::Node& node) {
    constexpr int64_t kSmallestArray = 1 << 15;  // smaller ones stay in the L2 cache anyway
    if (node.count >= kSmallestArray) return true;
    if (node.op == ir::Op::Pointwise || node.op == ir::Op::Gather) return false;
    return std::ranges::any_of(node.inputs(), [](const ir::Node* input) {
      return input->count >= kSmallestArray && !input->memoized;
    });
  }

  bool isRead(const ir::Node& reader) const;
  /// Whether the node needs all of a member before it can begin.
  bool isReadWhole(const ir::Node& reader, uint32_t sharedInputs) const;
  Place add(const ir::Ref& node, RegionRole role);

  Notes& notes_;
  std::vector<ir::Ref> members_;
  std::vector<ir::Ref> followers_;
  int64_t units_ = 0;
  int64_t productRows_ = INT64_MAX;
  size_t largestBytes_ = 0;
  /// On a GPU: the width of the rows, once a member has any, and whether the members are a Group
  /// with the reduction that ends it.
  int64_t width_ = 0;
  bool isReducedGroup_ = false;
};

}  // namespace weft::exec
