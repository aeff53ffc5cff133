// Captured steps.
#include <weft/bounded_plan.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

/// The Python objects that a plan holds: its step, and what that returned. They may hold the plan
/// in turn, a cycle that Python's collector has to see.
class HeldObjects {
 public:
  Ptr<nb::object> hold(nb::object object) {
    std::erase_if(objects_, [](const Weak<nb::object>& each) { return each.expired(); });
    auto held = New<nb::object>(std::move(object));
    objects_.push_back(held);
    return held;
  }
  int traverse(visitproc visit, void* arg) const {
    for (const Weak<nb::object>& each : objects_) {
      if (const auto held = each.lock()) Py_VISIT(held->ptr());
    }
    return 0;
  }
  void clear() {
    for (const Weak<nb::object>& each : std::exchange(objects_, {})) {
      if (const auto held = each.lock()) *held = nb::none();
    }
  }

 private:
  std::vector<Weak<nb::object>> objects_;
};

/// Python's Plan. Holding what the step returned is what makes those nodes the plan's results.
class CapturedStep {
 public:
  CapturedStep(const Ptr<ExpressionGraph>& graph, const nb::callable& step,
               const std::vector<Expr>& bounds)
      : held(New<HeldObjects>()),
        plan_(graph, bounds,
              [objects = held, function = held->hold(step)](const std::vector<Expr>& inputs) {
                return objects->hold((*function)(*nb::cast(inputs)));
              }) {
    for (const Expr& bound : bounds) types_.push_back(bound->value_type());
  }

  nb::object run(const nb::args& values) {
    if (values.size() != types_.size())
      throwError("run: the step has {} inputs, but got {}", types_.size(), values.size());
    // All are converted before any is written, since one may be an array over another's bound.
    std::vector<Elements> inputs;
    inputs.reserve(types_.size());
    for (size_t i = 0; i < types_.size(); ++i)
      inputs.push_back(assignedElementsOf({nb::borrow(values[i])}, types_[i]));
    for (size_t i = 0; i < types_.size(); ++i)
      inputs[i].copier()->apply(plan_.input(i, inputs[i].shape));
    inputs.clear();
    releaseArrays();
    return *std::static_pointer_cast<nb::object>(plan_.run());
  }

  Ptr<HeldObjects> held;

 private:
  UntypedBoundedPlan plan_;
  std::vector<Type> types_;
};

int traverseStep(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<CapturedStep>(self)->held->traverse(visit, arg) : 0;
}

int clearStep(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<CapturedStep>(self)->held->clear();
  return 0;
}

CapturedStep capture(const Ptr<ExpressionGraph>& graph, const nb::callable& step,
                     const nb::args& arguments) {
  std::vector<Expr> bounds(arguments.size());
  for (size_t i = 0; i < bounds.size(); ++i) {
    if (!nb::try_cast(arguments[i], bounds[i]))
      throwError("capture: bound {} must be a constant of the graph, such as graph.zeros(shape)",
                 i);
  }
  return {graph, step, bounds};
}

}  // namespace

void bindPlans(nb::module_& module, nb::class_<ExpressionGraph>& graph) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverseStep)},
                                {Py_tp_clear, reinterpret_cast<void*>(clearStep)},
                                {0, nullptr}};
  nb::class_<CapturedStep>(module, "Plan", nb::is_final(), nb::type_slots(slots),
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
