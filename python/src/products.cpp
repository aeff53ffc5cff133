// Matrix products.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"
#include "integers.h"

namespace weft::python {
namespace {

/// Quantized weights stay as they are, and so do float32 ones beside 16 bits.
Expr factorBeside(const Value& x, const Value& other) {
  if (!isInt(x.type()) && x.type() != kBool) return x.node;
  return isFloat(other.type()) ? x.as(other.type()).node : x.floats();
}

bool isExact(const Value& x) { return isInt(x.type()) || x.type() == kBool; }

Expr productOfMatrices(const Value& a, const Value& b) {
  if (isExact(a) && isExact(b)) {
    const Expr left = a.integers(), right = b.integers();
    const auto stackOf = [](Shape shape) {
      shape.dim(-1) = shape.dim(-2) = 1;
      return shape;
    };
    const Shape stack = Shape::broadcast({stackOf(left->shape()), stackOf(right->shape())});
    const auto spread = [&](const Expr& x) {
      Shape shape = stack;
      for (const int axis : {-2, -1}) shape.dim(axis) = x->shape()[axis];
      return broadcast_to(x, shape);
    };
    const Type type = promoted(a.type(), b.type());
    return productOfIntegers(spread(left), spread(right), type == kBool ? Type::int64 : type);
  }
  Expr left = factorBeside(a, b), right = factorBeside(b, a);
  const Type leftType = left->value_type(), rightType = right->value_type();
  const bool isMixedPrecision = b.rank() == 2 && rightType == Type::float32;
  if (leftType != rightType && isFloat(leftType) && isFloat(rightType) && !isMixedPrecision) {
    left = cast(left, promoted(leftType, rightType));
    right = cast(right, promoted(leftType, rightType));
  }
  return b.rank() == 2 ? dot(left, right) : bdot(left, right);
}

Value matmul(const Operand& first, const Operand& second) {
  const Handle* anchor = handleIn(handleIn(first.object) ? first.object : second.object);
  if (!anchor) fail(Mistake::type, "matmul: neither operand is an Expr; graph.constant makes one");
  const Value like = anchor->open();
  const Value a = valueBeside(first, like), b = valueBeside(second, like);
  const bool isRow = a.rank() == 1, isColumn = b.rank() == 1;
  const int inner = a.node->shape().back();
  if (a.rank() == 0 || b.rank() == 0 || inner != b.node->shape()[isColumn ? 0 : -2])
    fail(Mistake::value, "matmul: the inner sizes of {} and {} do not match",
         tupleText(a.extents()), tupleText(b.extents()));
  Value product{a.graph, productOfMatrices(isRow ? a.reshaped({1, inner}) : a,
                                           isColumn ? b.reshaped({inner, 1}) : b)};
  if (a.type() == kBool && b.type() == kBool) product = product.as(kBool);
  if (!isRow && !isColumn) return product;
  std::vector<int> extents = product.extents();
  if (isRow) extents.erase(extents.end() - 2);
  if (isColumn) extents.pop_back();
  return product.reshaped(extents);
}

}  // namespace

void bindProducts(nb::module_& module, nb::module_& internal, nb::class_<Handle>& expr) {
  const auto withFlags = [](nb::module_& scope, const char* name, auto function, const char* doc,
                            auto... operands) {
    scope.def(name, function, operands..., "transpose_a"_a = false, "transpose_b"_a = false,
              "scale"_a = 1, doc);
  };
  for (const auto& [name, product] : {std::pair("dot", &dot), {"bdot", &bdot}}) {
    withFlags(
        product == dot ? internal : module, name,
        [function = product](const Value& a, const Value& b, bool transA, bool transB,
                             double scale) {
          return Value{a.graph,
                       function(factorBeside(a, b), factorBeside(b, a), transA, transB, scale)};
        },
        "scale * a @ b, with a product of floats for each index of the leading axes.", "a"_a,
        "b"_a);
  }
  withFlags(
      module, "affine",
      [](const Value& a, const Value& b, const Operand& bias, bool transA, bool transB,
         double scale) {
        return Value{a.graph, affine(factorBeside(a, b), factorBeside(b, a), floatsBeside(bias, a),
                                     transA, transB, scale)};
      },
      "scale * a @ b plus a row of biases, for one matrix b.", "a"_a, "b"_a, "bias"_a);
  module.def("matmul", matmul, "a"_a, "b"_a, "a @ b.");
  internal.def("einsum", [](const std::string& equation, const std::vector<Operand>& operands) {
    const std::vector<Value> values = valuesOfOneType("einsum", operands);
    if (isExact(values[0]))
      fail(Mistake::type, "einsum: needs floats, not {}; convert an operand with astype",
           nameOf(values[0].type()));
    return Value{values[0].graph, einsum(equation, nodesOf(values))};
  });
  bindPythonOperator(expr, "matmul", "@", true, matmul);
}

}  // namespace weft::python
