#include "exec/planning/group.h"

#include <algorithm>

#include "core/flatten.h"
#include "exec/lowering/lower.h"

namespace weft::exec {

using ir::Node;

int16_t Group::addUse(Note& note, Node& node) {
  note.group = number_;
  note.groupValue = static_cast<int16_t>(uses_.size());
  uses_.emplace_back().node = &node;
  return note.groupValue;
}

WEFT_FLATTEN void Group::add(const ir::Ref& node) {
  if (empty()) {
    // The members' tiles and their inputs' fit the L1 cache. A tile takes at least a cache line.
    constexpr int64_t kFloats = int64_t{24} * 256;
    mostMembers_ = kFloats / std::clamp<int64_t>(node->count, 16, 256);
    program_.reset(node->count);
  }
  const auto position = static_cast<uint16_t>(members_.size());
  Places& places = places_.emplace_back();
  int16_t* place = places.inputs.data();
  for (Node* input : node->inputs()) {
    if (input->count != node->count) {
      *place++ = -1;
      continue;
    }
    Note& note = notes_[*input];
    if (note.group != number_) {
      addUse(note, *input);
      uses_.back().value = program_.denseArray(input->data, input->type);
    }
    Use& use = uses_[*place++ = note.groupValue];
    ++use.reads;
    use.lastReader = position;
  }
  places.own = addUse(notes_[*node], *node);
  members_.push_back(node);
}

// Of its uses, only the members have yet to be done.
bool Group::has(const Node& node) const { return !node.done && notes_[node].group == number_; }

bool Group::feeds(const Node& node) const {
  return !empty() && std::ranges::any_of(node.inputs(), [&](const Node* in) { return has(*in); });
}

bool Group::endsIn(const Node& node) const {
  return node.op == ir::Op::Reduce && !empty() && &node.input(0) == members_.back().get() &&
         !(node.hasAddend && has(node.input(1)));
}

void Group::clear() {
  ++number_;
  uses_.clear();
  places_.clear();
  members_.clear();
}

// A result may overwrite an input that no later instruction reads. Small ones gain nothing by it.
void Group::place(const Lowering& lowering, Node& member, size_t position) {
  constexpr int64_t kSmall = 256;
  for (size_t i = 0; i < uses_.size() && member.count > kSmall; ++i) {
    const Use& use = uses_[i];
    if (use.node->done && use.lastReader <= position &&
        lowering.takeOver(member, *use.node, use.reads))
      return;
  }
  lowering.allocate(member);
}

WEFT_FLATTEN void Group::lower(const Lowering& lowering, Node* reduction) {
  if (reduction) {
    ++uses_[places_.back().own].reads;
    prepareOutput(lowering, *reduction);
  }
  for (size_t position = 0; position < members_.size(); ++position) {
    Node& member = *members_[position];
    const Places& places = places_[position];
    // A cast has arguments that are all zeros, and so stand for Fn::Identity.
    static_assert(Fn::Identity == Fn{});
    const auto args = [&] { return member.args.as<ir::PointwiseArgs>(); };
    int input = 0;
    const auto argument = [&](int slot) -> Program::Value {
      if (slot >= kArity[static_cast<int>(args().fn)]) return 0;
      if ((args().numberSlots >> slot & 1) != 0) return program_.number(args().numbers[slot]);
      if (const int place = places.inputs[input++]; place >= 0) return uses_[place].value;
      const Node& broadcast = member.input(input - 1);
      return program_.array(broadcast.values(), broadcast.shape, member.shape);
    };
    const std::array arguments{argument(0), argument(1), argument(2)};
    Use& own = uses_[places.own];
    if (member.readers > own.reads || member.kept()) {
      place(lowering, member, position);
    } else if (member.data) {
      member.bind(nullptr, nullptr);
    }
    own.value = program_.apply(args().fn, arguments, member.data, member.type);
  }
  if (reduction) {
    lowering.emit(reduceKernel(*reduction, program_.finish()));
  } else {
    lowering.emit(program_.finish());
  }
}

}  // namespace weft::exec
