#include "ir/tape.h"

#include <algorithm>

namespace weft::ir {
namespace {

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
  for (const Ref& node : aliveNodes()) {
    end(*node);
    unlink(*node);
    node->tape = nullptr;
  }
}

void Tape::link(Node& node) {
  node.nextAlive = std::exchange(firstAlive_, &node);
  if (node.nextAlive) node.nextAlive->previousAlive = &node;
}

void Tape::unlink(Node& node) {
  (node.previousAlive ? node.previousAlive->nextAlive : firstAlive_) = node.nextAlive;
  if (node.nextAlive) node.nextAlive->previousAlive = node.previousAlive;
}

std::vector<Ref> Tape::aliveNodes() const {
  std::vector<Ref> nodes;
  for (Node* node = firstAlive_; node; node = node->nextAlive) nodes.emplace_back(node);
  return nodes;
}

Ref Tape::add(Op op, Type type, const Shape& shape, std::span<const Ref> inputs, const Args& args) {
  Ref node = new Node(*this, op, type, shape);
  node->args = args;
  node->setInputs(inputs);
  if (buildingBackward) return append(std::move(node), false);

  const auto isTrainable = [](const Ref& input) {
    return input->trainable && isFloat(input->type);
  };
  node->trainable =
      rowOf(op).differentiate && isFloat(type) && std::ranges::any_of(inputs, isTrainable);
  node->memoized = inference && !inputs.empty() &&
                   std::ranges::all_of(inputs, [](const Ref& input) { return input->memoized; });
  node->hash = structuralHash(*node);
  return append(std::move(node), true);
}

Ref Tape::append(Ref node, bool merges) {
  if (merges) {
    NodeTable& table = node->memoized ? memoTable_ : unrun_;
    if (Node* equal = table.findEqual(*node)) return equal;
    table.insert(*node);
    if (node->memoized) memoized_.push_back(node);
  }
  for (Node* input : node->inputs()) {
    ++input->readers;
    if (input->epoch != epoch_ && !buildingBackward) enlist(*input);
  }
  node->recorded = !inference && !buildingBackward;
  node->epoch = epoch_;
  if (!buildingBackward) node->id = nextId_++;
  pending.push_back(node);
  return node;
}

void Tape::enlist(Node& node) {
  if (node.epoch == epoch_) return;
  node.epoch = epoch_;
  node.id = nextId_++;
  node.recorded = !inference || node.op == Op::Param;
  pending.emplace_back(&node);
}

void Tape::truncate(size_t size) {
  for (; pending.size() > size; pending.pop_back(), --nextId_) {
    Node& node = *pending.back();
    node.epoch = 0;
    if (node.done || node.op == Op::Param) continue;
    for (Node* input : node.inputs()) --input->readers;
    (node.memoized ? memoTable_ : unrun_).erase(node);
    if (!memoized_.empty() && memoized_.back() == &node) memoized_.pop_back();
    end(node);
  }
}

void Tape::forgetHistory() {
  for (const Ref& node : history) {
    if (!node->memoized) node->dropInputs();
  }
  history.clear();
  ++epoch_;
}

void Tape::clear() {
  seal();
  buildingBackward = false;
  pending.clear();
  history.clear();
  for (Ref node = firstAlive_; node; node = node->nextAlive) {
    if (std::exchange(node->productReaders, 0) > 0) node->packed.reset();
    node->readers = node->matrixReaders = 0;
    node->marked = node->pinned = node->recomputed = false;
    node->adjoint.reset();
    node->deferred.reset();
    if (node->op != Op::Param && !(node->memoized && node->done) && !node->cleared) end(*node);
  }
  std::erase_if(memoized_, [&](const Ref& node) {
    if (node->cleared) memoTable_.erase(*node);
    return node->cleared;
  });
  nextId_ = 0;
  ++epoch_;
}

void Tape::forgetMemoized() {
  memoTable_.clear();
  for (const Ref& node : std::exchange(memoized_, {})) node->memoized = false;
  for (Node* node = firstAlive_; node; node = node->nextAlive) node->packed.reset();
}

}  // namespace weft::ir
