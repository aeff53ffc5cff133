#pragma once

#include <vector>

#include "ir/node.h"

namespace weft::exec {

/// A node's part in the PendingRegion. A Late node has its result only after the region has run.
enum class RegionRole : uint8_t { None, Member, Late };

/// What the planner knows of a node during one pass.
struct Note {
  const ir::Node* node;
  /// The reads that are still to come by products that have it as their one right operand, and
  /// those by products that could as well read its transpose.
  uint32_t productReaders = 0;
  uint32_t matrixReaders = 0;
  /// For a Transpose that products could fold into their strides, the barriers before it.
  int32_t barriersBefore = -1;
  /// The place of its packed forms among those of the pass, or -1.
  int32_t packed = -1;
  /// The number of the last group that had it as a member or an input, and its place there.
  uint32_t group = 0;
  int16_t groupValue = 0;
  /// How many pointwise steps would compute it again, or -1 if too many.
  int8_t recomputeSteps = -1;
  RegionRole regionRole = RegionRole::None;
  /// Only the value's own fused region reads the value, so it is never stored whole.
  bool isTemporary = false;
  bool isRecomputed = false;
  /// A Transpose that was folded: its `data` is still its input's.
  bool isUntransposed = false;
};

/// A Note for each node that a pass has asked about, so that nodes carry no planning state.
class Notes {
 public:
  bool has(const ir::Node& node) const {
    return node.note < notes_.size() && notes_[node.note].node == &node;
  }
  bool isRecomputed(const ir::Node& node) const {
    return has(node) && notes_[node.note].isRecomputed;
  }

  bool isUntransposed(const ir::Node& node) const {
    return has(node) && notes_[node.note].isUntransposed;
  }

  /// A Transpose can be folded only into the products before the next barrier, which could look at
  /// its value or write to its input.
  void offerFolding(const ir::Node& transpose) { (*this)[transpose].barriersBefore = barriers_; }
  void endFolding() { ++barriers_; }
  bool canBeFolded(const ir::Node& node) const {
    return has(node) && notes_[node.note].barriersBefore == barriers_;
  }

  /// Valid until the next node gets its note.
  Note& operator[](const ir::Node& node) {
    if (has(node)) return notes_[node.note];
    node.note = static_cast<uint32_t>(notes_.size());
    Note& note = notes_.emplace_back();
    note.node = &node;
    return note;
  }

  /// The forms of the node that last only as long as the pass reads it.
  std::unique_ptr<ir::PackedForm>& packedForms(const ir::Node& node) {
    int32_t& place = (*this)[node].packed;
    if (place < firstPacked_) {
      place = static_cast<int32_t>(packed_.size());
      packed_.emplace_back();
    }
    return packed_[place];
  }
  bool isPacked(const ir::Node& node) {
    return (*this)[node].packed >= firstPacked_ && packedForms(node);
  }
  void dropPackedForms(const ir::Node& node) {
    if (isPacked(node)) packedForms(node).reset();
  }
  /// For when the program's own code has run, which may have written to any value.
  void dropPackedForms() {
    for (; firstPacked_ < std::ssize(packed_); ++firstPacked_) packed_[firstPacked_].reset();
  }

  void clear() {
    notes_.clear();
    packed_.clear();
    firstPacked_ = 0;
    barriers_ = 0;
  }

 private:
  std::vector<Note> notes_;
  std::vector<std::unique_ptr<ir::PackedForm>> packed_;
  /// The places before this one have been given up.
  int32_t firstPacked_ = 0;
  int32_t barriers_ = 0;
};

}  // namespace weft::exec
