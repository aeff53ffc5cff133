#include "exec/group.h"

#include <algorithm>

#include "exec/launch.h"

namespace weft::exec {

using ir::Node;

bool Group::accepts(const Node& node) const {
  constexpr size_t kMaxMembers = 24;  // their tiles and their inputs' fit the L1 cache
  return empty() || (members_.size() < kMaxMembers && node.count == members_[0]->count);
}

void Group::add(ir::Ref node) {
  node->groupSlot = static_cast<int16_t>(members_.size());
  members_.push_back(std::move(node));
}

bool Group::feeds(const Node& node) {
  return std::ranges::any_of(node.inputs(),
                             [](const Node* input) { return input->groupSlot >= 0; });
}

bool Group::endsIn(const Node& node) const {
  return node.op == ir::Op::Reduce && !empty() && &node.input(0) == members_.back().get() &&
         !(node.hasAddend && node.input(1).groupSlot >= 0);
}

void Group::clear() {
  for (const ir::Ref& member : members_) member->groupSlot = -1;
  members_.clear();
}

void Group::countReads(const Node* reduction) {
  uses_.clear();
  for (const ir::Ref& member : members_) uses_.push_back({member.get()});
  if (reduction) uses_.back().reads = 1;
  for (size_t position = 0; position < members_.size(); ++position) {
    for (const Node* input : members_[position]->inputs()) {
      if (input->count != members_[0]->count) continue;
      auto use = std::ranges::find(uses_, input, &Use::node);
      if (use == uses_.end())
        use = uses_.insert(use, {.node = input, .value = program_.denseArray(input->values())});
      ++use->reads;
      use->lastReader = position;
    }
  }
}

Program::Value Group::valueOf(const Node& input, const Node& reader) {
  if (input.count != reader.count) return program_.array(input.values(), input.shape, reader.shape);
  return std::ranges::find(uses_, &input, &Use::node)->value;
}

// A result may overwrite an input that no later instruction reads.
void Group::place(const Resources& resources, Node& member, size_t position) {
  for (size_t i = members_.size(); i < uses_.size(); ++i) {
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
  if (reduction) {
    resources.context.launch(reduceKernel(*reduction, program_.finish()));
  } else {
    resources.context.launch(program_.finish());
  }
}

}  // namespace weft::exec
