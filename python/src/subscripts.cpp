// Subscripts of numbers and slices. Those with arrays are in weft/_subscripts.py.
#include <weft/operators.h>

#include "bindings.h"
#include "integers.h"

namespace weft::python {
namespace {

Expr slicedAxis(const Expr& x, int axis, const nb::slice& range, std::vector<int>& extents) {
  Py_ssize_t start = 0, stop = 0, step = 0;
  if (PySlice_Unpack(range.ptr(), &start, &stop, &step) != 0) {
    const bool isOfType = PyErr_ExceptionMatches(PyExc_TypeError) != 0;
    if (!isOfType && PyErr_ExceptionMatches(PyExc_ValueError) == 0) nb::raise_python_error();
    PyErr_Clear();
    fail(isOfType ? Mistake::type : Mistake::value,
         "{} needs whole numbers, and a step that is not 0", nb::repr(range).c_str());
  }
  const Py_ssize_t count = PySlice_AdjustIndices(x->shape()[axis], &start, &stop, step);
  extents.push_back(static_cast<int>(count));
  if (step == 1 && count > 0) return narrow(x, axis, start, count);
  std::vector<IndexType> positions(count);
  for (Py_ssize_t i = 0; i < count; ++i) positions[i] = start + i * step;
  return index_select(x, axis, positions);
}

Expr pickedOnAxis(const Expr& x, int axis, int64_t index) {
  return narrow(x, axis, static_cast<size_t>(positionOn(index, axis, x->shape()[axis])), 1);
}

bool isBasic(nb::handle subscript) {
  int64_t index = 0;
  return subscript.is_none() || subscript.is(nb::ellipsis()) ||
         nb::isinstance<nb::slice>(subscript) ||
         (PyLong_CheckExact(subscript.ptr()) && nb::try_cast(subscript, index));
}

Value getItem(const Value& self, nb::handle key) {
  const nb::tuple subscripts =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int unnamed = self.rank();
  int ellipses = 0;
  for (const nb::handle subscript : subscripts) {
    if (!isBasic(subscript)) {
      const nb::object withArrays = nb::module_::import_("weft._subscripts").attr("with_arrays");
      return handleIn(withArrays(self, subscripts))->open();
    }
    unnamed -= !subscript.is_none() && !subscript.is(nb::ellipsis());
    ellipses += subscript.is(nb::ellipsis());
  }
  if (unnamed < 0)
    fail(Mistake::index, "{} subscripts are too many for shape {}", self.rank() - unnamed,
         tupleText(self.extents()));
  if (ellipses > 1) fail(Mistake::index, "a subscript can have only one ellipsis");
  Expr x = self.node;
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
    } else if (nb::isinstance<nb::slice>(subscript)) {
      x = slicedAxis(x, axis++, nb::borrow<nb::slice>(subscript), extents);
    } else {
      x = pickedOnAxis(x, axis++, nb::cast<int64_t>(subscript));
    }
  }
  keepUnnamed();
  return self.moved(x).reshaped(extents);
}

}  // namespace

void bindSubscripts(nb::class_<Handle>& expr, nb::module_& internal) {
  expr.def("__getitem__", getItem, "key"_a.none(),
           "As in NumPy: numbers, slices, None, an ellipsis, and arrays of positions or booleans.");
  internal.def("positions_on", [](const Value& indices, int axis, int extent) {
    return indices.like(positionsOn(indices.numbers(), axis, extent), Kind::index);
  });
}

}  // namespace weft::python
