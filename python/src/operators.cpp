// The operators that NumPy has too, under their C++ names in snake case.
#include <weft/gradients.h>
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

struct Unary {
  const char* name;
  Expr (*function)(Expr);
  const char* doc;
};

const Unary kUnary[] = {
    {"exp", exp, "The exponential."},
    {"log", log, "The natural logarithm."},
    {"expm1", expm1, "exp(x) - 1, accurate near 0."},
    {"log1p", log1p, "log(1 + x), accurate near 0."},
    {"erf", erf, "The error function."},
    {"sin", sin, "The sine."},
    {"cos", cos, "The cosine."},
    {"tan", tan, "The tangent."},
    {"square", square, "x * x."},
    {"abs", abs, "The absolute value."},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"relu", relu, "maximum(x, 0)."},
    {"leakyrelu", leakyrelu, "prelu(x, 0.01)."},
    {"swish", swish, "x * sigmoid(x)."},
    {"gelu", gelu, "x * sigmoid(1.702 * x). gelu_erf is the exact form."},
    {"gelu_erf", geluErf, "The exact GELU, as in PyTorch."},
    {"gelu_tanh", geluTanh, "GELU as GPT-2 approximates it."},
    {"softplus", softplus, "log(1 + exp(x))."},
    {"flatten", flatten, "All elements on one axis."},
    {"flatten_2d", flatten_2d, "A matrix with the last axis as its columns."},
    {"stop_gradient", stopGradient, "The same value, which passes no gradient back."},
    {"checkpoint", checkpoint, "Marks x to be kept under Graph.checkpointing, and returns it."},
};

std::optional<double> exactNumber(nb::handle object) {
  constexpr double kLastOfAllIntegers = 0x1p53;
  if (!nb::isinstance<nb::float_>(object) && !nb::isinstance<nb::int_>(object)) return {};
  const auto number = static_cast<double>(nb::float_(object));
  if (nb::isinstance<nb::int_>(object) && std::abs(number) >= kLastOfAllIntegers &&
      std::abs(number) < 0x1p64)
    return {};
  return number;
}

struct Binary {
  const char* name;
  /// Python's method for it, and the reflected one, or null.
  const char* method;
  const char* reflected;
  Expr (*ofBoth)(Expr, Expr);
  Expr (*ofLeft)(Expr, double);
  Expr (*ofRight)(double, Expr);
  const char* doc;
  bool compares = false;

  Expr operator()(const Operand& a, const Operand& b) const {
    Expr left, right;
    nb::try_cast(a.object, left);
    nb::try_cast(b.object, right);
    if (!left && !right) throwError("{}: neither operand is an Expr", name);
    const Operand& other = left ? b : a;
    const Expr& known = left ? left : right;
    if (left && right) return ofBoth(left, right);
    if (const std::optional<double> number = exactNumber(other.object))
      return left ? ofLeft(left, *number) : ofRight(*number, right);
    const Type own = known->value_type();
    const Expr like = cast(known, compares ? comparedTypeOf(other, own) : own);
    const Expr values = exprOf(other, like);
    return cast(left ? ofBoth(like, values) : ofBoth(values, like), own);
  }
};

#define FORMS(function) function, function, function
const Binary kBinary[] = {
    {"add", "__add__", "__radd__", FORMS(weft::operator+), "a + b."},
    {"subtract", "__sub__", "__rsub__", FORMS(weft::operator-), "a - b."},
    {"multiply", "__mul__", "__rmul__", FORMS(weft::operator*), "a * b."},
    {"divide", "__truediv__", "__rtruediv__", FORMS(weft::operator/), "a / b."},
    {"pow", "__pow__", "__rpow__", FORMS(pow), "a ** b."},
    {"maximum", nullptr, nullptr, FORMS(maximum), "The larger of each pair of elements."},
    {"minimum", nullptr, nullptr, FORMS(minimum), "The smaller of each pair of elements."},
    {"lt", "__lt__", nullptr, FORMS(lt), "1 where a < b, else 0.", true},
    {"le", "__le__", nullptr, FORMS(le), "1 where a <= b, else 0.", true},
    {"eq", "__eq__", nullptr, FORMS(eq), "1 where a == b, else 0.", true},
    {"ne", "__ne__", nullptr, FORMS(ne), "1 where a != b, else 0.", true},
    {"ge", "__ge__", nullptr, FORMS(ge), "1 where a >= b, else 0.", true},
    {"gt", "__gt__", nullptr, FORMS(gt), "1 where a > b, else 0.", true},
};
#undef FORMS

struct Reduction {
  const char* name;
  Expr (*function)(Expr, int);
  const char* what;

  // Several axes become one first, which a variance needs.
  Expr operator()(const Expr& x, const std::optional<Integers>& axes, bool keepsAxes) const {
    if (!axes)
      return reshape(function(flatten(x), 0), keepsAxes ? x->shape().fromAxes({}) : Shape());
    const Shape shape = x->shape();
    std::vector<int> reduced, order, others, withOnes(shape.begin(), shape.end());
    reduced.reserve(axes->values.size());
    for (const int axis : axes->values) reduced.push_back(shape.axis(axis));
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (std::ranges::count(reduced, axis) > 1)
        throwError("{}: axis {} is named twice", name, axis);
      if (std::ranges::count(reduced, axis) == 1) {
        withOnes[axis] = 1;
      } else {
        order.push_back(axis);
        others.push_back(shape[axis]);
      }
    }
    const Shape result = Integers{keepsAxes ? withOnes : others}.shape();
    if (reduced.size() == 1) return reshape(function(x, reduced[0]), result);
    order.insert(order.end(), reduced.begin(), reduced.end());
    const Shape matrix{result.elements(), shape.fromAxes(reduced).elements()};
    return reshape(function(reshape(transpose(x, order), matrix), 1), result);
  }
};

const Reduction kReductions[] = {{"sum", sum, "sum"},
                                 {"mean", mean, "mean"},
                                 {"var", var, "population variance"},
                                 {"std", weft::std, "population standard deviation"},
                                 {"max", max, "maximum"},
                                 {"min", min, "minimum"},
                                 {"prod", prod, "product"},
                                 {"logsumexp", logsumexp, "log(sum(exp(x)))"}};

Expr reshaped(const Expr& x, Integers extents) {
  if (const auto open = std::ranges::find(extents.values, -1); open != extents.values.end()) {
    *open = 1;
    const auto known = extents.shape().elements<int64_t>();
    *open = static_cast<int>(x->shape().elements<int64_t>() / std::max<int64_t>(known, 1));
  }
  return reshape(x, extents.shape());
}

Expr matmul(Expr a, Expr b) {
  const bool isRow = a->shape().size() == 1;
  const bool isColumn = b->shape().size() == 1;
  if (isRow) a = reshape(a, {1, a->shape()[0]});
  if (isColumn) b = reshape(b, {b->shape()[0], 1});
  const Expr product = b->shape().size() == 2 ? dot(a, b) : bdot(a, b);
  std::vector<int> extents(product->shape().begin(), product->shape().end());
  if (isRow) extents.erase(extents.end() - 2);
  if (isColumn) extents.pop_back();
  return isRow || isColumn ? reshape(product, Integers{extents}.shape()) : product;
}

void bindArithmetic(nb::module_& module, nb::class_<Handle>& expr) {
  for (const Unary& unary : kUnary) module.def(unary.name, unary.function, "x"_a, unary.doc);
  for (const Binary& binary : kBinary) {
    const auto apply = [&binary](const Operand& a, const Operand& b) { return binary(a, b); };
    module.def(binary.name, apply, "a"_a, "b"_a, binary.doc);
    if (binary.method) expr.def(binary.method, apply, nb::is_operator());
    if (binary.reflected) {
      expr.def(
          binary.reflected, [&binary](const Operand& b, const Operand& a) { return binary(a, b); },
          nb::is_operator());
    }
  }
  for (const Reduction& reduction : kReductions) {
    const auto apply = [&reduction](const Expr& x, const std::optional<Integers>& axes,
                                    bool keepsAxes) { return reduction(x, axes, keepsAxes); };
    const std::string doc =
        formatMessage("The {} over the axes, or else of all elements.", reduction.what);
    module.def(reduction.name, apply, "x"_a, "axis"_a = nb::none(), "keepdims"_a = false,
               doc.c_str());
    expr.def(reduction.name, apply, "axis"_a = nb::none(), "keepdims"_a = false, doc.c_str());
  }
  expr.def("__neg__", [](const Expr& x) { return -x; })
      .def("__abs__", [](const Expr& x) { return abs(x); })
      .def(
          "__matmul__", [](const Expr& a, const Operand& b) { return matmul(a, exprOf(b, a)); },
          nb::is_operator())
      .def(
          "__rmatmul__", [](const Expr& b, const Operand& a) { return matmul(exprOf(a, b), b); },
          nb::is_operator());
  module
      .def(
          "sqrt", [](const Expr& x, double eps) { return sqrt(x, eps); }, "x"_a, "eps"_a = 0,
          "The root of x + eps.")
      .def(
          "prelu", [](const Expr& x, double alpha) { return prelu(x, alpha); }, "x"_a,
          "alpha"_a = 0.01, "x where it is positive, else alpha * x.")
      .def("clip", clip, "x"_a, "limit"_a, "x within [-limit, limit]; 0 means no limit.")
      .def("clip_gradient", clipGradient, "x"_a, "limit"_a,
           "The same value, whose gradient is clipped.")
      .def(
          "cast", [](const Expr& x, const DType& dtype) { return cast(x, typeOf(dtype)); }, "x"_a,
          "dtype"_a, "x in another element type.")
      .def("logaddexp", logaddexp, "a"_a, "b"_a, "log(exp(a) + exp(b)) without overflow.")
      .def(
          "where",
          [](const Operand& condition, const Operand& a, const Operand& b) {
            Expr like;
            for (const Operand* operand : {&condition, &b, &a}) nb::try_cast(operand->object, like);
            if (!like) throwError("where: no operand is an Expr");
            return where(exprOf(condition, like), exprOf(a, like), exprOf(b, like));
          },
          "condition"_a, "a"_a, "b"_a, "a where the condition is not 0, else b.")
      .def("grad", grad, "y"_a, "inputs"_a,
           "The gradients of the sum of y, as nodes that can be differentiated again.");
}

void bindProducts(nb::module_& module) {
  const auto withFlags = [&](const char* name, auto function, const char* doc, auto... operands) {
    module.def(name, function, operands..., "transpose_a"_a = false, "transpose_b"_a = false,
               "scale"_a = 1, doc);
  };
  withFlags("dot", dot, "scale * a @ b, for one matrix b.", "a"_a, "b"_a);
  withFlags("bdot", bdot, "A product for each index of the leading axes.", "a"_a, "b"_a);
  withFlags("affine", affine, "dot plus a row of biases.", "a"_a, "b"_a, "bias"_a);
}

void bindShapes(nb::module_& module, nb::class_<Handle>& expr) {
  const auto transposed = [](const Expr& x, const std::optional<std::vector<int>>& axes) {
    return axes ? transpose(x, *axes) : transpose(x);
  };
  constexpr const char* kReshapeDoc =
      "The same elements in another shape, of which one extent may be -1.";
  expr.def("reshape", reshaped, "shape"_a, kReshapeDoc)
      .def_prop_ro(
          "T", [](const Expr& x) { return transpose(x); }, "With the last two axes swapped.");
  module.def("reshape", reshaped, "x"_a, "shape"_a, kReshapeDoc)
      .def("transpose", transposed, "x"_a, "axes"_a = nb::none(),
           "Axis i is x's axes[i]. Without axes, the last two swap.")
      .def("swap_axes", swapAxes, "x"_a, "axis1"_a, "axis2"_a, "With those two axes swapped.")
      .def("concatenate", concatenate, "parts"_a, "axis"_a = 0, "Joins along an axis.")
      .def("stack", stack, "parts"_a, "axis"_a = 0, "Joins along a new axis.")
      .def(
          "split", [](const Expr& x, int parts, int axis) { return split(x, axis, parts); }, "x"_a,
          "parts"_a, "axis"_a = 0, "That many equal slices.")
      .def(
          "split",
          [](const Expr& x, const std::vector<int>& parts, int axis) {
            return split(x, axis, parts);
          },
          "x"_a, "parts"_a, "axis"_a = 0, "Slices of those extents.")
      .def("pad", pad, "x"_a, "axis"_a, "before"_a, "after"_a, "value"_a = 0,
           "With that many positions of value at the ends of an axis.")
      .def("repeat", repeat, "x"_a, "repeats"_a, "axis"_a = 0,
           "That many whole copies, concatenated.")
      .def(
          "shift",
          [](const Expr& x, const Integers& offsets, double value) {
            return shift(x, offsets.shape(), value);
          },
          "x"_a, "offsets"_a, "value"_a = 0,
          "y[i] = x[i - offsets] on each axis, and value outside.");
}

void bindSelection(nb::module_& module) {
  module
      .def(
          "gather",
          [](const Expr& x, int axis, const Operand& indices) {
            return gather(x, axis, indicesOf(indices, *x->graph()));
          },
          "x"_a, "axis"_a, "indices"_a,
          "Picks elements along an axis, as numpy.take_along_axis does.")
      .def(
          "scatter",
          [](const Expr& x, int axis, const Operand& indices, const Expr& source) {
            return scatter(x, axis, indicesOf(indices, *x->graph()), source);
          },
          "x"_a, "axis"_a, "indices"_a, "source"_a,
          "A copy of x with source written at the indices.")
      .def(
          "index_select",
          [](const Expr& x, int axis, const Operand& indices) {
            return index_select(x, axis, indicesOf(indices, *x->graph()));
          },
          "x"_a, "axis"_a, "indices"_a, "Picks whole slices along an axis.")
      .def("topk", topk, "x"_a, "k"_a, "axis"_a = -1, "descending"_a = true,
           "The k largest values in order, and their positions.")
      .def("sort", sort, "x"_a, "axis"_a = -1, "descending"_a = true,
           "The values, the largest first, and their positions.")
      .def(
          "argmax", [](const Expr& x, int axis) { return topkIndices(x, 1, axis); }, "x"_a,
          "axis"_a = -1, "The position of the largest value. The axis stays.")
      .def(
          "argmin",
          [](const Expr& x, int axis) {
            const auto [least, position] = argmin(x, axis);
            removeAsRoot(least);
            return position;
          },
          "x"_a, "axis"_a = -1, "The position of the smallest value. The axis stays.")
      .def("cumsum", cumsum, "x"_a, "axis"_a, "reverse"_a = false, "exclusive"_a = false,
           "Running sums.")
      .def("logcumsumexp", logcumsumexp, "x"_a, "axis"_a, "reverse"_a = false,
           "exclusive"_a = false, "fast"_a = false, "log(cumsum(exp(x))) without overflow.");
}

}  // namespace

void bindOperators(nb::module_ module, nb::class_<Handle>& expr) {
  bindArithmetic(module, expr);
  bindProducts(module);
  bindShapes(module, expr);
  bindSelection(module);
}

}  // namespace weft::python
