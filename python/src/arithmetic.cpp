// Functions of two operands, and Python's operators for them, on floats, integers and booleans.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"
#include "integers.h"

namespace weft::python {
namespace {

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

std::string operatorSignature(const std::string& method) {
  return formatMessage("def {}(self, other: Expr | numpy.typing.ArrayLike, /) -> Expr", method);
}

// `x += y` gives the name a new node. In `p -= rate * p.grad`, that would lose the update.
void bindAssignment(nb::class_<Handle>& expr, const Arithmetic& arithmetic) {
  const std::string method = formatMessage("__i{}__", arithmetic.method);
  const std::string signature = operatorSignature(method);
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

}  // namespace

void bindPythonOperator(nb::class_<Handle>& expr, const std::string& name, const char* symbol,
                        bool hasReflection,
                        const std::function<Value(const Operand&, const Operand&)>& function) {
  for (const bool isReflected : {false, true}) {
    if (isReflected && !hasReflection) break;
    const std::string method = (isReflected ? "__r" : "__") + name + "__";
    const std::string signature = operatorSignature(method);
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

void bindArithmetic(nb::module_& module, nb::class_<Handle>& expr) {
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
}

}  // namespace weft::python
