// Which nodes make up a captured step, which it reads, and which it leaves to be read.
#include "graph/capture.h"

#include <algorithm>

#include "core/write_clock.h"
#include "graph/state.h"

namespace weft::detail {
namespace {

/// Spans the call of the step.
class Capturing {
 public:
  Capturing(GraphState& state, Capture& capture, uint32_t number) : state_(state) {
    state.capture = &capture;
    state.tape.capture = number;
    state.context->setCapturing(true);
  }
  Capturing(const Capturing&) = delete;
  Capturing& operator=(const Capturing&) = delete;
  ~Capturing() {
    std::erase_if(state_.tape.history, [](const ir::Ref& node) { return node->capture != 0; });
    state_.capture = nullptr;
    state_.tape.capture = 0;
    state_.context->setCapturing(false);
  }

 private:
  GraphState& state_;
};

bool isCalled(const ir::Node& node) {
  return node.hook && node.hook->replay() == inits::Replay::appliesAgain;
}

}  // namespace

UPtr<Capture> Capture::of(ExpressionGraph& graph, const std::function<void()>& step) {
  const GraphState& state = GraphState::of(graph).ready("capture");
  const Ptr<ExpressionGraph> self = graph.weak_from_this().lock();
  if (!self) throwError("capture: the graph was not made with New");
  if (!step) throwError("capture: the function is empty");
  if (state.running || state.capture) throwError("capture: the graph is running or capturing");
  if (state.needsClear) throwError("capture: an earlier pass failed; call clear() first");
  graph.forward();  // what waits is no part of the step
  return UPtr<Capture>(new Capture(self, step));
}

Capture::Capture(const Ptr<ExpressionGraph>& graph, const std::function<void()>& step)
    : graph_(graph),
      state_(GraphState::of(*graph)),
      number_(++state_.captures),
      firstSerial_(state_.tape.nextSerial),
      isCheckpointing_(state_.checkpointing),
      arena_(state_.planArena.lock()) {
  if (!arena_) state_.planArena = arena_ = New<IPtr<Pool>>(INew<Pool>(state_.context->space()));
  try {
    {
      const Capturing capturing(state_, *this, number_);
      step();
      if (!state_.tape.pending.empty()) graph->forward();
    }
    requireInputsHeld();
    for (Differentiated& each : parameters_) each.isTrainable = each.parameter->trainable;
    for (const ir::Ref& node : nodes_)
      node->epoch = 0;  // so that the tape lists it for a later user
    findResults();
    known_ = {};
    plan();
  } catch (...) {
    state_.tape.truncate(0);
    releaseNodes();
    throw;
  }
}

void Capture::requireInputsHeld() const {
  for (const auto& input : inputs_) {
    const ir::Node& node = *input.node;
    if (input.isParameter || input.isMemoized || node.serial >= firstSerial_ || node.held())
      continue;
    throwError(
        "capture: the step replaces {}, but every run would start from it again; keep it, and "
        "between the runs copy the new value into it, or change it with writeRows",
        describe(node));
  }
}

void Capture::addInput(ir::Node& node) {
  if (!known_.insert(&node).second) return;
  inputs_.push_back({&node, node.op == ir::Op::Param, node.memoized});
  ++node.plans;
}

// From here on the node counts as run, with a value that is gone.
void Capture::take(const ir::Ref& node, Pass& pass) {
  if (node->data && !pass.isBackward) node->dropValue();
  if (node->data) writers_.emplace_back(node.get(), node->storage);
  if (node->pinned) pass.pinned.push_back(node.get());
  state_.tape.setCapture(*node, number_);
  node->memoized = false;
  node->done = true;
  for (ir::Node* input : node->inputs()) {
    --input->readers;
    if (input->capture != number_) addInput(*input);
  }
  pass.nodes.push_back(node);
  nodes_.push_back(node);
}

void Capture::requireRepeatable(const std::vector<ir::Ref>& nodes) const {
  for (const ir::Ref& node : nodes) {
    if (node->observed || state_.inspector.throwsOnNaN) {
      throwError("capture: no run could debug, time or check {}; use callback to look at a value",
                 describe(*node));
    }
    if (node->op == ir::Op::WriteRows && node->input(0).serial >= firstSerial_) {
      throwError("capture: the step makes {} and writes to it, but no run would make it again",
                 describe(node->input(0)));
    }
    if (node->done) continue;
    for (ir::Node* input : node->inputs()) requireFollowed(*input);
  }
}

void Capture::requireFollowed(ir::Node& node) const {
  const ir::Node& base = viewedBy(node);
  const bool isFromOutside = base.serial < firstSerial_ && base.capture == 0;
  if (!isFromOutside || !node.trainable || base.inputs().empty() || base.memoized) return;
  throwError(
      "capture: {} was computed before the step, so no run would follow its parameters; build it "
      "inside",
      describe(base));
}

void Capture::takeForward(std::vector<ir::Ref>& nodes) {
  if (passes_.empty() || passes_.back().isBackward) passes_.emplace_back();
  std::erase_if(nodes, [&](const ir::Ref& node) {
    const auto isOwn = [&](const ir::Node* input) { return input->capture == number_; };
    const bool isFixed = node->op == ir::Op::Param ||
                         (node->memoized && std::ranges::none_of(node->inputs(), isOwn)) ||
                         (node->hook && node->hook->replay() == inits::Replay::keepsValues);
    if (isFixed && node->held() && node->op != ir::Op::Param) addInput(*node);
    if (node->done || isFixed) return false;
    if (node->op == ir::Op::WriteRows) {
      writesRows_ = true;
      written_.push_back(&node->input(0));
    }
    take(node, passes_.back());
    return true;
  });
}

// A gradient rule asks whether its operands were written to since, as by their initializers.
void Capture::dateHistory() const {
  for (const ir::Ref& node : state_.tape.history) {
    if (node->capture == number_) node->asOf = lastWriteTime();
  }
}

void Capture::takeBackward(std::vector<ir::Node*> unreached, bool reset) {
  if (writesRows_) throwError("capture: a step with writeRows cannot have a backward pass");
  ir::Tape& tape = state_.tape;
  Pass& pass = passes_.emplace_back(Pass{.isBackward = true, .resets = reset});
  std::erase_if(unreached, [&](const ir::Node* node) { return node->capture != number_; });
  pass.unreached = std::move(unreached);
  for (const ir::Ref& node : std::exchange(tape.pending, {})) take(node, pass);
  for (const ir::Ref& node : tape.history) {
    if (node->capture == number_) pass.history.push_back(node);
    if (node->op != ir::Op::Param) {
      if (node->grad) gradients_.emplace_back(node, node->grad);
      continue;
    }
    parameters_.push_back({node, node->grad});
    if (node->grad) addInput(*node->grad);
    if (node->adjoint && node->adjoint != node->grad) pass.reachedParameters.push_back(node.get());
  }
}

void Capture::addResult(ir::Node& node) {
  if (node.capture != number_) return addInput(node);
  if (!known_.insert(&node).second) return;
  results_.emplace_back(&node);
  ++node.plans;
  if (node.isAlias()) return addResult(viewedBy(node));
  if (node.data) return;  // it lies in a parameter's gradient
  const MemoryPiece::PtrType block = state_.workspace->pool().allocate(node.bytes());
  node.bind(block, block->data());
  written_.push_back(&node);
}

void Capture::findResults() {
  std::erase_if(gradients_, [](const auto& pair) {
    return !pair.first->held() || pair.first->grad != pair.second;
  });
  for (const auto& [node, gradient] : gradients_) {
    addResult(*node);
    addResult(*gradient);
  }
  for (const ir::Ref& node : nodes_) {
    if (node->held() || isCalled(*node)) addResult(*node);
    if (!isCalled(*node)) continue;
    for (ir::Node* input : node->inputs()) addResult(*input);
  }
}

size_t Capture::ownBytes() const {
  size_t bytes = sizeof(Capture) + 2 * sizeof(ir::Node) * nodes_.size();  // with their kernels
  for (const ir::Ref& node : results_) bytes += node->isAlias() ? 0 : node->bytes();
  for (const Input& input : inputs_) {
    if (!input.isParameter && input.node->serial >= firstSerial_) bytes += input.node->bytes();
  }
  return bytes;
}

// What the program still holds becomes a constant, until the next clear().
void Capture::releaseNodes() noexcept {
  plan_.clear();
  for (const ir::Ref& node : results_) {
    --node->plans;
    if (node->asOf == 0) node->dropValue();
  }
  for (const ir::Ref& node : nodes_) {
    state_.tape.setCapture(*node, 0);
    node->trainable = node->recorded = node->pinned = false;
    node->done = true;
    node->readers = 0;
    node->dropInputs();
  }
  for (const Input& input : inputs_) --input.node->plans;
}

}  // namespace weft::detail

namespace weft {

Plan ExpressionGraph::capture(const std::function<void()>& step) {
  Plan plan;
  plan.capture_ = detail::Capture::of(*this, step);
  return plan;
}

Plan::Plan() = default;
Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

void Plan::run() {
  if (!capture_) throwError("run: the plan is empty");
  Ptr<detail::Capture>(capture_)->run();  // a callback may drop the plan
}

}  // namespace weft
