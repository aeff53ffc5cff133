#include "exec/formula.h"

namespace weft {

functional::Formula detail::FormulaAccess::apply(Fn fn,
                                                 std::initializer_list<const Formula*> operands) {
  std::vector<Formula::Term> terms;
  for (const Formula* operand : operands) {
    terms.insert(terms.end(), operand->terms_.begin(), operand->terms_.end());
  }
  terms.push_back({static_cast<int>(fn), 0});
  if (terms.size() > kMaxTerms) throwError("a formula has more than {} terms", kMaxTerms);
  return Formula(std::move(terms));
}

namespace functional {

#define UNARY(name, Id) \
  Formula name(const Formula& a) { return detail::FormulaAccess::apply(Fn::Id, {&a}); }
#define BINARY(name, Id)                                   \
  Formula name(const Formula& a, const Formula& b) {       \
    return detail::FormulaAccess::apply(Fn::Id, {&a, &b}); \
  }

UNARY(operator-, Negate)
UNARY(exp, Exp)
UNARY(log, Log)
UNARY(sqrt, Sqrt)
UNARY(sqr, Square)
UNARY(abs, Abs)
UNARY(sgn, Sign)
UNARY(sin, Sin)
UNARY(cos, Cos)
UNARY(tan, Tan)
UNARY(tanh, Tanh)
UNARY(erf, Erf)
UNARY(sigmoid, Sigmoid)
UNARY(round, Round)
UNARY(floor, Floor)
UNARY(ceil, Ceil)
UNARY(ReLU, Relu)

BINARY(operator+, Add)
BINARY(operator-, Subtract)
BINARY(operator*, Multiply)
BINARY(operator/, Divide)
BINARY(operator<, Lt)
BINARY(operator<=, Le)
BINARY(operator>, Gt)
BINARY(operator>=, Ge)
BINARY(operator==, Eq)
BINARY(operator!=, Ne)
BINARY(operator&&, Both)
BINARY(operator||, Either)
BINARY(PReLU, Prelu)
BINARY(PReLUback, PreluSlope)
BINARY(min, Min)
BINARY(max, Max)
BINARY(pow, Pow)
BINARY(logaddexp, LogAddExp)
BINARY(clip, Clip)
BINARY(bump, Bump)

Formula operator!(const Formula& a) { return a == 0; }
Formula ReLUback(const Formula& a) { return a > 0; }
Formula if_then_else(const Formula& condition, const Formula& a, const Formula& b) {
  return detail::FormulaAccess::apply(Fn::Where, {&condition, &a, &b});
}

Assignment Placeholder::operator+=(const Formula& value) const { return *this = *this + value; }
Assignment Placeholder::operator-=(const Formula& value) const { return *this = *this - value; }
Assignment Placeholder::operator*=(const Formula& value) const { return *this = *this * value; }
Assignment Placeholder::operator/=(const Formula& value) const { return *this = *this / value; }

}  // namespace functional
}  // namespace weft
