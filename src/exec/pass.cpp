#include "exec/pass.h"

#include <algorithm>

#include "core/denormals.h"
#include "exec/launch.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;
using ir::Ref;

bool isGone(const Node& node) { return node.done && !node.data; }

void finish(Node& node) {
  node.done = true;
  for (Node* input : node.inputs()) {
    --input->readers;
    input->dropValueIfUnneeded();
  }
  if (!node.recorded && !node.memoized) node.dropInputs();
  node.dropValueIfUnneeded();
}

}  // namespace

void pinForBackward(const std::vector<Ref>& nodes, bool checkpointing) {
  size_t firstSaving = checkpointing ? nodes.size() : 0;
  while (firstSaving > 0 && !nodes[firstSaving - 1]->checkpoint) --firstSaving;
  for (size_t position = 0; position < nodes.size(); ++position) {
    Node& node = *nodes[position];
    if (!node.recorded) continue;
    // Recomputing must be able to start somewhere, and must not run the program's code twice.
    if (node.hook || node.detached || (checkpointing && node.checkpoint)) node.pinned = true;
    const auto savesOf = ir::rowOf(node.op).saves;
    if (!node.trainable || !savesOf || node.done || position < firstSaving) continue;
    const ir::Saves saves = savesOf(node);
    if ((saves & ir::kOutput) != 0) node.pinned = true;
    for (size_t i = 0; i < node.operandCount(); ++i) {
      if ((saves >> std::min<size_t>(i, 30) & 1) != 0) node.input(i).pinned = true;
    }
  }
}

void Pass::schedule(std::vector<Ref>& nodes) {
  for (Ref& node : nodes) {
    if (!node->done) {
      for (Node* input : node->inputs()) {
        if (isGone(*input)) scheduleAgain(*input);
      }
    }
    order_.push_back(std::move(node));
  }
  nodes.clear();
}

// A depth-first walk with its own stack, as the chain back to a stored value may be very long.
void Pass::scheduleAgain(Node& gone) {
  const auto visit = [&](Node& node) {
    if (node.detached) throwError("the value of {} is gone, and so are its inputs", describe(node));
    node.done = false;
    node.recomputed = true;
    stack_.emplace_back(&node, 0);
  };
  visit(gone);
  while (!stack_.empty()) {
    auto& [node, nextInput] = stack_.back();
    if (nextInput == node->inputs().size()) {
      order_.emplace_back(node);
      stack_.pop_back();
      continue;
    }
    Node& input = node->input(nextInput++);
    ++input.readers;
    if (isGone(input)) visit(input);
  }
}

void Pass::runGroup(const Resources& resources, Node* reduction) {
  if (group_.empty()) return;
  group_.run(resources, reduction);
  for (const Ref& member : group_.members()) finish(*member);
  group_.clear();
}

void Pass::runAlone(const Resources& resources, const Ref& node) {
  if (node->op == Op::Pointwise) {
    group_.add(node);
    return runGroup(resources);
  }
  try {
    launch(resources, *node);
  } catch (const AllocationException&) {
    throw;
  } catch (const Error& error) {
    if (node->hook) throw;
    throwError("{}: {}", describe(*node), error.what());
  }
  finish(*node);
}

void Pass::run(const Resources& resources, Observer* observer) {
  const FlushDenormals flush;
  const bool observesAll = observer && observer->observesAll();
  const bool fuses = resources.context.getFusion();
  for (Ref& slot : order_) {
    Ref node = std::move(slot);  // so that it can end as soon as its last user has run
    if (observer && (node->observed || observesAll) && !node->recomputed) {
      runGroup(resources);
      ++node->readers;
      observer->before(*node);
      if (!node->done) runAlone(resources, node);
      observer->after(*node);
      --node->readers;
      node->dropValueIfUnneeded();
    } else if (node->done) {
      continue;
    } else if (fuses && node->op == Op::Pointwise) {
      if (!group_.accepts(*node)) runGroup(resources);
      group_.add(std::move(node));
    } else if (group_.endsIn(*node)) {
      runGroup(resources, node.get());
      finish(*node);
    } else {
      // The program's code may look at, or write to, anything that comes before it.
      if (node->hook || Group::feeds(*node)) runGroup(resources);
      runAlone(resources, node);
    }
  }
  runGroup(resources);
  order_.clear();
}

void Pass::abandon() {
  group_.clear();
  stack_.clear();
  order_.clear();
}

}  // namespace weft::exec
