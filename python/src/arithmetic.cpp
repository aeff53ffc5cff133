// Elementwise functions and Python's operators, on floats, integers and booleans.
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

/// A Python number that a double holds as well as any integer type could.
std::optional<double> exactNumber(nb::handle object) {
  constexpr double kLastOfAllIntegers = 0x1p53;
  if (nb::isinstance<nb::float_>(object)) return PyFloat_AsDouble(object.ptr());
  if (!nb::isinstance<nb::int_>(object)) return {};
  const double number = PyLong_AsDouble(object.ptr());
  if (number == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail(Mistake::value, "an integer operand is too large for any type");
  }
  if (std::abs(number) >= kLastOfAllIntegers && std::abs(number) <= 0x1p64) return {};
  return number;
}

struct FloatForms {
  Expr (*ofBoth)(Expr, Expr) = nullptr;
  Expr (*ofLeft)(Expr, double) = nullptr;
  Expr (*ofRight)(double, Expr) = nullptr;
};

/// An Expr, and the other operand.
struct Pair {
  Value known;
  const Operand& other;
  bool isKnownLeft;

  static Pair of(const char* name, const Operand& a, const Operand& b) {
    if (const Handle* left = handleIn(a.object)) return {left->open(), b, true};
    if (const Handle* right = handleIn(b.object)) return {right->open(), a, false};
    fail(Mistake::type, "{}: neither operand is an Expr; graph.constant makes one", name);
  }

  Expr apply(const FloatForms& forms, Expr own, double number) const {
    return isKnownLeft ? forms.ofLeft(std::move(own), number)
                       : forms.ofRight(number, std::move(own));
  }
  template <class Function>
  Value apply(const Function& function, const Value& second, Kind kind = Kind::plain) const {
    Expr result = isKnownLeft ? function(known, second) : function(second, known);
    return {known.graph, std::move(result), {known.form.isScalar && second.form.isScalar, kind}};
  }
};

Expr nodeAs(const Value& x, Type type) {
  return x.form.kind == Kind::plain && x.node->value_type() == type ? x.node : x.as(type).node;
}

struct Arithmetic {
  const char* name;
  /// The name in Python's method for it, and its symbol, or null.
  const char* method;
  const char* symbol;
  const char* doc;
  /// Null where floats are an Error.
  FloatForms ofFloats;
  /// Null if integers become floats.
  IntegerFunction ofIntegers = nullptr;
  /// What it means for two booleans, or null if they count as small integers.
  Expr (*ofBooleans)(Expr, Expr) = nullptr;

  Value operator()(const Operand& a, const Operand& b) const {
    const Pair pair = Pair::of(name, a, b);
    const Value& known = pair.known;
    const nb::handle other = pair.other.object;
    const bool isWhole = PyLong_CheckExact(other.ptr());
    if (const std::optional<double> number = exactNumber(other); number && ofFloats.ofBoth) {
      if (isFloat(known.type()) || !ofIntegers || nb::isinstance<nb::float_>(other))
        return known.like(pair.apply(ofFloats, known.floats(), *number));
      if (std::abs(*number) > 0x1p64)
        fail(Mistake::value, "{}: {} does not fit 64 bits", name, nb::repr(other).c_str());
      if (known.type() == kBool && isWhole && staysExactInFloats(*number))
        return known.like(
            cast(pair.apply(ofFloats, cast(known.node, Type::float32), *number), Type::int64));
    }

    const Value second = valueBeside(pair.other, known);
    // As in NumPy, Python's own integers take the type of the other operand.
    Type type =
        isWhole && isInt(known.type()) ? known.type() : promoted(known.type(), second.type());
    if (!isFloat(type) && !ofIntegers) type = known.graph.floatType();
    if (isFloat(type)) {
      if (!ofFloats.ofBoth)
        fail(Mistake::type, "{}: needs booleans or integers, not {}", name, nameOf(type));
      return pair.apply(
          [&](const Value& x, const Value& y) {
            return ofFloats.ofBoth(nodeAs(x, type), nodeAs(y, type));
          },
          second);
    }
    if (type == kBool && ofIntegers == exact::subtract)
      fail(Mistake::type, "subtract: booleans have no difference; a ^ b tells where they differ");
    if (type == kBool && ofBooleans) {
      return pair.apply(
          [&](const Value& x, const Value& y) { return ofBooleans(x.floats(), y.floats()); },
          second, Kind::boolean);
    }
    return pair.apply(
        [&](const Value& x, const Value& y) {
          requireBroadcast(name, x, y);
          return mappedIntegers(name, ofIntegers, x.integers(), y.integers(),
                                type == kBool ? Type::int8 : type);
        },
        second);
  }

  /// `1 - mask` and `mask * -10000` need not leave the device.
  bool staysExactInFloats(double number) const {
    return std::abs(number) < 0x1p23 &&
           (ofIntegers == exact::add || ofIntegers == exact::subtract ||
            ofIntegers == exact::multiply);
  }
};

#define FORMS(function) {function, function, function}
const Arithmetic kArithmetic[] = {
    {"add", "add", "+", "a + b.", FORMS(weft::operator+), exact::add, maximum},
    {"subtract", "sub", "-", "a - b.", FORMS(weft::operator-), exact::subtract},
    {"multiply", "mul", "*", "a * b.", FORMS(weft::operator*), exact::multiply, minimum},
    {"divide", "truediv", "/", "a / b.", FORMS(weft::operator/)},
    {"floor_divide", "floordiv", "//", "a // b.", FORMS(floor_divide), exact::floorDivide},
    {"remainder", "mod", "%", "a % b, with b's sign.", FORMS(remainder), exact::remainder},
    {"fmod", nullptr, nullptr, "The remainder with a's sign.", FORMS(fmod), exact::fmod},
    {"pow", "pow", "**", "a ** b.", FORMS(pow), exact::power},
    {"maximum", nullptr, nullptr, "The larger of each pair of elements.", FORMS(maximum),
     exact::maximum, maximum},
    {"minimum", nullptr, nullptr, "The smaller of each pair of elements.", FORMS(minimum),
     exact::minimum, minimum},
    {"atan2", nullptr, nullptr, "The angle of the point (b, a).", FORMS(atan2)},
    {"hypot", nullptr, nullptr, "sqrt(a * a + b * b).", FORMS(hypot)},
    {"bitwise_and", "and", "&", "a & b.", {}, [](Wide a, Wide b) { return a & b; }, minimum},
    {"bitwise_or", "or", "|", "a | b.", {}, [](Wide a, Wide b) { return a | b; }, maximum},
    {"bitwise_xor", "xor", "^", "a ^ b.", {}, [](Wide a, Wide b) { return a ^ b; }, ne},
    {"left_shift", "lshift", "<<", "a << b.", {}, exact::shiftLeft},
    {"right_shift", "rshift", ">>", "a >> b.", {}, exact::shiftRight},
};

struct Comparison {
  const char* name;
  const char* symbol;
  FloatForms forms;
  /// For uint64 beside a signed type, which no type holds both of.
  IntegerFunction ofIntegers;

  Value operator()(const Operand& a, const Operand& b) const {
    const Pair pair = Pair::of(name, a, b);
    const Value& known = pair.known;
    if (const std::optional<double> number = exactNumber(pair.other.object))
      return known.like(pair.apply(forms, known.numbers(), *number), Kind::boolean);
    const Value second = otherOf(pair);
    return pair.apply([&](const Value& x, const Value& y) { return compared(x, y); }, second,
                      Kind::boolean);
  }

  /// An array takes the Expr's type only if that holds the elements as well as it does its own.
  static Value otherOf(const Pair& pair) {
    if (const Handle* handle = handleIn(pair.other.object)) return handle->open();
    const nb::object type =
        arrayHelper("compared_type")(pair.other.object, nameOf(pair.known.type()));
    return constantOf(pair.known.graph, pair.other, typeNamed(type));
  }

  Expr compared(const Value& x, const Value& y) const {
    const Type left = x.type(), right = y.type();
    if (left == kBool && right == kBool) return forms.ofBoth(x.floats(), y.floats());
    Type type = promoted(left, right);
    if (isFloat(type) && (isInt(left) || isInt(right))) type = Type::float64;
    if (type != Type::int64 || (left != Type::uint64 && right != Type::uint64))
      return forms.ofBoth(nodeAs(x, type), nodeAs(y, type));
    requireBroadcast(name, x, y);
    return mappedIntegers(name, ofIntegers, x.numbers(), y.numbers(), Type::int8);
  }
};

#define COMPARISON(name, symbol) \
  {#name, #symbol, FORMS(name), [](Wide a, Wide b) -> Wide { return a symbol b; }}
const Comparison kComparisons[] = {COMPARISON(lt, <),  COMPARISON(le, <=), COMPARISON(eq, ==),
                                   COMPARISON(ne, !=), COMPARISON(ge, >=), COMPARISON(gt, >)};
#undef COMPARISON
#undef FORMS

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

// `x += y` gives the name a new node. In `p -= rate * p.grad`, that would lose the update.
void bindAssignment(nb::class_<Handle>& expr, const Arithmetic& arithmetic) {
  const std::string method = formatMessage("__i{}__", arithmetic.method);
  const std::string signature =
      formatMessage("def {}(self, other: Expr | numpy.typing.ArrayLike, /) -> Expr", method);
  expr.def(
      method.c_str(),
      [&arithmetic](nb::handle_t<Handle> self, const Operand& other) {
        const Value x = nb::cast<const Handle&>(self).open();
        if (!handleIn(other.object) && x.node->type() == "param")
          fail(Mistake::type,
               "{0}= would leave the parameter '{1}' as it is; write `p.value {0}= ...` to change "
               "it, or `y = p {0} ...` for a new node",
               arithmetic.symbol, x.node->name());
        return arithmetic({nb::borrow(self)}, other);
      },
      nb::is_operator(), nb::sig(signature.c_str()));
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

void bindPythonOperator(nb::class_<Handle>& expr, const std::string& name, const char* symbol,
                        bool hasReflection,
                        const std::function<Value(const Operand&, const Operand&)>& function) {
  for (const bool isReflected : {false, true}) {
    if (isReflected && !hasReflection) break;
    const std::string method = (isReflected ? "__r" : "__") + name + "__";
    const std::string signature =
        formatMessage("def {}(self, other: Expr | numpy.typing.ArrayLike, /) -> Expr", method);
    const bool isEquality = name == "eq" || name == "ne";
    const auto apply = [=, reflection = "__r" + name + "__"](const Operand& self,
                                                             nb::handle other) -> nb::object {
      const Operand operand{nb::borrow(other)};
      if (Operand::canBe(other))
        return nb::cast(isReflected ? function(operand, self) : function(self, operand));
      // A class of the program's own may know what to do.
      const bool isOwnClass = (PyType_GetFlags(Py_TYPE(other.ptr())) & Py_TPFLAGS_HEAPTYPE) != 0;
      if (isEquality || (!isReflected && isOwnClass && nb::hasattr(other, reflection.c_str())))
        return nb::borrow(Py_NotImplemented);
      fail(Mistake::type, "{}: an operand must be an Expr, a real number or an array, not {}",
           symbol, nb::inst_name(other).c_str());
    };
    expr.def(method.c_str(), apply, "other"_a.none(), nb::sig(signature.c_str()));
  }
}

void bindArithmetic(nb::module_& module, nb::module_& internal, nb::class_<Handle>& expr) {
  for (const Unary& unary : kUnary)
    module.def(unary.name, [&unary](const Value& x) { return unary(x); }, "x"_a, unary.doc);
  for (const Arithmetic& each : kArithmetic) {
    const auto apply = [&each](const Operand& a, const Operand& b) { return each(a, b); };
    module.def(each.name, apply, "a"_a, "b"_a, each.doc);
    if (!each.method) continue;
    bindPythonOperator(expr, each.method, each.symbol, true, apply);
    if (each.ofFloats.ofBoth) bindAssignment(expr, each);
  }
  for (const Comparison& each : kComparisons) {
    const auto apply = [&each](const Operand& a, const Operand& b) { return each(a, b); };
    module.def(each.name, apply, "a"_a, "b"_a, formatMessage("a {} b.", each.symbol).c_str());
    bindPythonOperator(expr, each.name, each.symbol, false, apply);
  }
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
