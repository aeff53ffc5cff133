// Plans a captured step, and runs it.
#include <algorithm>

#include "core/write_clock.h"
#include "graph/capture.h"
#include "graph/state.h"

namespace weft::detail {
namespace {

void countReads(const std::vector<ir::Ref>& nodes) {
  for (const ir::Ref& node : nodes) {
    for (ir::Node* input : node->inputs()) ++input->readers;
  }
}

bool hasPackedForm(const ir::Node& node, uint64_t serial) {
  const ir::PackedForm* form = node.packed.get();
  while (form && form->serial != serial) form = form->next.get();
  return form != nullptr;
}

}  // namespace

// No slot of the arena stays taken, so that all plans of a graph can share it.
void Capture::resetNodes() {
  for (const ir::Ref& node : nodes_) {
    if (node->plans == 0) node->dropValue();
    node->pinned = false;
    node->done = true;
    node->asOf = node->readers = 0;
  }
  for (const Input& input : inputs_) {
    if (!input.node->isNarrow) continue;
    input.node->dropValue();
    input.node->done = true;
  }
}

void Capture::planPass(const Pass& pass, bool isDifferentiated) {
  exec::Planner& planner = state_.planner;
  std::vector<ir::Ref> nodes = pass.nodes;
  if (!pass.isBackward) {
    planner.scheduleForward(nodes, {.isDifferentiated = isDifferentiated,
                                    .onlyCheckpoints = isCheckpointing_,
                                    .recomputesCheapValues = state_.context->getFusion()});
  } else {
    plan_.addCall([this, &pass] {
      if (pass.resets) state_.forgetReached();
      for (ir::Node* parameter : pass.reachedParameters) parameter->reached = true;
      if (pass.resets) state_.zeroUnreachedGradients();
    });
    countReads(nodes);
    for (ir::Node* node : pass.pinned) node->pinned = true;
    planner.scheduleBackward(nodes, pass.history, pass.unreached);
  }
  planner.plan({*state_.context, **arena_, *state_.memoPool}, plan_);
}

void Capture::plan() {
  settings_.reset();
  plan_.clear();
  for (const Input& input : inputs_) {
    if (!input.isParameter && !input.node->data) state_.recompute(*input.node);
  }
  struct Planning {
    Capture& capture;
    ~Planning() {
      capture.state_.planner.abandon();
      capture.state_.tape.capture = 0;
      // The arena's memory is free again only after the last step.
      (*capture.arena_)->setObserver(&capture.plan_);
      capture.resetNodes();
      (*capture.arena_)->setObserver(nullptr);
    }
  } const planning{*this};
  state_.tape.capture = number_;
  resetNodes();
  for (const ir::Ref& node : nodes_) node->done = false;
  for (const auto& [node, gradient] : writers_) node->bind(gradient, gradient->data());
  for (const Pass& pass : passes_) {
    if (!pass.isBackward) countReads(pass.nodes);
  }
  // Forward passes never follow each other, so each but the last has a backward pass after it.
  for (const Pass& pass : passes_) planPass(pass, &pass != &passes_.back());

  readsDerived_ = false;
  for (Input& input : inputs_) {
    const ir::Node& node = *input.node;
    input.data = node.isNarrow ? nullptr : node.data;
    input.packed = node.packed ? node.packed->serial : 0;
    input.asOf = node.asOf;
    readsDerived_ = readsDerived_ || node.packed || (node.memoized && !input.isParameter);
  }
  settings_ = state_.context->settingsVersion();
}

void Capture::requireSameInputs() const {
  const auto refuse = [](const ir::Node& node, const char* change) {
    throwError("run: {} {} since the capture; capture the step again", describe(node), change);
  };
  for (const auto& [parameter, gradient, isTrainable] : parameters_) {
    if (parameter->trainable != isTrainable) refuse(*parameter, "has been frozen or unfrozen");
    if (gradient && parameter->grad != gradient) refuse(*parameter, "has lost its gradient");
  }
  for (const Input& input : inputs_) {
    const ir::Node& node = *input.node;
    if (input.isParameter && node.op != ir::Op::Param) refuse(node, "has been removed");
    if (node.capture != 0) ir::requireResult(node);
    if (input.isMemoized && !node.memoized) refuse(node, "has been forgotten, for training,");
  }
}

bool Capture::isStale() const {
  return settings_ != state_.context->settingsVersion() ||
         std::ranges::any_of(inputs_, [](const Input& input) {
           const ir::Node& node = *input.node;
           return node.data != input.data || (node.isNarrow && node.asOf != input.asOf) ||
                  (input.packed != 0 && !hasPackedForm(node, input.packed));
         });
}

// A result's time says that it has a value, and tells its readers that the last one is gone.
void Capture::dateResults(uint64_t time) {
  for (const ir::Ref& node : results_) node->asOf = time;
}

void Capture::prepareToRun() {
  if (state_.running || state_.capture) throwError("run: the graph is running or capturing");
  if (state_.inspector.throwsOnNaN) throwError("run: a plan cannot check for NaN; see setThrowNaN");
  if (!state_.tape.pending.empty() && !state_.needsClear) graph_->forward();
  requireSameInputs();
}

void Capture::run() {
  prepareToRun();
  if (readsDerived_) state_.catchUpWithWrites(nodes_);
  if (isStale()) plan();

  for (ir::Node* node : written_) node->storage->note(MemoryPiece::Access::write, nullptr, 0);
  dateResults(lastWriteTime());
  for (const auto& [node, gradient] : gradients_) node->grad = gradient;
  state_.running = true;
  try {
    const uint64_t lastWrite = state_.writes->last;
    plan_.replay(*state_.context);
    if (readsDerived_ && state_.writes->last != lastWrite)
      throwError(
          "run: the step has written to a parameter, which an inference plan reads beforehand");
  } catch (...) {
    state_.running = false;
    forgetResults();
    throw;
  }
  state_.running = false;
}

}  // namespace weft::detail
