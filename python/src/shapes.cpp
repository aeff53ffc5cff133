// Operators that rearrange elements of any type. More are in weft/_shapes.py.
#include <weft/operators.h>

#include <numeric>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

/// Methods take `(2, 3)` and `2, 3` alike.
std::vector<int> joined(const char* name, Integers first, const nb::args& more) {
  for (const nb::handle each : more) {
    if (!nb::try_cast(each, first.values.emplace_back()))
      fail(Mistake::type, "{}: {} is no extent or axis", name, nb::repr(each).c_str());
  }
  return std::move(first.values);
}

Value reshapedTo(const Value& x, const Integers& shape, const nb::args& more) {
  const std::vector<int> given = joined("reshape", shape, more);
  std::vector<int> extents = given;
  const auto open = std::ranges::find(extents, -1);
  if (open != extents.end()) *open = 1;
  const double known = std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies());
  const auto count = static_cast<double>(x.count());
  const bool fits = open == extents.end()
                        ? known == count
                        : known > 0 && std::fmod(count, known) == 0 && count / known <= INT_MAX;
  if (!fits || std::ranges::any_of(extents, [](int extent) { return extent < 0; }))
    fail(Mistake::value, "reshape: the {} elements of {} do not make shape {}", x.count(),
         tupleText(x.extents()), tupleText(given));
  if (open != extents.end()) *open = static_cast<int>(count / known);
  return x.reshaped(extents);
}

Value swapped(const Value& x, int first, int second) {
  return x.moved(swapAxes(x.node, x.axis("swapaxes", first), x.axis("swapaxes", second)));
}

Value permuted(const char* name, const Value& x, const std::vector<int>& given) {
  std::vector<int> axes;
  axes.reserve(given.size());
  for (const int axis : given) axes.push_back(x.axis(name, axis));
  std::vector<int> all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(axes, all))
    fail(Mistake::value, "{}: {} does not name each axis of {} once", name, tupleText(given),
         tupleText(x.extents()));
  return x.rank() < 2 ? x : x.moved(transpose(x.node, axes));
}

Value transposed(const Value& x, const std::optional<Integers>& axes, const nb::args& more) {
  if (!axes) {
    if (!more.empty()) fail(Mistake::type, "transpose: None is no axis");
    std::vector<int> reversed(x.rank());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return permuted("transpose", x, reversed);
  }
  const std::vector<int> given = joined("transpose", *axes, more);
  if (more.size() != 1 || given.size() != 2) return permuted("transpose", x, given);
  const int first = x.axis("transpose", given[0]), second = x.axis("transpose", given[1]);
  if (x.rank() == 2 && first < second)
    fail(
        Mistake::value,
        "transpose: with the axes {} and {}, NumPy leaves a matrix as it is and PyTorch transposes "
        "it; write x.T or x.swapaxes({}, {})",
        given[0], given[1], given[0], given[1]);
  return swapped(x, first, second);
}

Value concatenated(const std::vector<Operand>& parts, std::optional<int> axis) {
  const std::vector<Value> values = valuesOfOneType("concatenate", parts);
  std::vector<Expr> nodes;
  nodes.reserve(values.size());
  for (const Value& value : values) {
    if (axis) value.axis("concatenate", *axis);
    nodes.push_back(axis ? value.node : flatten(value.node));
  }
  return values[0].moved(concatenate(nodes, axis.value_or(0)));
}

Value stacked(const std::vector<Operand>& parts, int axis) {
  const std::vector<Value> values = valuesOfOneType("stack", parts);
  const Value& first = values[0];
  for (const Value& value : values) {
    if (value.extents() != first.extents())
      fail(Mistake::value, "stack: the shapes {} and {} differ", tupleText(first.extents()),
           tupleText(value.extents()));
  }
  if (axis < -first.rank() - 1 || axis > first.rank())
    fail(Mistake::axis, "stack: a stack of shape {} has no axis {}", tupleText(first.extents()),
         axis);
  return first.moved(first.rank() == 0 ? concatenate(nodesOf(values))
                                       : stack(nodesOf(values), axis));
}

Value broadcastTo(const Value& x, const Integers& shape) {
  if (std::ssize(shape.values) < x.rank())
    fail(Mistake::value, "broadcast_to: {} has more axes than {}", tupleText(x.extents()),
         tupleText(shape.values));
  return {x.graph, broadcast_to(x.node, shape.shape()), {shape.values.empty(), x.form.kind}};
}

/// `fill` as an element of `x`, which must hold it.
double fillFor(const char* name, const Value& x, double fill) {
  const Type type = x.type();
  if (type == kBool) return fill != 0 ? 1 : 0;
  if (isInt(type)) {
    const NumericLimits<double> limits(type);
    if (fill != std::trunc(fill) || fill < limits.lowest || fill > limits.max)
      fail(Mistake::value, "{}: {} does not fit {}", name, fill, type);
  }
  return fill;
}

void bindAlongOneAxis(nb::module_& internal) {
  internal
      .def("split",
           [](const Value& x, int axis, const std::vector<int>& extents) {
             std::vector<Value> parts;
             for (const Expr& part : split(x.node, axis, extents)) parts.push_back(x.moved(part));
             return parts;
           })
      .def("pad",
           [](const Value& any, int axis, int before, int after, double value) {
             const Value x = any.as(any.type());
             return x.moved(
                 pad(x.node, x.axis("pad", axis), before, after, fillFor("pad", x, value)));
           })
      .def("flip", [](const Value& x, int axis) { return x.moved(flip(x.node, axis)); })
      .def("roll",
           [](const Value& x, int offset, int axis) { return x.moved(roll(x.node, offset, axis)); })
      .def("tile", [](const Value& x, int copies,
                      int axis) { return x.moved(repeat(x.node, copies, axis)); })
      .def("repeat", [](const Value& x, int copies, int axis) {
        return x.moved(repeat_interleave(x.node, copies, axis));
      });
}

void bindMatrixParts(nb::module_& module) {
  for (const auto& [name, function] : {std::pair("tril", &tril), {"triu", &triu}}) {
    module.def(
        name,
        [call = name, triangle = function](const Value& x, int k) {
          x.axis(call, -1);
          const int width = x.node->shape().back();
          return x.moved(
              triangle(x.rank() == 1 ? broadcast_to(x.node, {width, width}) : x.node, k));
        },
        "x"_a, "k"_a = 0, "That triangle of the last two axes from diagonal k on, and zeros.");
  }
  module.def(
      "diagonal",
      [](const Value& x, int offset, int first, int second) {
        return x.moved(
            diagonal(x.node, offset, x.axis("diagonal", first), x.axis("diagonal", second)));
      },
      "x"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
      "The diagonal of two axes, as the last axis.");
}

}  // namespace

void bindShapes(nb::module_& module, nb::module_& internal) {
  module
      .def("reshape", reshapedTo, "x"_a, "shape"_a, "more"_a,
           "The same elements in another shape, of which one extent may be -1.")
      .def("transpose", transposed, "x"_a, "axes"_a = nb::none(), "more"_a,
           "Axis i is x's axes[i]. Without axes, all are reversed.\n\n"
           "Two separate numbers are two axes to swap, as in PyTorch.")
      .def(
          "permute",
          [](const Value& x, const Integers& axes, const nb::args& more) {
            return permuted("permute", x, joined("permute", axes, more));
          },
          "x"_a, "axes"_a, "more"_a, "Axis i is x's axes[i].")
      .def("swapaxes", swapped, "x"_a, "axis1"_a, "axis2"_a, "With those two axes swapped.")
      .def(
          "flatten_2d", [](const Value& x) { return x.moved(flatten_2d(x.node)); }, "x"_a,
          "A matrix with the last axis as its columns.")
      .def("concatenate", concatenated, "parts"_a, "axis"_a.none() = 0, "Joins along an axis.")
      .def("stack", stacked, "parts"_a, "axis"_a = 0, "Joins along a new axis.")
      .def("broadcast_to", broadcastTo, "x"_a, "shape"_a, "x, repeated to fill the shape.")
      .def(
          "shift",
          [](const Value& any, const Integers& offsets, double value) {
            const Value x = any.as(any.type());
            if (x.rank() == 0 || offsets.values.empty())
              fail(Mistake::value, "shift: needs an axis and an offset");
            return x.moved(shift(x.node, offsets.shape(), fillFor("shift", x, value)));
          },
          "x"_a, "offsets"_a, "value"_a = 0,
          "y[i] = x[i - offsets] on each axis, and value outside.");
  bindMatrixParts(module);
  bindAlongOneAxis(internal);
}

}  // namespace weft::python
