#include "ir/tape.h"

#include <algorithm>
#include <iterator>

#include "core/flatten.h"

namespace weft::ir {
namespace {

/// Whether the result only has elements of booleans, given that the first input is one.
bool movesBooleans(Op op, std::span<const Ref> inputs) {
  constexpr Op kOfFirst[] = {Op::Cast,      Op::View,  Op::Detach, Op::Expand,
                             Op::Transpose, Op::Slice, Op::Gather};
  if (op == Op::Concat) return std::ranges::all_of(inputs, &Node::isBoolean);
  return std::ranges::count(kOfFirst, op) > 0;
}

void end(Node& node) {
  node.cleared = true;
  node.memoized = false;
  node.adjoint.reset();
  node.grad.reset();
  node.packed.reset();
  node.dropValue();
  node.dropInputs();
  node.hook.reset();
}

}  // namespace

Tape::~Tape() {
  lastRoot_.reset();
  while (firstCaptured_) setCapture(*firstCaptured_, 0);
  for (const Ref& node : aliveNodes()) {
    end(*node);
    unlink(*node);
    node->tape = nullptr;
  }
}

void Tape::setCapture(Node& node, uint32_t number) {
  unlink(node);
  node.capture = number;
  node.previousAlive = nullptr;
  link(node);
}

std::vector<Ref> Tape::aliveNodes(bool withCaptured) const {
  std::vector<Ref> nodes;
  for (Node* node : {firstAlive_, withCaptured ? firstCaptured_ : nullptr}) {
    for (; node; node = node->nextAlive) nodes.emplace_back(node);
  }
  std::ranges::sort(nodes, {}, &Node::serial);
  return nodes;
}

WEFT_FLATTEN Ref Tape::add(Op op, Type type, const Shape& shape, std::span<const Ref> inputs,
                           const Args& args) {
  Ref node = new Node(*this, op, type, shape);
  node->args = args;
  node->setInputs(inputs);
  if (buildingBackward) {
    list(node);
    return node;
  }

  const auto isTrainable = [](const Ref& input) {
    return input->trainable && isFloat(input->type);
  };
  node->trainable =
      rowOf(op).differentiate && isFloat(type) && std::ranges::any_of(inputs, isTrainable);
  node->memoized = inference && !inputs.empty() &&
                   std::ranges::all_of(inputs, [](const Ref& input) { return input->memoized; });
  node->isBoolean = !inputs.empty() && inputs[0]->isBoolean && movesBooleans(op, inputs);
  // A node that was built while its input was frozen must not stand in for one that has a gradient.
  node->hash = structuralHash(*node) + (node->trainable ? 1 : 0);
  return append(std::move(node), true);
}

Ref Tape::append(Ref node, bool merges) {
  if (merges) {
    Node* equal = node->memoized ? &memo.findOrKeep(*node) : unrun_.findEqual(*node);
    if (equal && equal != node.get()) {
      if (asOf != 0 && (equal->asOf == 0 || asOf < equal->asOf)) equal->asOf = asOf;
      return equal;
    }
    if (!node->memoized) unrun_.insert(*node);
  }
  list(node);
  return node;
}

void Tape::list(const Ref& node) {
  for (Node* input : node->inputs()) {
    ++input->readers;
    if (input->epoch != epoch_ && !buildingBackward) enlist(*input);
  }
  node->recorded = !inference && !buildingBackward;
  node->epoch = epoch_;
  node->asOf = asOf;
  number(*node);
  if (!buildingBackward) node->id = nextId_++;
  pending.push_back(node);
}

void Tape::enlist(Node& node) {
  if (node.epoch == epoch_) return;
  node.epoch = epoch_;
  node.id = nextId_++;
  if (node.inputs().empty()) {
    node.recorded = node.recorded || !inference || node.op == Op::Param;
  } else {
    reachesBack_ = reachesBack_ || node.recorded;
  }
  pending.emplace_back(&node);
}

void Tape::truncate(size_t size) {
  for (; pending.size() > size; pending.pop_back(), --nextId_) {
    Node& node = *pending.back();
    node.epoch = 0;
    if (node.done || node.op == Op::Param) continue;
    for (Node* input : node.inputs()) --input->readers;
    node.memoized ? memo.takeBack(node) : unrun_.erase(node);
    end(node);
  }
}

std::vector<Ref> ancestorsOf(std::span<const Ref> nodes) {
  std::vector<Ref> found;
  for (const Ref& node : nodes) {
    if (!std::exchange(node->marked, true)) found.push_back(node);
  }
  for (size_t i = 0; i < found.size(); ++i) {
    const Node& user = *found[i];
    if (!user.recorded || !rowOf(user.op).differentiate) continue;
    for (Node* input : user.inputs()) {
      if (!std::exchange(input->marked, true)) found.emplace_back(input);
    }
  }
  for (const Ref& each : found) each->marked = false;
  std::ranges::sort(found, {}, &Node::serial);
  return found;
}

void Tape::recallAncestors(Node& root) {
  if (!reachesBack_ && !isEarlier(root)) return;
  std::ranges::move(ancestorsOf(std::array{Ref(&root)}), std::back_inserter(history));
  std::ranges::sort(history, {}, &Node::serial);
  history.erase(std::unique(history.begin(), history.end()), history.end());
}

void Tape::closeStretch(Node* root) {
  // A state that is carried on through stopGradient must not keep all earlier steps alive.
  for (const Ref& node : history) {
    if (node->op == Op::Detach && node->pinned && node->data) node->dropInputs();
  }
  if (root) lastRoot_ = root;
  history.clear();
  firstOfStretch_ = nextSerial;
  reachesBack_ = false;
  ++epoch_;
}

void Tape::clear() {
  seal();
  buildingBackward = reachesBack_ = false;
  asOf = 0;
  pending.clear();
  history.clear();
  lastRoot_.reset();
  for (Ref node = firstAlive_; node; node = node->nextAlive) {
    node->readers = 0;
    node->marked = node->pinned = false;
    node->adjoint.reset();
    node->deferred.reset();
    if (node->isNarrow) {
      node->dropValue();
      node->done = true;
    }
    if (node->op == Op::Param || (node->memoized && node->done) || node->cleared) continue;
    node->plans > 0 ? node->dropInputs() : end(*node);
  }
  memo.dropCleared();
  firstOfStretch_ = 0;
  nextId_ = 0;
  ++epoch_;
}

void Tape::forgetMemoized() {
  memo.dropAll();
  for (Node* node = firstAlive_; node; node = node->nextAlive) node->packed.reset();
}

}  // namespace weft::ir
