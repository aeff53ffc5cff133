#include "exec/pass.h"

#include <algorithm>

#include "core/processor.h"
#include "core/write_clock.h"
#include "exec/launch.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;
using ir::Ref;

bool isGone(const Node& node) { return node.done && !node.data; }

[[noreturn]] void refuseWritten(Node& input) {
  throwError(
      "{} has been written to since the forward pass, but its earlier value is needed for a "
      "gradient or to compute a node again; differentiate before the write, or cut the earlier "
      "steps off with stopGradient",
      describe(viewedBy(input)));
}

// A gradient, and a value that is computed again, need the inputs as they were.
void requireUnchangedInputs(const Node& node) {
  if (node.asOf == 0 || node.asOf == lastWriteTime()) return;
  for (Node* input : node.inputs()) {
    if (input->writtenAt() > node.asOf) refuseWritten(*input);
  }
}

// Memory that a recorded kernel has yet to touch must not go to another node, unless that node
// has taken it over and so touches the same rows at the same time.
void release(const Resources& resources, Node& value, const Node& lastUser) {
  if (value.readers > 0 || !value.data || value.kept()) return;
  const bool isTakenOver = value.data == lastUser.data && &value != &lastUser;
  if (resources.recording && !value.temporary && !isTakenOver)
    resources.recording->keep(value.storage);
  value.dropValue();
}

void finish(const Resources& resources, Node& node) {
  node.done = true;
  if (node.asOf == 0) node.asOf = lastWriteTime();
  for (Node* input : node.inputs()) {
    --input->readers;
    release(resources, *input, node);
  }
  if (!node.recorded && !node.memoized) node.dropInputs();
  release(resources, node, node);
}

template <class Launch>
void namingErrors(const Node& node, const Launch& launch) {
  try {
    launch();
  } catch (const AllocationException&) {
    throw;
  } catch (const Error& error) {
    if (node.hook) throw;
    throwError("{}: {}", describe(node), error.what());
  }
}

}  // namespace

void Pass::schedule(std::vector<Ref>& nodes) {
  for (Ref& node : nodes) {
    if (!node->done) {
      requireUnchangedInputs(*node);
      for (size_t i = 0; i < node->inputs().size(); ++i) {
        if (isGone(node->input(i)) && needsValue(*node, i)) scheduleAgain(node->input(i));
      }
      announce(*node);
    }
    order_.push_back(std::move(node));
  }
  nodes.clear();
}

// A depth-first walk with its own stack, as the chain back to a stored value may be very long.
void Pass::scheduleAgain(Node& gone) {
  const auto visit = [&](Node& node) {
    if (node.detached) throwError("the value of {} is gone, and so are its inputs", describe(node));
    requireUnchangedInputs(node);
    node.done = false;
    node.recomputed = true;
    stack_.emplace_back(&node, 0);
  };
  visit(gone);
  while (!stack_.empty()) {
    auto& [node, nextInput] = stack_.back();
    if (nextInput == node->inputs().size()) {
      announce(*node);
      order_.emplace_back(node);
      stack_.pop_back();
      continue;
    }
    Node& input = node->input(nextInput++);
    ++input.readers;
    if (isGone(input) && needsValue(*node, nextInput - 1)) visit(input);
  }
}

void Pass::runGroup(const Resources& resources, Node* reduction) {
  if (group_.empty()) return;
  group_.run(resources, reduction);
  for (const Ref& member : group_.members()) finish(resources, *member);
  group_.clear();
}

void Pass::runAlone(const Resources& resources, const Ref& node) {
  if (node->op == Op::Pointwise) {
    group_.add(node);
    return runGroup(resources);
  }
  namingErrors(*node, [&] { launch(resources, *node); });
  finish(resources, *node);
}

bool Pass::runsWithEpilogue(const Resources& resources, Node& product, Node& reader) {
  if (!isEpilogue(resources.context, product, reader)) return false;
  runWaiting(resources);
  namingErrors(product, [&] { launchWithEpilogue(resources, product, reader); });
  finish(resources, product);
  finish(resources, reader);
  return true;
}

void Pass::runOrGroup(const Resources& resources, const Ref& node) {
  if (node->op == Op::Pointwise) {
    if (!group_.accepts(*node)) runGroup(resources);
    group_.add(node);
  } else if (group_.endsIn(*node)) {
    runGroup(resources, node.get());
    finish(resources, *node);
  } else {
    if (Group::feeds(*node)) runGroup(resources);
    runAlone(resources, node);
  }
}

void Pass::runWaiting(const Resources& resources) {
  runGroup(resources);
  if (band_.empty()) return;
  Resources ofMembers = resources;
  if (band_.prepare(recording_)) ofMembers.recording = &recording_;
  for (const Ref& member : band_.members()) runOrGroup(ofMembers, member);
  runGroup(ofMembers);
  if (ofMembers.recording) resources.context.launch(recording_.pipeline());
  recording_.clear();
  for (const Ref& follower : band_.followers()) runOrGroup(resources, follower);
  runGroup(resources);
  band_.clear();
}

void Pass::runObserved(const Resources& resources, const Ref& node, Observer& observer) {
  ++node->readers;  // so that the observer finds the value
  ++node->tape->opaqueRuns;
  observer.before(*node);
  if (!node->done) runAlone(resources, node);
  observer.after(*node);
  --node->readers;
  node->dropValueIfUnneeded();
}

bool Pass::joinsBand(const Resources& resources, const Ref& node,
                     const kernel::Pipeliner& pipeliner) {
  Band::Place place = band_.offer(node, pipeliner);
  if (place == Band::Place::After) {
    runWaiting(resources);
    place = band_.offer(node, pipeliner);
  }
  return place == Band::Place::Inside;
}

void Pass::run(const Resources& resources, Observer* observer) {
  const FlushDenormals flush;
  const bool observesAll = observer && observer->observesAll();
  const bool fuses = resources.context.getFusion();
  for (size_t i = 0; i < order_.size(); ++i) {
    const Ref node = std::move(order_[i]);  // so that it can end as soon as its last user has run
    const bool isObserved = observer && (node->observed || observesAll) && !node->recomputed;
    if (node->done && !isObserved) continue;
    if (isObserved || !fuses || (node->hook && node->hook->isOpaque())) {
      runWaiting(resources);
      if (node->hook) ++node->tape->opaqueRuns;
      isObserved ? runObserved(resources, node, *observer) : runAlone(resources, node);
      continue;
    }
    const kernel::Pipeliner* pipeliner = resources.context.kernels().pipeliner();
    // An activation is as well off in a band, but logits are better never stored.
    Node* next = node->op == Op::Gemm && i + 1 < order_.size() ? order_[i + 1].get() : nullptr;
    const bool prefersEpilogue = next && next->op == Op::TopKLogSoftmax;
    if (prefersEpilogue && runsWithEpilogue(resources, *node, *next)) continue;
    if (pipeliner && joinsBand(resources, node, *pipeliner)) continue;
    if (!next || !runsWithEpilogue(resources, *node, *next)) runOrGroup(resources, node);
  }
  runWaiting(resources);
  order_.clear();
}

void Pass::abandon() {
  group_.clear();
  band_.clear();
  recording_.clear();
  stack_.clear();
  order_.clear();
}

}  // namespace weft::exec
