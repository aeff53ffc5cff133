#include "exec/group.h"

#include <algorithm>

#include "exec/launch.h"

namespace weft::exec {

using ir::Node;

void Group::add(ir::Ref node) {
  node->inGroup = true;
  members_.push_back(std::move(node));
}

bool Group::feeds(const Node& node) { return std::ranges::any_of(node.inputs(), &Node::inGroup); }

bool Group::endsIn(const Node& node) const {
  return node.op == ir::Op::Reduce && !empty() && &node.input(0) == members_.back().get() &&
         !(node.hasAddend && node.input(1).inGroup);
}

void Group::clear() {
  forgetUses();
  for (const ir::Ref& member : members_) member->inGroup = false;
  members_.clear();
}

void Group::forgetUses() {
  for (const Use& use : uses_) use.node->groupSlot = -1;
  uses_.clear();
}

Group::Use& Group::addUse(Node& node) {
  node.groupSlot = static_cast<int16_t>(uses_.size());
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
      if (input->groupSlot < 0) addUse(*input).value = program_.denseArray(input->values());
      Use& use = uses_[input->groupSlot];
      ++use.reads;
      use.lastReader = position;
    }
  }
}

Program::Value Group::valueOf(const Node& input, const Node& reader) {
  if (input.count != reader.count) return program_.array(input.values(), input.shape, reader.shape);
  return uses_[input.groupSlot].value;
}

// A result may overwrite an input that no later instruction reads. Small ones gain nothing by it.
void Group::place(const Resources& resources, Node& member, size_t position) {
  constexpr int64_t kSmall = 256;
  for (size_t i = members_.size(); i < uses_.size() && member.count > kSmall; ++i) {
    if (uses_[i].lastReader <= position && takeOver(member, *uses_[i].node, uses_[i].reads)) return;
  }
  resources.allocate(member);
}

void Group::run(const Resources& resources, Node* reduction) {
  program_.reset(members_[0]->count);
  countReads(reduction);
  if (reduction) prepareOutput(resources, *reduction);
  for (size_t position = 0; position < members_.size(); ++position) {
    Node& member = *members_[position];
    const auto args = member.args.as<ir::PointwiseArgs>();
    std::array<Program::Value, 3> arguments{};
    for (int slot = 0, input = 0; slot < kArity[static_cast<int>(args.fn)]; ++slot) {
      const bool isNumber = (args.numberSlots >> slot & 1) != 0;
      arguments[slot] =
          isNumber ? program_.number(args.numbers[slot]) : valueOf(member.input(input++), member);
    }
    if (member.kept() || member.readers > uses_[position].reads) {
      place(resources, member, position);
    } else {
      member.bind(nullptr, nullptr);
    }
    uses_[position].value = program_.apply(args.fn, arguments, member.values());
  }
  forgetUses();
  if (reduction) {
    resources.launch(reduceKernel(*reduction, program_.finish()));
  } else {
    resources.launch(program_.finish());
  }
}

}  // namespace weft::exec
