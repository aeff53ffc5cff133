// Operators that pick or place elements by index, under PyTorch's names.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

Expr indicesInto(const char* name, const Value& x, int axis, const Operand& indices) {
  return indicesOf(name, indices, x.graph, x.node->shape()[x.axis(name, axis)]).node;
}

Value scattered(bool adds, const Value& x, int axis, const Operand& indices,
                const Operand& source) {
  const char* name = adds ? "scatter_add" : "scatter";
  const Expr at = indicesInto(name, x, axis, indices);
  const std::vector<Value> both = valuesOfOneType(name, {{nb::cast(x)}, source});
  const Expr values =
      both[1].form.isScalar ? broadcast_to(both[1].node, at->shape()) : both[1].node;
  if (!adds) return both[0].moved(scatter(both[0].node, axis, at, values));
  if (!isFloat(both[0].type()))
    fail(Mistake::type, "scatter_add: needs floats, not {}; convert an operand with astype",
         nameOf(both[0].type()));
  return both[0].moved(scatter_add(both[0].node, axis, at, values));
}

Value oneHot(const Value& indices, int classes, const std::optional<DType>& dtype) {
  const Type type = dtype ? typeOf(*dtype) : indices.graph.floatType();
  const Value ready = engineIndicesOf("one_hot", indices);
  std::vector<int> extents = indices.extents();
  extents.push_back(classes);
  const Expr node = one_hot(ready.node, classes, type == kBool ? indices.graph.floatType() : type);
  return Value{indices.graph, node, {false, type == kBool ? Kind::boolean : Kind::plain}}.reshaped(
      extents);
}

}  // namespace

void bindSelection(nb::module_& module) {
  for (const bool adds : {false, true}) {
    module.def(
        adds ? "scatter_add" : "scatter",
        [adds](const Value& x, int axis, const Operand& indices, const Operand& source) {
          return scattered(adds, x, axis, indices, source);
        },
        "x"_a, "axis"_a, "indices"_a, "source"_a,
        adds ? "A copy of x with source added at the indices."
             : "A copy of x with source written at the indices.");
  }
  module
      .def(
          "gather",
          [](const Value& x, int axis, const Operand& indices) {
            const Expr at = indicesInto("gather", x, axis, indices);
            return x.moved(gather(x.node, axis, at));
          },
          "x"_a, "axis"_a, "indices"_a,
          "Picks elements along an axis. The indices broadcast on the other axes.")
      .def(
          "index_select",
          [](const Value& x, int axis, const Operand& indices) {
            const Expr at = indicesInto("index_select", x, axis, indices);
            return x.moved(index_select(x.node, axis, at));
          },
          "x"_a, "axis"_a, "indices"_a, "Picks whole slices along an axis.")
      .def("one_hot", oneHot, "indices"_a, "num_classes"_a, "dtype"_a = nb::none(),
           "Appends an axis with a 1 at each index. The type is by default the graph's.");
}

}  // namespace weft::python
