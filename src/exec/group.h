#pragma once

#include <vector>

#include "exec/program.h"
#include "exec/resources.h"

namespace weft::exec {

/// Pointwise nodes of one size that wait to run as a single kernel. A member is stored only if
/// something outside the group needs it.
class Group {
 public:
  bool empty() const { return members_.empty(); }
  bool accepts(const ir::Node& node) const {
    constexpr size_t kMaxMembers = 24;  // their tiles and their inputs' fit the L1 cache
    return empty() || (members_.size() < kMaxMembers && node.count == members_[0]->count);
  }
  void add(ir::Ref node);
  /// Whether `node` reads a member.
  static bool feeds(const ir::Node& node);
  /// Whether `node` is a reduction of the last member, and so can be the end of the kernel.
  bool endsIn(const ir::Node& node) const;

  /// Runs the members, and `reduction` if not null. They are not marked as done.
  void run(const Resources& resources, ir::Node* reduction);
  const std::vector<ir::Ref>& members() const { return members_; }
  void clear();

 private:
  struct Use {
    ir::Node* node;
    uint32_t reads;
    size_t lastReader;
    Program::Value value;
  };

  Use& addUse(ir::Node& node);
  void forgetUses();
  void countReads(const ir::Node* reduction);
  Program::Value valueOf(const ir::Node& input, const ir::Node& reader);
  void place(const Resources& resources, ir::Node& member, size_t position);

  std::vector<ir::Ref> members_;
  /// The members first, then the inputs from outside that have the group's size.
  std::vector<Use> uses_;
  Program program_;
};

}  // namespace weft::exec
