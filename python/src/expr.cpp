// What an Expr tells of itself, and its subscripts.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

Tensor valueOf(const Handle& self) {
  self.graph->forward();
  if (!self.node->val()) throwError("the node is from before the last clear(), and has no value");
  return self.node->val();
}

bool isFloatParameter(const Handle& self) {
  return self.node->type() == "param" && isFloat(self.node->value_type());
}

// Behind a writable array, each pass has to look for changes, which would slow inference down.
bool mayBeWritten(const Handle& self) {
  return isFloatParameter(self) && !self.graph->isInference();
}

// What a plan gives is a copy, since its next run would change the array under its reader.
nb::object arrayOf(const Handle& self, const Tensor& tensor) {
  const nb::object view = python::arrayOf(tensor, mayBeWritten(self));
  return self.node->isCaptured() ? view.attr("copy")() : view;
}

nb::object valueArray(const Handle& self) { return arrayOf(self, valueOf(self)); }

void assign(const Handle& self, const Operand& values) {
  const bool isConstant = self.node->type() == "const";
  if (!isConstant && !isFloatParameter(self))
    throwError("only a constant or a float parameter can be assigned");
  const Shape shape = self.node->shape();
  const nb::object spread = nb::module_::import_("weft._arrays").attr("spread");
  const Operand all{spread(values.object, std::vector<int>(shape.begin(), shape.end()))};
  assignedElementsOf(all, self.node->value_type()).copier()->apply(valueOf(self));
  releaseArrays();
}

nb::object itemOf(const Handle& self) {
  const Tensor value = valueOf(self);
  if (value->size() != 1) throwError("only one element can become a number, not {}", value->size());
  return python::arrayOf(value, false).attr("item")();
}

nb::tuple shapeOf(const Handle& self) {
  const Shape& shape = self.node->shape();
  return nb::tuple(nb::cast(std::vector<int>(shape.begin(), shape.end())));
}

/// Applies one subscript to an axis, and appends the extents that take its place.
Expr subscripted(const Expr& x, int axis, nb::handle subscript, std::vector<int>& extents) {
  const int extent = x->shape()[axis];
  if (nb::isinstance<nb::slice>(subscript)) {
    const auto [start, stop, step, count] = nb::borrow<nb::slice>(subscript).compute(extent);
    extents.push_back(static_cast<int>(count));
    if (step == 1 && count > 0) return narrow(x, axis, start, count);
    std::vector<IndexType> positions(count);
    for (size_t i = 0; i < count; ++i) positions[i] = start + static_cast<Py_ssize_t>(i) * step;
    return index_select(x, axis, positions);
  }
  const auto index = nb::cast<int64_t>(subscript);
  if (index < -extent || index >= extent)
    throw nb::index_error(
        formatMessage("index {} is outside axis {}, of extent {}", index, axis, extent).c_str());
  return narrow(x, axis, index < 0 ? index + extent : index, 1);
}

bool isBasic(nb::handle subscript) {
  int64_t index = 0;
  return subscript.is_none() || subscript.is(nb::ellipsis()) ||
         nb::isinstance<nb::slice>(subscript) ||
         (PyLong_CheckExact(subscript.ptr()) && nb::try_cast(subscript, index));
}

Expr getItem(Expr x, nb::handle key) {
  const nb::tuple subscripts =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int unnamed = static_cast<int>(x->shape().size());
  int ellipses = 0;
  for (const nb::handle subscript : subscripts) {
    if (!isBasic(subscript))
      return nb::cast<Expr>(
          nb::module_::import_("weft._subscripts").attr("with_arrays")(x, subscripts));
    unnamed -= !subscript.is_none() && !subscript.is(nb::ellipsis());
    ellipses += subscript.is(nb::ellipsis());
  }
  if (unnamed < 0) throw nb::index_error("there are more subscripts than axes");
  if (ellipses > 1) throw nb::index_error("a subscript can have only one ellipsis");
  std::vector<int> extents;
  int axis = 0;
  const auto keepUnnamed = [&] {
    for (; unnamed > 0; --unnamed) extents.push_back(x->shape()[axis++]);
  };
  for (const nb::handle subscript : subscripts) {
    if (subscript.is_none()) {
      extents.push_back(1);
    } else if (subscript.is(nb::ellipsis())) {
      keepUnnamed();
    } else {
      x = subscripted(x, axis++, subscript, extents);
    }
  }
  keepUnnamed();
  return reshape(x, Integers{extents}.shape());
}

void bindReading(nb::class_<Handle>& expr) {
  expr.def_prop_rw(
          "value", valueArray, assign,
          nb::for_getter(nb::sig("def value(self, /) -> numpy.typing.NDArray[typing.Any]")),
          "Runs the nodes that wait, and gives the value without a copy. It stays valid after "
          "clear().\n\n"
          "That of a training graph's parameter can be written to, and follows its updates. "
          "A constant can be\nassigned to, and a plan's result comes as a copy.")
      .def_prop_ro(
          "grad",
          [](const Handle& self) {
            return self.node->grad() ? arrayOf(self, self.node->grad()) : nb::none();
          },
          nb::sig("def grad(self, /) -> numpy.typing.NDArray[typing.Any] | None"),
          "The gradient, without a copy, or None before backward(). The next one overwrites a "
          "parameter's.")
      .def("item", itemOf, nb::sig("def item(self) -> float"), "The only element, as a number.")
      .def("__float__", [](const Handle& self) { return nb::float_(itemOf(self)); })
      .def("__bool__", [](const Handle& self) { return nb::bool_(itemOf(self)); })
      .def(
          "__array__",
          [](const Handle& self, nb::handle dtype, nb::handle copy) {
            return nb::module_::import_("weft._arrays")
                .attr("exported")(valueArray(self), dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                  "numpy.typing.NDArray[typing.Any]"))
      .def("__dlpack__",
           [](const Handle& self, const nb::kwargs& options) {
             return valueArray(self).attr("__dlpack__")(**options);
           })
      .def("__dlpack_device__", [](const Handle&) { return std::tuple(1, 0); });
}

}  // namespace

void bindExpr(nb::class_<Handle>& expr) {
  bindReading(expr);
  expr.def_prop_ro(
          "graph", [](const Handle& self) { return self.graph; }, "The graph that it belongs to.")
      .def_prop_ro("shape", shapeOf, nb::sig("def shape(self, /) -> tuple[int, ...]"),
                   "Its extents. A scalar has (1,).")
      .def_prop_ro(
          "ndim", [](const Handle& self) { return self.node->shape().size(); },
          "The number of axes.")
      .def_prop_ro(
          "dtype",
          [](const Handle& self) {
            return nb::module_::import_("weft._arrays")
                .attr("dtype_of")(formatMessage("{}", self.node->storedType()));
          },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any] | str"),
          "NumPy's type, or the name of one that it lacks.\n\n"
          "A frozen parameter keeps its file's type, which operators widen to the graph's.")
      .def_prop_ro(
          "is_boolean", [](const Handle& self) { return self.node->isBoolean(); },
          "Whether its 0s and 1s are truth values, as those of a comparison are.")
      .def_prop_ro(
          "name", [](const Handle& self) { return self.node->name(); }, "A parameter's name.")
      .def_prop_rw(
          "trainable", [](const Handle& self) { return self.node->trainable(); },
          [](const Handle& self, bool trainable) { self.node->setTrainable(trainable); },
          "Whether it gets a gradient. Set it on a constant before building on that.")
      .def("__len__", [](const Handle& self) { return self.node->shape()[0]; })
      .def("__getitem__", getItem, "key"_a.none(),
           "As in NumPy: numbers, slices, None, an ellipsis, and arrays of positions or booleans.")
      .def("__hash__", [](nb::handle self) { return reinterpret_cast<uintptr_t>(self.ptr()) / 16; })
      .def("__repr__", [](const Handle& self) {
        return nb::str("<weft.Expr {} {} {}>")
            .format(self.node->type(), shapeOf(self), formatMessage("{}", self.node->value_type()));
      });
  expr.attr("__array_ufunc__") = nb::none();  // so that `array + expr` is ours
}

}  // namespace weft::python
