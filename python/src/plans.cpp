// Captured steps.
#include <weft/bounded_plan.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

/// Python's Plan. Holding what the step returned is what makes those nodes the plan's results.
class CapturedStep {
 public:
  CapturedStep(const Locked& graph, const nb::callable& step, const std::vector<Value>& bounds)
      : inputs_(inputsOf(bounds)),
        plan_(graph, {graph.engine(), nodesOf(bounds), engineStep(graph.state(), step)}) {}

  nb::object run(const nb::args& values) {
    if (values.size() != inputs_.size())
      throwError("run: the step has {} inputs, but got {}", inputs_.size(), values.size());
    // All are converted before any is written, since one may be an array over another's bound.
    std::vector<Elements> arrays;
    arrays.reserve(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      arrays.push_back(
          assignedElementsOf({nb::borrow(values[i])}, inputs_[i].type, inputs_[i].form.kind));
    }
    const Locked graph = plan_.lock();
    UntypedBoundedPlan& plan = plan_.under(graph);
    const Ptr<void> results = graph.run([&] {
      for (size_t i = 0; i < arrays.size(); ++i)
        arrays[i].copier()->apply(plan.input(i, arrays[i].shape));
      arrays.clear();
      return plan.run();
    });
    return *std::static_pointer_cast<nb::object>(results);
  }

  int traverse(visitproc visit, void* arg) const {
    const int stop = plan_.traverse(visit, arg);
    return stop != 0 ? stop : held_->traverse(visit, arg);
  }
  void clear() { held_->clear(); }

 private:
  struct Input {
    Type type;
    Form form;
  };

  static std::vector<Input> inputsOf(const std::vector<Value>& bounds) {
    std::vector<Input> inputs;
    inputs.reserve(bounds.size());
    for (const Value& bound : bounds) inputs.push_back({bound.node->value_type(), bound.form});
    return inputs;
  }

  UntypedBoundedPlan::Step engineStep(Graph& graph, const nb::callable& step) const {
    return [&graph, inputs = inputs_, held = held_,
            function = held_->hold(step)](const std::vector<Expr>& nodes) {
      const GraphLock::Callback callback(*graph.lock, GraphLock::Callback::buildsNodes);
      nb::list arguments;
      for (size_t i = 0; i < nodes.size(); ++i)
        arguments.append(Value{Locked(graph), nodes[i], inputs[i].form});
      return held->hold((*function)(*arguments));
    };
  }

  /// The step, and what it returned.
  Ptr<HeldObjects> held_ = New<HeldObjects>();
  std::vector<Input> inputs_;
  Owned<UntypedBoundedPlan> plan_;
};

CapturedStep capture(const Locked& graph, const nb::callable& step, const nb::args& arguments) {
  graph.forward();
  std::vector<Value> bounds;
  for (const nb::handle argument : arguments) {
    if (!handleIn(argument))
      fail(Mistake::type,
           "capture: bound {} must be a constant of the graph, such as graph.zeros(shape)",
           bounds.size());
    bounds.push_back(handleIn(argument)->open());
  }
  return {graph, step, bounds};
}

}  // namespace

void bindPlans(nb::module_& module, nb::class_<Graph>& graph) {
  nb::class_<CapturedStep>(module, "Plan", nb::is_final(), collectorSlots<CapturedStep>(),
                           "A step that Graph.capture has planned.")
      .def("run", &CapturedStep::run,
           nb::sig("def run(self, *inputs: numpy.typing.ArrayLike) -> typing.Any"),
           "Computes the step from the current constants and parameters, with fresh random "
           "numbers.\n\n"
           "Takes an array for each bound, of at most its extents. Returns what the step "
           "returned,\nwhose nodes now have the new values.");
  graph.def("capture", capture, "step"_a, "bounds"_a,
            nb::sig("def capture(self, step: typing.Callable[..., typing.Any], *bounds: Expr) -> "
                    "Plan"),
            "Calls `step`, which builds nodes and may call backward(), and plans it without "
            "running it.\n\n"
            "`bounds` are constants with the largest shapes of the step's arguments, which each "
            "run then\ngives. The step is called again for each new combination of shapes. Other "
            "constants that it\nreads get new values by `x.value = batch`.");
}

}  // namespace weft::python
