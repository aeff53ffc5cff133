// The passes: forward, backward and clear.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "exec/autodiff.h"
#include "graph/capture.h"
#include "graph/node_handle.h"
#include "graph/state.h"
#include "ir/build.h"

namespace weft {

using detail::GraphState;

namespace {

/// Spans a pass. If it ends before `finish()`, the graph needs a `clear()`.
class Running {
 public:
  Running(GraphState& state, const char* call)
      : state_(state), keepAlive_(state.tape.graph->weak_from_this().lock()) {
    if (state.running) throwError("{}: the graph is already running", call);
    if (state.needsClear) throwError("{}: an earlier pass failed; call clear() first", call);
    for (const GraphState* user : *state.workspaceUsers) {
      if (user != &state) user->context->setDevice();  // its kernels may still use the workspace
    }
    state.running = state.needsClear = true;
    state.context->setCapturing(false);  // what a capture computes only once, it computes now
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    state_.planner.abandon();
    state_.context->setCapturing(state_.capture != nullptr);
    state_.running = state_.tape.buildingBackward = false;
    state_.root = nullptr;
  }

  void finish() { state_.needsClear = false; }

 private:
  GraphState& state_;
  Ptr<ExpressionGraph> keepAlive_;  // a callback may drop the program's last handle
};

// New parameters draw their random numbers before any mask does, as they do for a captured step.
void allocateParameters(GraphState& state) {
  bool areAnyNew = false;
  for (const auto& [type, set] : state.parameterSets) {
    for (const Expr& parameter : set.store->allocateNew()) {
      state.tape.enlist(coreOf(parameter));
      areAnyNew = true;
    }
  }
  if (!areAnyNew) return;
  std::ranges::stable_partition(state.tape.pending, [](const ir::Ref& node) {
    return node->op == ir::Op::Param && !node->done && node->hook && !node->hook->isOpaque();
  });
}

/// Those that the pass trains or prints, or of which the program holds a view.
void widenParametersInUse(GraphState& state, const std::vector<ir::Ref>& nodes) {
  std::vector<ir::Node*> needed;
  for (const ir::Ref& node : nodes) {
    if (node->isAlias() ? node->held() : node->isNarrow && node->observed)
      needed.push_back(&viewedBy(*node));
    for (ir::Node* input : node->inputs()) {
      if (input->isNarrow && input->trainable) needed.push_back(input);
    }
  }
  state.widen(std::move(needed));
}

/// Removes `wanted` and what they need from `pending`, and returns those.
std::vector<ir::Ref> extractAncestors(std::vector<ir::Ref>& pending,
                                      std::vector<ir::Node*> wanted) {
  for (ir::Node* node : wanted) node->marked = true;
  for (auto node = pending.rbegin(); node != pending.rend(); ++node) {
    if (!(*node)->marked) continue;
    for (ir::Node* input : (*node)->inputs()) {
      if (!std::exchange(input->marked, true)) wanted.push_back(input);
    }
  }
  std::vector<ir::Ref> ancestors;
  std::ranges::copy_if(pending, std::back_inserter(ancestors), &ir::Node::marked);
  std::erase_if(pending, [](const ir::Ref& node) { return node->marked; });
  for (ir::Node* node : wanted) node->marked = false;
  return ancestors;
}

/// Puts each watch's call behind the last step that writes one of its parameters' gradients.
std::function<void(ir::Node&)> watcherOf(GraphState& state,
                                         std::span<const GradientWatch> watches) {
  if (watches.empty()) return {};
  std::unordered_map<const ir::Node*, size_t> places;
  for (const ir::Ref& node : state.tape.history) {
    if (node->op == ir::Op::Param) places.emplace(node.get(), places.size());
  }
  const auto addCall = [&tape = state.tape](const GradientWatch& watch) {
    ir::host(tape, Type::float32, {0}, {}, [&watch](ir::Node&) { watch.whenComplete(); });
  };
  // The pass goes backwards, so it reaches the earliest parameter last.
  std::unordered_multimap<const ir::Node*, const GradientWatch*> waiting;
  for (const GradientWatch& watch : watches) {
    const ir::Node* earliest = nullptr;
    for (const Expr& parameter : watch.parameters) {
      const auto place = places.find(&state.own("backward", parameter));
      if (place != places.end() && (!earliest || place->second < places[earliest]))
        earliest = place->first;
    }
    if (earliest) {
      waiting.emplace(earliest, &watch);
    } else {
      addCall(watch);
    }
  }
  return [waiting, addCall](ir::Node& parameter) {
    for (auto [each, end] = waiting.equal_range(&parameter); each != end; ++each)
      addCall(*each->second);
  };
}

}  // namespace

void GraphState::runForward(std::vector<ir::Ref>& nodes) {
  if (capture) capture->requireRepeatable(nodes);
  Running span(*this, "forward");
  tape.seal();
  if (narrowParameters > 0) widenParametersInUse(*this, nodes);
  catchUpWithWrites(nodes);
  tape.memo.dropUnused();
  std::ranges::copy_if(nodes, std::back_inserter(tape.history), &ir::Node::recorded);
  if (capture) capture->takeForward(nodes);
  planner.scheduleForward(
      nodes, {.onlyCheckpoints = checkpointing, .recomputesCheapValues = context->getFusion()});
  planner.planAndRun(resources(), &inspector);
  span.finish();
}

void GraphState::runBackward(ir::Node* from, bool reset, float clipValue,
                             std::span<const GradientWatch> watches) {
  if (capture && !watches.empty()) throwError("capture: no run could call the gradient watches");
  Running span(*this, "backward");
  for (const auto& [type, set] : parameterSets) set.store->allocateGradients();
  if (reset) forgetReached();
  root = from;
  std::vector<ir::Node*> unreached;
  if (from) {
    tape.recallAncestors(*from);
    catchUpWithWrites(tape.history);
    if (capture) capture->dateHistory();
    tape.buildingBackward = true;
    unreached = exec::buildBackward(
        tape, *from, {!reset, clipValue, context->getFusion(), watcherOf(*this, watches)},
        inspector);
  }
  if (capture) {
    capture->takeBackward(std::move(unreached), reset);
  } else {
    if (reset) zeroUnreachedGradients();
    planner.scheduleBackward(tape.pending, tape.history, unreached);
  }
  for (const ir::Ref& node : tape.history) node->adjoint.reset();
  planner.planAndRun(resources(), nullptr);
  tape.closeStretch(from);
  span.finish();
}

void GraphState::recompute(ir::Node& node) {
  // A planner of its own, as the program may ask in the middle of a pass.
  exec::Planner again;
  try {
    if (!running) catchUpWithWrites(std::array{ir::Ref(&node)});
    again.scheduleAgain(node);
    again.planAndRun(resources(), nullptr);
  } catch (...) {
    again.abandon();
    needsClear = true;
    throw;
  }
}

void ExpressionGraph::forward() {
  allocateParameters(state_->ready("forward"));
  state_->runForward(state_->tape.pending);
}

// Looking for new parameters costs too little to be worth a way to get it wrong.
void ExpressionGraph::forwardNext() { forward(); }

void ExpressionGraph::forward(std::list<Expr>& tape, bool /*finalPass*/) {
  GraphState& state = state_->ready("forward");
  std::vector<ir::Node*> wanted;
  for (const Expr& node : tape) wanted.push_back(&state.own("forward", node));
  allocateParameters(state);
  std::vector<ir::Ref> nodes = extractAncestors(state.tape.pending, std::move(wanted));
  state.runForward(nodes);
  for (const Expr& node : tape) {
    if (!state.capture) node->val();  // brings back what checkpointing let go
  }
  tape.clear();
}

void ExpressionGraph::backward(bool reset, float clipValue) {
  GraphState& state = state_->ready("backward");
  ir::Tape& tape = state.tape;
  const auto waiting = std::ranges::find(tape.pending, false, &ir::Node::done);
  if (waiting != tape.pending.end())
    throwError("backward: {} has not run; call forward() first", describe(**waiting));
  if (!tape.pending.empty()) forward();  // parameters that were only looked up
  state.runBackward(exec::findRoot(tape), reset, clipValue);
}

ir::Node& GraphState::prepareRoot(const Expr& loss) {
  ir::Node& node = own("backward", loss);
  if (!node.trainable || !isFloat(node.type))
    throwError("backward: {} depends on nothing that is trainable", describe(node));
  if (capture) capture->requireFollowed(node);
  if ((node.op == ir::Op::Param && !tape.inference) || node.capture != 0) tape.enlist(node);
  graphOf(tape).forward();
  if (!node.recorded || (tape.inference && node.op == ir::Op::Param))
    throwError("backward: the steps to {} are not on record: it needs a training graph",
               describe(node));
  return node;
}

void ExpressionGraph::backward(Expr loss, bool reset, float clipValue) {
  state_->runBackward(&state_->ready("backward").prepareRoot(loss), reset, clipValue);
}

void ExpressionGraph::backwardWatching(Expr loss, const std::vector<GradientWatch>& watches,
                                       bool reset) {
  state_->runBackward(&state_->ready("backward").prepareRoot(loss), reset, 0, watches);
}

void ExpressionGraph::backprop() {
  forward();
  backward();
}

bool ExpressionGraph::fits() {
  struct NoGrowth {
    Ptr<Allocator> workspace;
    ~NoGrowth() { workspace->throwAtReallocation(false); }
  } const noGrowth{allocator()};
  noGrowth.workspace->throwAtReallocation(true);
  try {
    backprop();
    return true;
  } catch (const AllocationException&) {
    return false;
  }
}

void ExpressionGraph::clear() {
  if (!state_->context) return;
  const std::vector<GraphState*>& graphs = *state_->workspaceUsers;
  if (std::ranges::any_of(graphs, &GraphState::running)) throwError("clear: the graph is running");
  if (std::ranges::any_of(graphs, &GraphState::capture))
    throwError("capture: a step cannot call clear(), and has no need to");
  for (GraphState* graph : graphs) {
    graph->tape.clear();
    graph->needsClear = false;
  }
  state_->workspace->clear();
}

void ExpressionGraph::removeAsRoot(Expr node) {
  state_->own("removeAsRoot", node).role = ir::RootRole::Never;
}

}  // namespace weft
