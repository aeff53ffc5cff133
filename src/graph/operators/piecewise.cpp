// Elementwise operators that are composed of cases: bounds, special values and whole quotients.
#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

Term realOperand(Call& call, const Expr& expr) { return ir::asFloat(call.floats(expr)); }

using Division = Term (*)(const Term& dividend, const Term& divisor);

Expr divided(const char* name, Division divide, const Expr& a, const Expr& b) {
  Call call(name);
  const Term dividend = realOperand(call, a);
  const Term divisor = realOperand(call, b);
  call.broadcast(dividend->shape, divisor->shape);
  return call.rounded(divide(dividend, divisor), name);
}

// As in other arithmetic, the number is first rounded to the operand's type.
Expr dividedWithNumber(const char* name, Division divide, const Expr& operand, double number,
                       bool numberDivides) {
  Call call(name);
  const Term x = realOperand(call, operand);
  const Term y = ir::asFloat(ir::full(*x->tape, operand->value_type(), {1}, number));
  return call.rounded(numberDivides ? divide(x, y) : divide(y, x), name);
}

// With the divisor's sign taken out, adding 0 also gives a remainder of zero that sign.
Term flooredRemainder(const Term& a, const Term& b) {
  const Term direction = where(lt(b, 0), -1, 1);
  const Term rest = fmod(a, b) * direction;
  return (rest + where(lt(rest, 0), b * direction, 0)) * direction;
}

// `floor(a / b)` would disagree with the remainder where the quotient rounds up to a whole number,
// as 1 / 0.1 does.
Term flooredQuotient(const Term& dividend, const Term& divisor) {
  const Term a = ir::detach(dividend);
  const Term b = ir::detach(divisor);
  const Term rest = fmod(a, b);
  const Term nearlyWhole = (a - rest) / b - lt(rest * sign(b), 0);
  const Term whole = floor(nearlyWhole) + gt(nearlyWhole - floor(nearlyWhole), 0.5);
  const Term signedZero = a / b * 0;
  return where(eq(b, 0), a / b, where(eq(whole, 0), signedZero, whole));
}

/// 1 or 0, in the type that the graph computes in. The operands may have any one plain type.
Term exactly(Fn comparison, const Ref& a, const Ref& b) {
  if (!hasArithmetic(*a)) return ir::asFloat(ir::compare(comparison, a, b));
  return Term::apply(comparison, ir::asFloat(a), ir::asFloat(b), 0);
}

Term isNotANumber(const Ref& x) { return exactly(Fn::Ne, x, x); }

Term isInfinite(const Ref& x) {
  if (isInt(x->type)) return isNotANumber(x);
  const auto equals = [&](double value) {
    return exactly(Fn::Eq, x, ir::full(*x->tape, x->type, {1}, value));
  };
  return maximum(equals(INFINITY), equals(-INFINITY));
}

Term isFiniteNumber(const Ref& x) { return 1 - maximum(isNotANumber(x), isInfinite(x)); }

Expr classified(const char* name, Term (*test)(const Ref&), const Expr& a) {
  Call call(name);
  return call.rounded(test(call.matching(a)), name);
}

}  // namespace

Expr sign(Expr a) {
  Call call("sign");
  const Term x = realOperand(call, a);
  return call.rounded(gt(x, 0) - lt(x, 0), "sign");
}

// The right operand of `maximum` and `minimum` gets the gradient at a tie.
Expr clamp(Expr a, double low, double high) {
  Call call("clamp");
  return call.rounded(minimum(high, maximum(low, realOperand(call, a))), "clamp");
}

// The branch that is not taken must not overflow, or its gradient of 0 would become NaN.
Expr elu(Expr a, double alpha) {
  Call call("elu");
  const Term x = realOperand(call, a);
  return call.rounded(where(gt(x, 0), x, expm1(minimum(0, x)) * alpha), "elu");
}

Expr isnan(Expr a) { return classified("isnan", isNotANumber, a); }
Expr isinf(Expr a) { return classified("isinf", isInfinite, a); }
Expr isfinite(Expr a) { return classified("isfinite", isFiniteNumber, a); }

Expr nan_to_num(Expr a, double nan, std::optional<double> posinf, std::optional<double> neginf) {
  Call call("nan_to_num");
  const Term x = realOperand(call, a);
  const NumericLimits<double> limits(a->value_type());
  const Term capped = where(eq(x, INFINITY), posinf.value_or(limits.max), x);
  const Term bounded = where(eq(x, -INFINITY), neginf.value_or(limits.lowest), capped);
  return call.rounded(where(ne(x, x), nan, bounded), "nan_to_num");
}

#define WEFT_DIVISION(name, divide)                                                    \
  Expr name(Expr a, Expr b) { return divided(#name, divide, a, b); }                   \
  Expr name(Expr a, double b) { return dividedWithNumber(#name, divide, a, b, true); } \
  Expr name(double a, Expr b) { return dividedWithNumber(#name, divide, b, a, false); }

WEFT_DIVISION(floor_divide, flooredQuotient)
WEFT_DIVISION(remainder, flooredRemainder)

#undef WEFT_DIVISION

}  // namespace weft
