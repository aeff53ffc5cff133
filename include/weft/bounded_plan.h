#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "weft/graph.h"

namespace weft {

/// The part of a BoundedPlan that does not depend on the type of its results.
class UntypedBoundedPlan {
 public:
  using Step = std::function<Ptr<void>(const std::vector<Expr>& inputs)>;

  UntypedBoundedPlan(const Ptr<ExpressionGraph>& graph, std::vector<Expr> bounds, Step step);

  /// Gives input `number` this shape from the next run on, and returns its tensor, for the caller
  /// to fill. The shape has the rank of its bound, and no larger extent.
  Tensor input(size_t number, const Shape& shape);
  /// Runs the step, and returns what the step returned for the inputs' current shapes.
  Ptr<void> run();

 private:
  class State;
  Ptr<State> state() const;

  Ptr<State> state_;
};

/// A captured step whose inputs change their shapes from run to run, up to a bound. A run computes
/// no padding, and gives the bits of the step built anew on inputs of those shapes.
///
/// Each combination of shapes has a Plan of its own. The first run with new shapes calls the step
/// to capture it, so whatever the step refers to must last as long as this object.
template <class Results>
class BoundedPlan {
 public:
  /// `bounds` are constants of the largest shapes, whose memory the inputs take over. `step` gets
  /// the inputs as a `std::vector<Expr>`, and returns the nodes to be read, in any container.
  template <class Step>
  BoundedPlan(const Ptr<ExpressionGraph>& graph, std::vector<Expr> bounds, Step step)
      : plan_(graph, std::move(bounds),
              [step = std::move(step)](const std::vector<Expr>& inputs) mutable -> Ptr<void> {
                if constexpr (std::is_void_v<Results>) {
                  step(inputs);
                  return nullptr;
                } else {
                  return New<Results>(step(inputs));
                }
              }) {}

  /// See UntypedBoundedPlan::input.
  Tensor input(size_t number, const Shape& shape) { return plan_.input(number, shape); }

  /// As Plan::run. Reading the results of a run with other shapes is an Error from now on.
  Results run() {
    const Ptr<void> results = plan_.run();
    if constexpr (!std::is_void_v<Results>) return *static_cast<Results*>(results.get());
  }

 private:
  UntypedBoundedPlan plan_;
};

template <class Step>
BoundedPlan(const Ptr<ExpressionGraph>&, std::vector<Expr>, Step)
    -> BoundedPlan<std::decay_t<std::invoke_result_t<Step&, const std::vector<Expr>&>>>;

}  // namespace weft
