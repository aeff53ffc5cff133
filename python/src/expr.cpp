// What an Expr tells of itself. Its methods are in weft/_methods.py.
#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

Tensor tensorOf(const Value& self) {
  self.graph.forward();
  if (!self.node->val()) throwError("the node is from before the last clear(), and has no value");
  return self.node->val();
}

bool isFloatParameter(const Value& self) {
  return self.node->type() == "param" && isFloat(self.type());
}

// Behind a writable array, each pass has to look for changes, which would slow inference down.
bool mayBeWritten(const Value& self) {
  return isFloatParameter(self) && !self.graph->isInference();
}

// What a plan gives is a copy, since its next run would change the array under its reader.
nb::object exportedArray(const Value& self, const Tensor& tensor) {
  if (self.node->isCaptured()) return copyOf(tensor, self.form);
  return arrayOf(tensor, self.form, self.graph, mayBeWritten(self));
}

nb::object valueArray(const Value& self) { return exportedArray(self, tensorOf(self)); }

nb::object gradientArray(const Value& self) {
  self.graph.requireNotDifferentiating();
  const bool hasGradient = self.form.kind == Kind::plain && self.node->grad();
  return hasGradient ? exportedArray(self, self.node->grad()) : nb::none();
}

void assign(const Value& self, const Operand& values) {
  const bool isConstant = self.node->type() == "const";
  if (!isConstant && !isFloatParameter(self))
    throwError("only a constant or a float parameter can be assigned");
  const Operand all{arrayHelper("spread")(values.object, self.extents())};
  assignedElementsOf(all, self.node->value_type(), self.form.kind).copier()->apply(tensorOf(self));
  releaseObjects();
}

nb::object itemOf(const Value& self) {
  if (self.count() != 1)
    fail(Mistake::value, "only one element can become a number, and shape {} has {}",
         tupleText(self.extents()), self.count());
  return arrayOf(tensorOf(self), self.form, self.graph, false).attr("item")();
}

void setTrainable(const Value& self, bool trainable) {
  self.graph.requireNotDifferentiating();
  if (trainable && !isFloat(self.type()))
    fail(Mistake::type, "only floats have gradients, not {}; give the constant a float dtype",
         nameOf(self.type()));
  self.node->setTrainable(trainable);
}

}  // namespace

void bindExpr(nb::class_<Handle>& expr) {
  expr.def_prop_rw(
          "value", valueArray, assign,
          nb::for_getter(nb::sig("def value(self, /) -> numpy.typing.NDArray[typing.Any]")),
          "Runs the nodes that wait, and gives the value without a copy. It stays valid after "
          "clear().\n\n"
          "That of a training graph's parameter can be written to, and follows its updates. "
          "A constant can be\nassigned to, and a plan's result comes as a copy.")
      .def_prop_ro(
          "grad", gradientArray,
          nb::sig("def grad(self, /) -> numpy.typing.NDArray[typing.Any] | None"),
          "The gradient, without a copy, or None before backward(). The next one overwrites a "
          "parameter's.")
      .def("item", itemOf, nb::sig("def item(self) -> typing.Any"),
           "The only element, as a number.")
      .def_prop_ro(
          "graph", [](const Handle& self) { return nb::borrow(self.graph().self); },
          nb::sig("def graph(self, /) -> Graph"), "The graph that it belongs to.")
      .def_prop_ro(
          "shape", [](const Handle& self) { return nb::tuple(nb::cast(self.extents())); },
          nb::sig("def shape(self, /) -> tuple[int, ...]"), "Its extents. A scalar has ().")
      .def_prop_ro(
          "ndim", [](const Handle& self) { return self.extents().size(); }, "The number of axes.")
      .def_prop_ro(
          "dtype",
          [](const Value& self) {
            return arrayHelper("dtype_of")(nameOf(self.form.typeOf(self.node->storedType())));
          },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any] | str"),
          "NumPy's type, or the name of one that it lacks.\n\n"
          "A frozen parameter keeps its file's type, which operators widen to the graph's.")
      .def_prop_ro(
          "name", [](const Value& self) { return self.node->name(); }, "A parameter's name.")
      .def_prop_rw(
          "trainable", [](const Value& self) { return self.node->trainable(); }, setTrainable,
          "Whether it gets a gradient. Set it on a constant before building on that.")
      .def("__hash__", [](nb::handle self) { return reinterpret_cast<uintptr_t>(self.ptr()) / 16; })
      .def("__repr__", [](const Value& self) {
        return formatMessage("<weft.Expr {} {} {}>", self.node->type(), tupleText(self.extents()),
                             nameOf(self.type()));
      });
}

}  // namespace weft::python
