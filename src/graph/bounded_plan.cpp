// One captured step for each combination of its inputs' shapes.
#include "weft/bounded_plan.h"

#include <algorithm>
#include <list>

#include "graph/capture.h"
#include "graph/node_handle.h"
#include "graph/state.h"
#include "ir/build.h"

namespace weft {

class UntypedBoundedPlan::State {
 public:
  State(const Ptr<ExpressionGraph>& graph, std::vector<Expr> bounds, Step step)
      : graph_(graph),
        state_(detail::GraphState::of(*graph).ready("capture")),
        bounds_(std::move(bounds)),
        step_(std::move(step)),
        switches_{state_.training, state_.checkpointing, state_.nameSpace},
        isInference_(graph->isInference()) {
    for (const Expr& bound : bounds_) {
      const ir::Node& node = state_.own("capture", bound);
      if (node.op != ir::Op::Constant)
        throwError("capture: the bound {} is not a constant", describe(node));
      if (std::ranges::count(bounds_, bound) > 1)
        throwError("capture: {} is the bound of more than one input", describe(node));
      shapes_.push_back(node.shape);
    }
    variants_.push_back(captureCurrentShapes());
    largest_ = variants_.front();
    for (const Expr& bound : bounds_) tensors_.push_back(tensorOf(coreOf(bound)));
  }

  Tensor input(size_t number, const Shape& shape) {
    if (number >= bounds_.size())
      throwError("input: the step has {} inputs, and none with the number {}", bounds_.size(),
                 number);
    const Shape& bound = largest_->shapes[number];
    const auto fits = [](int extent, int most) { return extent >= 0 && extent <= most; };
    if (!std::ranges::equal(shape, bound, fits)) {
      throwError("input {}: the shape {} is not within the bound {}", number, bracketed(shape),
                 bracketed(bound));
    }
    tensors_[number]->reset(bounds_[number]->val()->memory());  // which may have moved
    tensors_[number]->shape() = shapes_[number] = shape;
    return tensors_[number];
  }

  Ptr<void> run() {
    if (variants_.front()->shapes != shapes_) changeVariant();
    const Ptr<Variant> current = variants_.front();
    current->capture->run();
    return current->results;
  }

 private:
  /// The switches of a graph that change what a step builds.
  struct Switches {
    bool training, checkpointing;
    std::string nameSpace;

    void swapWith(detail::GraphState& state) noexcept {
      std::swap(training, state.training);
      std::swap(checkpointing, state.checkpointing);
      std::swap(nameSpace, state.nameSpace);
    }
  };

  struct Variant {
    std::vector<Shape> shapes;
    UPtr<detail::Capture> capture;
    Ptr<void> results;
    size_t bytes = 0;
  };

  void changeVariant() {
    const Ptr<Variant> last = variants_.front();
    last->capture->prepareToRun();  // the nodes that wait may read its results
    const auto found = std::ranges::find(variants_, shapes_, &Variant::shapes);
    if (found != variants_.end()) {
      variants_.splice(variants_.begin(), variants_, found);
    } else {
      variants_.push_front(captureCurrentShapes());
      dropLeastRecent();
    }
    last->capture->forgetResults();
  }

  Ptr<Variant> captureCurrentShapes() {
    if (graph_->isInference() != isInference_)
      throwError(
          "run: setInference has changed the graph since the capture; capture the step again");
    struct AsAtFirst {
      detail::GraphState& state;
      Switches switches;
      ~AsAtFirst() { switches.swapWith(state); }
    } asAtFirst{state_, switches_};
    asAtFirst.switches.swapWith(state_);

    const auto variant = New<Variant>();
    variant->shapes = shapes_;
    variant->capture = detail::Capture::of(*graph_, [&] {
      std::vector<Expr> inputs;
      inputs.reserve(bounds_.size());
      for (size_t i = 0; i < bounds_.size(); ++i) {
        const ir::Ref view = ir::part(&coreOf(bounds_[i]), 0, variant->shapes[i]);
        view->role = ir::RootRole::Never;
        inputs.push_back(exprOf(*view));
      }
      variant->results = step_(inputs);
    });
    variant->bytes = variant->capture->ownBytes();
    return variant;
  }

  // The largest stays: it keeps the step's constants through clear().
  void dropLeastRecent() {
    constexpr size_t kMostBytes = size_t{256} << 20;
    size_t bytes = 0;
    variants_.remove_if([&](const Ptr<Variant>& each) {
      if (each == largest_) return false;
      const bool isFirst = bytes == 0;
      bytes += each->bytes;
      return !isFirst && bytes > kMostBytes;
    });
  }

  Ptr<ExpressionGraph> graph_;
  detail::GraphState& state_;
  std::vector<Expr> bounds_;
  Step step_;
  Switches switches_;
  bool isInference_;

  /// For the next run. The tensors are the front parts of the bounds' memory.
  std::vector<Shape> shapes_;
  std::vector<Tensor> tensors_;
  /// The one that ran last comes first.
  std::list<Ptr<Variant>> variants_;
  Ptr<Variant> largest_;
};

UntypedBoundedPlan::UntypedBoundedPlan(const Ptr<ExpressionGraph>& graph, std::vector<Expr> bounds,
                                       Step step) {
  if (!graph) throwError("capture: the graph is null");
  if (!step) throwError("capture: the function is empty");
  state_ = New<State>(graph, std::move(bounds), std::move(step));
}

// A handle of the caller's own, since the step or a callback may drop the plan.
Ptr<UntypedBoundedPlan::State> UntypedBoundedPlan::state() const {
  if (!state_) throwError("the plan was moved from");
  return state_;
}

Tensor UntypedBoundedPlan::input(size_t number, const Shape& shape) {
  return state()->input(number, shape);
}

Ptr<void> UntypedBoundedPlan::run() { return state()->run(); }

}  // namespace weft
