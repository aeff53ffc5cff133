#include "exec/planning/group.h"

#include <algorithm>

#include "exec/lowering/lower.h"

namespace weft::exec {

using ir::Node;

void Group::add(ir::Ref node) {
  // The members' tiles and their inputs' fit the L1 cache. A tile takes at least a cache line.
  constexpr int64_t kFloats = 24 * 256;
  if (empty()) mostMembers_ = kFloats / std::clamp<int64_t>(node->count, 16, 256);
  notes_[*node].inGroup = true;
  members_.push_back(std::move(node));
}

bool Group::feeds(const Node& node) const {
  return !empty() &&
         std::ranges::any_of(node.inputs(), [&](const Node* in) { return notes_[*in].inGroup; });
}

bool Group::endsIn(const Node& node) const {
  return node.op == ir::Op::Reduce && !empty() && &node.input(0) == members_.back().get() &&
         !(node.hasAddend && notes_[node.input(1)].inGroup);
}

void Group::clear() {
  uses_.clear();
  members_.clear();
}

void Group::forgetUses() {
  for (const Use& use : uses_) {
    Note& note = notes_[*use.node];
    note.groupValue = -1;
    note.inGroup = false;
  }
}

Group::Use& Group::addUse(Node& node) {
  notes_[node].groupValue = static_cast<int16_t>(uses_.size());
  Use& use = uses_.emplace_back();
  use.node = &node;
  return use;
}

void Group::countReads(const Node* reduction) {
  for (const ir::Ref& member : members_) addUse(*member);
  if (reduction) uses_.back().reads = 1;
  for (size_t position = 0; position < members_.size(); ++position) {
    for (Node* input : members_[position]->inputs()) {
      if (input->count != members_[0]->count) continue;
      const int known = notes_[*input].groupValue;
      Use& use = known < 0 ? addUse(*input) : uses_[known];
      if (known < 0) use.value = program_.denseArray(input->data, input->type);
      ++use.reads;
      use.lastReader = static_cast<uint16_t>(position);
    }
  }
}

Program::Value Group::valueOf(const Node& input, const Node& reader) {
  if (input.count != reader.count) return program_.array(input.values(), input.shape, reader.shape);
  return uses_[notes_[input].groupValue].value;
}

// A result may overwrite an input that no later instruction reads. Small ones gain nothing by it.
void Group::place(const Lowering& lowering, Node& member, size_t position) {
  constexpr int64_t kSmall = 256;
  for (size_t i = members_.size(); i < uses_.size() && member.count > kSmall; ++i) {
    if (uses_[i].lastReader <= position && lowering.takeOver(member, *uses_[i].node, uses_[i].reads)) return;
  }
  lowering.allocate(member);
}

void Group::lower(const Lowering& lowering, Node* reduction) {
  program_.reset(members_[0]->count);
  countReads(reduction);
  if (reduction) prepareOutput(lowering, *reduction);
  for (size_t position = 0; position < members_.size(); ++position) {
    Node& member = *members_[position];
    auto args = member.args.as<ir::PointwiseArgs>();
    if (member.op == ir::Op::Cast) args.fn = Fn::Identity;  // its arguments are all zeros
    std::array<Program::Value, 3> arguments{};
    for (int slot = 0, input = 0; slot < kArity[static_cast<int>(args.fn)]; ++slot) {
      const bool isNumber = (args.numberSlots >> slot & 1) != 0;
      arguments[slot] =
          isNumber ? program_.number(args.numbers[slot]) : valueOf(member.input(input++), member);
    }
    if (member.kept() || member.readers > uses_[position].reads) {
      place(lowering, member, position);
    } else {
      member.bind(nullptr, nullptr);
    }
    uses_[position].value = program_.apply(args.fn, arguments, member.data, member.type);
  }
  forgetUses();
  if (reduction) {
    lowering.emit(reduceKernel(*reduction, program_.finish()));
  } else {
    lowering.emit(program_.finish());
  }
}

}  // namespace weft::exec
