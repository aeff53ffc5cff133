// Derivatives as expressions, and what weft/_custom.py makes operators of one's own from.
#include <nanobind/stl/variant.h>
#include <weft/gradients.h>
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using Operands = std::vector<Operand>;

/// A list, or one Expr, which as a sequence would be its rows.
using OneOrMore = std::variant<nb::handle_t<Handle>, Operands>;

Operands listed(const OneOrMore& operands) {
  if (operands.index() == 1) return std::get<1>(operands);
  return {{nb::borrow(std::get<0>(operands))}};
}

/// The inputs of a derivative of `y`.
std::vector<Value> inputsOf(const char* name, const Value& y, const OneOrMore& operands) {
  y.graph.requireNotDifferentiating();
  std::vector<Value> inputs = expressionsIn(name, listed(operands));
  const auto requireFloats = [&](const Value& value) {
    if (!isFloat(value.type()))
      fail(Mistake::type, "{}: only floats have gradients, not {}", name, nameOf(value.type()));
  };
  requireFloats(y);
  std::ranges::for_each(inputs, requireFloats);
  return inputs;
}

std::vector<Value> shapedLike(std::vector<Value> inputs, const std::vector<Expr>& gradients) {
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].node = gradients[i];
  return inputs;
}

Value withGradient(const Value& y, const Operands& operands, nb::callable backward) {
  Graph* const graph = &y.graph.state();
  const auto rule = [graph, form = y.form,
                     function = graph->functions.hold(std::move(backward))](Expr dy) {
    const GraphLock::Callback callback(*graph->lock, GraphLock::Callback::buildsNodes);
    struct Differentiating {
      Graph& graph;
      ~Differentiating() { graph.isDifferentiating = false; }
    } const differentiating{*graph};
    graph->isDifferentiating = true;
    std::vector<Expr> gradients;
    for (const nb::handle each : (*function)(Value{Locked(*graph), std::move(dy), form})) {
      const Handle* handle = handleIn(each);
      if (handle && &handle->graph() != graph)
        fail(Mistake::value, "a gradient function gave an Expr of another graph");
      gradients.push_back(handle ? handle->open().floats() : nullptr);
    }
    return gradients;
  };
  const std::vector<Value> inputs = expressionsIn("custom_gradient", operands);
  if (!isFloat(y.type())) return y;
  return y.like(customGradient(y.node, nodesOf(inputs), rule));
}

/// A node without a gradient, whose elements `function` computes from arrays during the pass.
Value computed(nb::callable function, const Operands& operands, const Integers& shape,
               const DType& dtype) {
  const std::vector<Value> inputs = expressionsIn("numpy_operator", operands);
  if (inputs.empty()) fail(Mistake::type, "numpy_operator: no argument is an Expr");
  const Locked& locked = inputs[0].graph;
  const Type type = typeOf(dtype);
  const Form form{shape.values.empty(), type == kBool ? Kind::boolean : Kind::plain};
  std::vector<Form> forms;
  std::ranges::transform(inputs, std::back_inserter(forms), &Value::form);
  const auto forward = [graph = &locked.state(), form, forms,
                        held = locked.state().functions.hold(std::move(function))](
                           const Expr& out, const std::vector<Expr>& in) {
    const GraphLock::Callback callback(*graph->lock, GraphLock::Callback::leavesGraphAlone);
    nb::list arrays;
    for (size_t i = 0; i < in.size(); ++i) arrays.append(copyOf(in[i]->val(), forms[i]));
    assignedElementsOf({(*held)(*arrays)}, out->value_type(), form.kind)
        .copier()
        ->apply(out->val());
    releaseObjects();
  };
  return {
      locked,
      lambda(nodesOf(inputs), shape.shape(), type == kBool ? locked.floatType() : type, forward),
      form};
}

}  // namespace

void bindDerivatives(nb::module_& module, nb::module_& internal) {
  internal.def("with_gradient", withGradient).def("computed", computed);
  module
      .def(
          "stop_gradient", [](const Value& x) { return x.like(stopGradient(x.node), x.form.kind); },
          "x"_a, "The same value, which passes no gradient back.")
      .def(
          "checkpoint", [](const Value& x) { return x.like(checkpoint(x.node), x.form.kind); },
          "x"_a, "Marks x to be kept under Graph.checkpointing, and returns it.")
      .def(
          "grad",
          [](const Value& y, const OneOrMore& operands) {
            const std::vector<Value> inputs = inputsOf("grad", y, operands);
            return shapedLike(inputs, grad(y.node, nodesOf(inputs)));
          },
          "y"_a, "inputs"_a,
          "The gradients of the sum of y, as nodes that can be differentiated again.")
      .def(
          "vjp",
          [](const Value& y, const OneOrMore& operands, const Operand& cotangent) {
            const std::vector<Value> inputs = inputsOf("vjp", y, operands);
            return shapedLike(inputs, vjp(y.node, nodesOf(inputs), floatsBeside(cotangent, y)));
          },
          "y"_a, "inputs"_a, "cotangent"_a, "The gradients of the sum of y * cotangent.")
      .def(
          "jvp",
          [](const Value& y, const OneOrMore& operands, const OneOrMore& given) {
            const Operands directions = listed(given);
            const std::vector<Value> inputs = inputsOf("jvp", y, operands);
            if (directions.size() != inputs.size())
              fail(Mistake::value, "jvp: {} inputs need as many tangents, not {}", inputs.size(),
                   directions.size());
            std::vector<Expr> tangents;
            tangents.reserve(inputs.size());
            for (size_t i = 0; i < inputs.size(); ++i)
              tangents.push_back(floatsBeside(directions[i], inputs[i]));
            return y.like(jvp(y.node, nodesOf(inputs), tangents));
          },
          "y"_a, "inputs"_a, "tangents"_a, "How y changes as each input moves along its tangent.")
      .def(
          "jacobian",
          [](const Value& y, const OneOrMore& operands) {
            const std::vector<Value> inputs = inputsOf("jacobian", y, operands);
            std::vector<Value> results = shapedLike(inputs, jacobian(y.node, nodesOf(inputs)));
            for (size_t i = 0; i < results.size(); ++i) {
              std::vector<int> extents = y.extents();
              std::ranges::copy(inputs[i].extents(), std::back_inserter(extents));
              results[i] = results[i].reshaped(extents);
            }
            return results;
          },
          "y"_a, "inputs"_a,
          "For each input, the derivatives of all of y: y's shape, followed by the input's.");
}

}  // namespace weft::python
