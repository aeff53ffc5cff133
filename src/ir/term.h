// Pointwise arithmetic on nodes, written as mathematics.
#pragma once

#include "ir/node.h"

namespace weft::ir {

/// Gives `T` the operators and every function of pointwise.def, all through `T::apply`.
template <class T>
struct Algebra {
#define WEFT_FUNCTION_1(Id, name) \
  friend T name(const T& a) { return T::apply(Fn::Id, a, 0, 0); }
#define WEFT_FUNCTION_2(Id, name) \
  friend T name(const T& a, const T& b) { return T::apply(Fn::Id, a, b, 0); }
#define WEFT_FUNCTION_3(Id, name) \
  friend T name(const T& a, const T& b, const T& c) { return T::apply(Fn::Id, a, b, c); }
#define FN(Id, name, arity, ...) WEFT_FUNCTION_##arity(Id, name)
#include "core/pointwise.def"

  WEFT_FUNCTION_1(Negate, operator-)
  WEFT_FUNCTION_2(Add, operator+)
  WEFT_FUNCTION_2(Subtract, operator-)
  WEFT_FUNCTION_2(Multiply, operator*)
  WEFT_FUNCTION_2(Divide, operator/)
#undef WEFT_FUNCTION_1
#undef WEFT_FUNCTION_2
#undef WEFT_FUNCTION_3

 private:
  friend T;
  Algebra() = default;
};

/// A node or, if `node` is null, a number. Nodes must broadcast and share one float type; other
/// types than `Tape::real` are computed in that and rounded back.
struct Term : Algebra<Term> {
  Term(Ref value) : node(std::move(value)) {}
  Term(double value) : number(value) {}
  Term(int value) : number(value) {}
  operator Ref() const& { return node; }
  operator Ref() && { return std::move(node); }
  Node* operator->() const { return node.get(); }

  static Term apply(Fn fn, const Term& a, const Term& b, const Term& c);

  Ref node;
  double number = 0;
};

}  // namespace weft::ir
