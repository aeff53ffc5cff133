#pragma once

#include <vector>

#include "exec/lowering/lowering.h"
#include "exec/lowering/program.h"

namespace weft::exec {

/// Whether a Group can compute the node. Casts between float32 and the 16-bit floats count, so that
/// the kernel converts as it loads and stores.
inline bool isPointwise(const ir::Node& node) {
  return node.op == ir::Op::Pointwise ||
         (node.op == ir::Op::Cast && (node.widens() || node.narrows()));
}

/// Pointwise nodes of one size that wait to become a single kernel. A member is stored only if
/// something outside the group needs it.
class Group {
 public:
  explicit Group(Notes& notes) : notes_(notes) {}

  bool empty() const { return members_.empty(); }
  bool accepts(const ir::Node& node) const {
    return empty() || (members_.size() < mostMembers_ && node.count == members_[0]->count);
  }
  /// Its inputs from outside must be stored.
  void add(const ir::Ref& node);
  /// Whether `node` reads a member.
  bool feeds(const ir::Node& node) const;
  /// Whether `node` is a reduction of the last member, and so can be the end of the kernel.
  bool endsIn(const ir::Node& node) const;

  /// Emits the kernel of the members, and of `reduction` if not null. They are not marked as done.
  void lower(const Lowering& lowering, ir::Node* reduction);
  const std::vector<ir::Ref>& members() const { return members_; }
  void clear();

 private:
  /// A member, or an input from outside that has the group's size.
  struct Use {
    ir::Node* node;
    uint32_t reads;
    uint16_t lastReader;
    Program::Value value;
  };
  /// A member's own place among the uses, and those of its inputs; -1 for one that is broadcast.
  struct Places {
    int16_t own;
    std::array<int16_t, 3> inputs;
  };

  bool has(const ir::Node& node) const;
  int16_t addUse(Note& note, ir::Node& node);
  void place(const Lowering& lowering, ir::Node& member, size_t position);

  Notes& notes_;
  uint32_t number_ = 1;
  std::vector<ir::Ref> members_;
  std::vector<Places> places_;
  size_t mostMembers_ = 0;
  std::vector<Use> uses_;
  Program program_;
};

}  // namespace weft::exec
