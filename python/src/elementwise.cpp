// Functions of one operand, and `where`.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"
#include "integers.h"

namespace weft::python {
namespace {

Value integerConstant(const Locked& graph, int64_t number) {
  return {graph, graph->constant({1}, inits::fromVector(std::vector{number}), Type::int64), {true}};
}

Wide sameInteger(Wide a, Wide /*unused*/) { return a; }

struct Unary {
  const char* name;
  Expr (*function)(Expr);
  const char* doc;
  /// Null if integers become floats. Its second operand is 0.
  IntegerFunction ofIntegers = nullptr;

  Value operator()(const Value& x) const {
    const Type type = x.type();
    if (!ofIntegers || isFloat(type)) return x.like(function(x.floats()));
    if (type == kBool && ofIntegers(1, 0) != 1)
      fail(Mistake::type, "{}: booleans have no sign; ~x negates them", name);
    if (type == kBool || ofIntegers == sameInteger) return x;
    return x.like(
        mappedIntegers(name, ofIntegers, x.numbers(), integerConstant(x.graph, 0).node, type));
  }
};

const Unary kNegative{"negative", operator-, "-x.", [](Wide a, Wide) { return -a; }};
const Unary kAbsolute{"abs", abs, "The absolute value.",
                      [](Wide a, Wide) { return a < 0 ? -a : a; }};
const Unary kUnary[] = {
    kNegative,
    kAbsolute,
    {"square", square, "x * x.", [](Wide a, Wide) { return exact::multiply(a, a); }},
    {"relu", relu, "maximum(x, 0).", exact::maximum},
    {"sign", [](Expr x) { return where(isnan(x), NAN, sign(x)); }, "-1, 0 or 1, and NaN for NaN.",
     [](Wide a, Wide) -> Wide { return (a > 0) - (a < 0); }},
    {"floor", floor, "The nearest whole number that is not larger.", sameInteger},
    {"ceil", ceil, "The nearest whole number that is not smaller.", sameInteger},
    {"trunc", trunc, "The nearest whole number toward 0.", sameInteger},
    {"rint", round, "The nearest whole number, and at a tie the even one.", sameInteger},
    {"exp", exp, "The exponential."},
    {"log", log, "The natural logarithm."},
    {"log2", log2, "The logarithm to base 2."},
    {"log10", log10, "The logarithm to base 10."},
    {"expm1", expm1, "exp(x) - 1, accurate near 0."},
    {"log1p", log1p, "log(1 + x), accurate near 0."},
    {"rsqrt", rsqrt, "1 / sqrt(x)."},
    {"erf", erf, "The error function."},
    {"sin", sin, "The sine."},
    {"cos", cos, "The cosine."},
    {"tan", tan, "The tangent."},
    {"asin", asin, "The inverse sine."},
    {"acos", acos, "The inverse cosine."},
    {"atan", atan, "The inverse tangent."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
    {"logsigmoid", logsigmoid, "log(sigmoid(x))."},
    {"leakyrelu", leakyrelu, "prelu(x, 0.01)."},
    {"swish", swish, "x * sigmoid(x)."},
    {"gelu", gelu, "x * sigmoid(1.702 * x). gelu_erf is the exact form."},
    {"gelu_erf", geluErf, "The exact GELU, as in PyTorch."},
    {"gelu_tanh", geluTanh, "GELU as GPT-2 approximates it."},
    {"softplus", softplus, "log(1 + exp(x))."},
};

Value inverted(const Value& x) {
  const Type type = x.type();
  if (type == kBool) return x.like(eq(x.node, 0), Kind::boolean);
  if (!isInt(type)) fail(Mistake::type, "invert: needs booleans or integers, not {}", type);
  const auto bits = static_cast<int64_t>(isSignedInt(type) ? 0 : 8 * sizeOf(type));
  const IntegerFunction flip = [](Wide a, Wide width) {
    return width == 0 ? ~a : (Wide{1} << width) - 1 - a;
  };
  return x.like(
      mappedIntegers("invert", flip, x.numbers(), integerConstant(x.graph, bits).node, type));
}

// The engine's `where` computes in floats, so integers are picked from a stack of both.
Expr pickedIntegers(const Value& condition, const Expr& a, const Expr& b) {
  const Shape shape = Shape::broadcast({condition.node, a, b});
  const auto row = [&](const Expr& x) {
    return reshape(broadcast_to(x, shape), {1, shape.elements()});
  };
  const Expr choices = row(cast(condition.node, Type::uint32));
  return reshape(gather(concatenate({row(b), row(a)}, 0), 0, choices), shape);
}

Value chosen(const Operand& condition, const Operand& a, const Operand& b) {
  const Handle* anchor = nullptr;
  for (const Operand* operand : {&b, &a, &condition}) {
    if (const Handle* handle = handleIn(operand->object)) anchor = handle;
  }
  if (!anchor) fail(Mistake::type, "where: no operand is an Expr; graph.constant makes one");
  const Value like = anchor->open();
  const Value test =
      handleIn(condition.object) ? like.as(kBool) : constantOf(like.graph, condition, kBool);
  for (const bool isNumberFirst : {false, true}) {
    const Handle* branch = handleIn((isNumberFirst ? b : a).object);
    const std::optional<double> number = exactNumber((isNumberFirst ? a : b).object);
    if (!branch || !number || !isFloat(branch->open().type())) continue;
    const Value x = branch->open();
    return {x.graph,
            isNumberFirst ? where(test.node, *number, x.node) : where(test.node, x.node, *number),
            {test.form.isScalar && x.form.isScalar}};
  }
  const std::vector<Value> branches = valuesOfOneType("where", {a, b}, test);
  const Value &x = branches[0], &y = branches[1];
  for (const Value* other : {&test, &y}) requireBroadcast("where", x, *other);
  requireBroadcast("where", test, y);
  const Expr result = isInt(x.type()) ? pickedIntegers(test, x.node, y.node)
                                      : where(test.node, x.floats(), y.floats());
  return {x.graph, result, {test.form.isScalar && x.form.isScalar && y.form.isScalar, x.form.kind}};
}

void bindWithArguments(nb::module_& module) {
  const auto withNumber = [&](const char* name, Expr (*function)(Expr, double), const auto& number,
                              const char* doc) {
    module.def(
        name, [function](const Value& x, double n) { return x.like(function(x.floats(), n)); },
        "x"_a, number, doc);
  };
  withNumber("sqrt", sqrt, "eps"_a = 0, "The root of x + eps.");
  withNumber("prelu", prelu, "alpha"_a = 0.01, "x where it is positive, else alpha * x.");
  withNumber("elu", elu, "alpha"_a = 1, "x where it is positive, else alpha * (exp(x) - 1).");
  withNumber("clip_gradient", clipGradient, "limit"_a,
             "The same value, whose gradient is kept within [-limit, limit].");
  using Test = Expr (*)(Expr);
  for (const auto& [name, test] :
       {std::pair<const char*, Test>("isnan", isnan), {"isinf", isinf}, {"isfinite", isfinite}}) {
    module.def(
        name, [function = test](const Value& x) { return x.like(function(x.node), Kind::boolean); },
        "x"_a, "As in NumPy.");
  }
  module
      .def(
          "nan_to_num",
          [](const Value& x, double nan, std::optional<double> above, std::optional<double> below) {
            return isFloat(x.type()) ? x.like(nan_to_num(x.node, nan, above, below)) : x;
          },
          "x"_a, nb::kw_only(), "nan"_a = 0, "posinf"_a = nb::none(), "neginf"_a = nb::none(),
          "Replaces NaN, and the infinities by default with the largest finite numbers.")
      .def(
          "logaddexp",
          [](const Operand& a, const Operand& b) {
            const std::vector<Value> both = valuesOfOneType("logaddexp", {a, b});
            return Value{both[0].graph,
                         logaddexp(both[0].floats(), both[1].floats()),
                         {both[0].form.isScalar && both[1].form.isScalar}};
          },
          "a"_a, "b"_a, "log(exp(a) + exp(b)) without overflow.")
      .def(
          "cast",
          [](const Value& x, const DType& dtype) {
            const Type type = typeIn(x.graph, dtype);
            return type == x.type() ? x : x.as(type);
          },
          "x"_a, "dtype"_a,
          "x in another element type. An integer that does not fit the type is an Error.")
      .def("where", chosen, "condition"_a, "a"_a, "b"_a, "a where the condition is true, else b.");
}

}  // namespace

void bindElementwise(nb::module_& module, nb::module_& internal, nb::class_<Handle>& expr) {
  for (const Unary& unary : kUnary)
    module.def(unary.name, [&unary](const Value& x) { return unary(x); }, "x"_a, unary.doc);
  expr.def("__neg__", [](const Value& x) { return kNegative(x); })
      .def("__abs__", [](const Value& x) { return kAbsolute(x); })
      .def("__invert__", inverted);
  module.def("invert", inverted, "x"_a, "~x.");
  bindWithArguments(module);
  internal.def("clamp", [](const Value& x, double low, double high) {
    return x.like(clamp(x.floats(), low, high));
  });
}

}  // namespace weft::python
