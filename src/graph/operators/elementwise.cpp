#include "core/convert.h"
#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

constexpr double kLeakySlope = 0.01;
constexpr double kGeluSharpness = 1.702;

Expr unary(const char* name, Fn fn, const Expr& a, double argument = 0) {
  Call call(name);
  return call.result(Term::apply(fn, call.floats(a), argument, 0), labelOf(fn));
}

Expr ofSum(const char* name, Fn fn, const std::vector<Expr>& terms, double argument = 0) {
  Call call(name);
  if (terms.empty()) call.fail("the list is empty");
  Term total = call.floats(terms[0]);
  if (terms.size() == 1 && fn == Fn::Identity) return call.result(total);
  total = ir::asFloat(total);
  for (size_t i = 1; i < terms.size(); ++i) {
    const Ref term = call.floats(terms[i]);
    call.broadcast(total->shape, term->shape);
    total = total + ir::asFloat(term);
  }
  if (fn == Fn::Identity) return call.rounded(total, "+");
  return call.rounded(Term::apply(fn, total, argument, 0), labelOf(fn));
}

Ref operandOf(Call& call, Fn fn, const Expr& expr) {
  return isComparison(fn) ? call.matching(expr) : call.floats(expr);
}

Expr binary(const char* name, Fn fn, const Expr& a, const Expr& b) {
  Call call(name);
  const Term x = operandOf(call, fn, a);
  const Term y = operandOf(call, fn, b);
  if (x->shape != y->shape) call.broadcast(x->shape, y->shape);
  return call.result(hasArithmetic(*x.node) ? Term::apply(fn, x, y, 0).node : ir::compare(fn, x, y),
                     labelOf(fn));
}

bool holdsExactly(Type type, double number) {
  return visitPlainType(type, [&]<class T>(T element) {
    convertElements(&element, type, &number, Type::float64, 1);
    return static_cast<long double>(element) == number;
  });
}

enum class Side { Left, Right };

/// `neutral` is the number, if there is one, that leaves `a` as it is.
Expr withNumber(const char* name, Fn fn, const Expr& a, double number, Side side,
                const char* label = nullptr, double neutral = NAN) {
  Call call(name);
  Term x = operandOf(call, fn, a);
  if (number == neutral) return call.result(x);
  const Type type = x->type;
  const bool computes = hasArithmetic(*x.node);
  if (type == Type::float16) number = float16(static_cast<float>(number));
  if (type == Type::bfloat16) number = bfloat16(static_cast<float>(number));
  if (isInt(type) && !holdsExactly(type, number)) x = ir::cast(x, Type::float64);
  Term y = computes ? Term(number) : Term(ir::full(*x->tape, x->type, {1}, number));
  if (side == Side::Left) std::swap(x, y);
  return call.result(
      computes ? Term::apply(fn, x, y, 0).node : ir::cast(ir::compare(fn, x, y), type),
      label ? label : labelOf(fn));
}

Term branchOf(Call& call, const Expr& expr) { return ir::asFloat(call.floats(expr)); }
Term branchOf(Call& /*call*/, double number) { return number; }

template <class A, class B>
Expr chosen(const Expr& condition, const A& a, const B& b) {
  Call call("where");
  const Term test = ir::asFloat(ir::detach(call.operand(condition)));
  const Term branches[] = {branchOf(call, a), branchOf(call, b)};
  Shape shape = test->shape;
  for (const Term& branch : branches) {
    if (branch.node) shape = call.broadcast(shape, branch->shape);
  }
  return call.rounded(where(test, branches[0], branches[1]), "where");
}

Expr bounded(const char* name, Fn fn, const Expr& a, double bound) {
  Call call(name);
  const Ref x = call.floats(a);
  if (!(bound >= 0)) call.fail("the bound {} is not positive", bound);
  return call.result(bound == 0 ? x : Term::apply(fn, x, bound, 0).node, labelOf(fn));
}

}  // namespace

Expr operator-(Expr a) { return unary("-", Fn::Negate, a); }
Expr exp(Expr a) { return unary("exp", Fn::Exp, a); }
Expr log(Expr a) { return unary("log", Fn::Log, a); }
Expr sin(Expr a) { return unary("sin", Fn::Sin, a); }
Expr cos(Expr a) { return unary("cos", Fn::Cos, a); }
Expr tan(Expr a) { return unary("tan", Fn::Tan, a); }
Expr sqrt(Expr a, double eps) { return unary("sqrt", Fn::SqrtOfSum, a, eps); }
Expr square(Expr a) { return unary("square", Fn::Square, a); }
Expr abs(Expr a) { return unary("abs", Fn::Abs, a); }
Expr sigmoid(Expr a) { return unary("sigmoid", Fn::Sigmoid, a); }
Expr tanh(Expr a) { return unary("tanh", Fn::Tanh, a); }
Expr relu(Expr a) { return unary("relu", Fn::Relu, a); }
Expr prelu(Expr a, double alpha) { return unary("prelu", Fn::Prelu, a, alpha); }
Expr leakyrelu(Expr a) { return unary("leakyrelu", Fn::Prelu, a, kLeakySlope); }
Expr swish(Expr a) { return unary("swish", Fn::Swish, a, 1); }
Expr gelu(Expr a) { return unary("gelu", Fn::Swish, a, kGeluSharpness); }
Expr geluErf(Expr a) { return unary("geluErf", Fn::Gelu, a); }
Expr softplus(Expr a) { return unary("softplus", Fn::Softplus, a); }
Expr log1p(Expr a) { return unary("log1p", Fn::Log1p, a); }
Expr expm1(Expr a) { return unary("expm1", Fn::Expm1, a); }
Expr erf(Expr a) { return unary("erf", Fn::Erf, a); }
Expr log2(Expr a) { return unary("log2", Fn::Log2, a); }
Expr log10(Expr a) { return unary("log10", Fn::Log10, a); }
Expr asin(Expr a) { return unary("asin", Fn::Asin, a); }
Expr acos(Expr a) { return unary("acos", Fn::Acos, a); }
Expr atan(Expr a) { return unary("atan", Fn::Atan2, a, 1); }
Expr sinh(Expr a) { return unary("sinh", Fn::Sinh, a); }
Expr cosh(Expr a) { return unary("cosh", Fn::Cosh, a); }
Expr floor(Expr a) { return unary("floor", Fn::Floor, a); }
Expr ceil(Expr a) { return unary("ceil", Fn::Ceil, a); }
Expr trunc(Expr a) { return unary("trunc", Fn::Trunc, a); }
Expr round(Expr a) { return unary("round", Fn::RoundToEven, a); }

Expr rsqrt(Expr a) {
  Call call("rsqrt");
  return call.rounded(1 / sqrt(Term(ir::asFloat(call.floats(a)))), "rsqrt");
}

Expr logsigmoid(Expr a) {
  Call call("logsigmoid");
  return call.rounded(-softplus(-Term(ir::asFloat(call.floats(a)))), "logsigmoid");
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
Expr geluTanh(Expr a) {
  constexpr double kTwiceRootOfTwoOverPi = 1.5957691216057308;
  Call call("geluTanh");
  const Term x = ir::asFloat(call.floats(a));
  const Term slope =
      multiplyAdd(square(x), kTwiceRootOfTwoOverPi * 0.044715, kTwiceRootOfTwoOverPi);
  return call.rounded(x * sigmoid(x * slope), "geluTanh");
}

Expr where(Expr condition, Expr a, Expr b) { return chosen(condition, a, b); }
Expr where(Expr condition, Expr a, double b) { return chosen(condition, a, b); }
Expr where(Expr condition, double a, Expr b) { return chosen(condition, a, b); }

Expr clip(Expr a, double c) { return bounded("clip", Fn::Clip, a, c); }
Expr clipGradient(Expr a, double c) { return bounded("clipGradient", Fn::ClipGradient, a, c); }

Expr cast(Expr a, Type type) {
  Call call("cast");
  const Ref x = call.operand(a);
  if (!isPlain(type)) call.fail("{} is not a plain type", type);
  return call.result(ir::cast(x, type), "cast");
}

Expr plus(const std::vector<Expr>& terms) { return ofSum("plus", Fn::Identity, terms); }
Expr tanh(const std::vector<Expr>& terms) { return ofSum("tanh", Fn::Tanh, terms); }
Expr sigmoid(const std::vector<Expr>& terms) { return ofSum("sigmoid", Fn::Sigmoid, terms); }
Expr relu(const std::vector<Expr>& terms) { return ofSum("relu", Fn::Relu, terms); }
Expr prelu(const std::vector<Expr>& terms, double alpha) {
  return ofSum("prelu", Fn::Prelu, terms, alpha);
}
Expr leakyrelu(const std::vector<Expr>& terms) {
  return ofSum("leakyrelu", Fn::Prelu, terms, kLeakySlope);
}
Expr swish(const std::vector<Expr>& terms) { return ofSum("swish", Fn::Swish, terms, 1); }
Expr gelu(const std::vector<Expr>& terms) {
  return ofSum("gelu", Fn::Swish, terms, kGeluSharpness);
}

Expr operator+(Expr a, Expr b) { return binary("+", Fn::Add, a, b); }
Expr operator+(Expr a, double b) {
  return withNumber("+", Fn::Add, a, b, Side::Right, "scalar_add", 0);
}
Expr operator+(double a, Expr b) { return std::move(b) + a; }
Expr operator-(Expr a, Expr b) { return binary("-", Fn::Subtract, a, b); }
Expr operator-(Expr a, double b) {
  return withNumber("-", Fn::Subtract, a, b, Side::Right, "scalar_add", 0);
}
Expr operator-(double a, Expr b) {
  return withNumber("-", Fn::Subtract, b, a, Side::Left, "scalar_add");
}
Expr operator*(Expr a, Expr b) { return binary("*", Fn::Multiply, a, b); }
Expr operator*(Expr a, double b) {
  return withNumber("*", Fn::Multiply, a, b, Side::Right, "scalar_mult", 1);
}
Expr operator*(double a, Expr b) { return std::move(b) * a; }
Expr operator/(Expr a, Expr b) { return binary("/", Fn::Divide, a, b); }
Expr operator/(Expr a, double b) {
  return withNumber("/", Fn::Divide, a, b, Side::Right, "scalar_mult", 1);
}
Expr operator/(double a, Expr b) { return withNumber("/", Fn::Divide, b, a, Side::Left); }
Expr logaddexp(Expr a, Expr b) { return binary("logaddexp", Fn::LogAddExp, a, b); }

// A tie's gradient goes to the right operand, so maximum and minimum keep their number on the left.
#define BINARY(name, Id, sideOfRightNumber)                                                        \
  Expr name(Expr a, Expr b) { return binary(#name, Fn::Id, a, b); }                                \
  Expr name(Expr a, double b) { return withNumber(#name, Fn::Id, a, b, Side::sideOfRightNumber); } \
  Expr name(double a, Expr b) { return withNumber(#name, Fn::Id, b, a, Side::Left); }

BINARY(pow, Pow, Right)
BINARY(fmod, Fmod, Right)
BINARY(atan2, Atan2, Right)
BINARY(hypot, Hypot, Right)
BINARY(maximum, Max, Left)
BINARY(minimum, Min, Left)
BINARY(lt, Lt, Right)
BINARY(le, Le, Right)
BINARY(eq, Eq, Right)
BINARY(ne, Ne, Right)
BINARY(ge, Ge, Right)
BINARY(gt, Gt, Right)

}  // namespace weft
