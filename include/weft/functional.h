// Elementwise formulas over tensors, for user-defined nodes and optimizers. They run at once, on
// the tensors' back end, vectorized and on all its threads.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "weft/tensor.h"

namespace weft {
namespace detail {
struct FormulaAccess;
}

namespace functional {

/// An expression over the placeholders `_1` ... `_9` and numbers, of at most 4,096 terms.
class Formula {
 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Formula(Number value) : terms_{{kNumber, static_cast<double>(value)}} {}

 private:
  friend struct detail::FormulaAccess;
  friend class Placeholder;
  struct Term {
    int code;
    double value;
  };
  static constexpr int kNumber = -1;
  static constexpr int kPlaceholder = -2;
  explicit Formula(std::vector<Term> terms) : terms_(std::move(terms)) {}

  std::vector<Term> terms_;  // in postfix order
};

/// Stores `value` in the tensor that placeholder number `target` stands for.
struct Assignment {
  int target;
  Formula value;
};

class Placeholder {
 public:
  constexpr explicit Placeholder(int number) : number_(number) {}
  Placeholder(const Placeholder&) = default;
  operator Formula() const {
    return Formula(
        std::vector<Formula::Term>{{Formula::kPlaceholder, static_cast<double>(number_)}});
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator): these build a formula
  Assignment operator=(const Formula& value) const { return {number_, value}; }
  Assignment operator=(const Placeholder& value) const { return {number_, value}; }
  // NOLINTEND(misc-unconventional-assign-operator)
  Assignment operator+=(const Formula& value) const;
  Assignment operator-=(const Formula& value) const;
  Assignment operator*=(const Formula& value) const;
  Assignment operator/=(const Formula& value) const;

 private:
  int number_;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): Marian's names
inline constexpr Placeholder _1{1}, _2{2}, _3{3}, _4{4}, _5{5}, _6{6}, _7{7}, _8{8}, _9{9};

Formula operator-(const Formula& a);
Formula operator+(const Formula& a, const Formula& b);
Formula operator-(const Formula& a, const Formula& b);
Formula operator*(const Formula& a, const Formula& b);
Formula operator/(const Formula& a, const Formula& b);

// These give 0 or 1.
Formula operator!(const Formula& a);
Formula operator<(const Formula& a, const Formula& b);
Formula operator<=(const Formula& a, const Formula& b);
Formula operator>(const Formula& a, const Formula& b);
Formula operator>=(const Formula& a, const Formula& b);
Formula operator==(const Formula& a, const Formula& b);
Formula operator!=(const Formula& a, const Formula& b);
Formula operator&&(const Formula& a, const Formula& b);
Formula operator||(const Formula& a, const Formula& b);

Formula exp(const Formula& a);
Formula log(const Formula& a);
Formula sqrt(const Formula& a);
Formula sqr(const Formula& a);
Formula abs(const Formula& a);
Formula sgn(const Formula& a);
Formula sin(const Formula& a);
Formula cos(const Formula& a);
Formula tan(const Formula& a);
Formula tanh(const Formula& a);
Formula erf(const Formula& a);
Formula sigmoid(const Formula& a);
Formula round(const Formula& a);
Formula floor(const Formula& a);
Formula ceil(const Formula& a);
/// The `back` forms are the derivatives.
Formula ReLU(const Formula& a);
Formula ReLUback(const Formula& a);
Formula PReLU(const Formula& a, const Formula& alpha);
Formula PReLUback(const Formula& a, const Formula& alpha);
Formula min(const Formula& a, const Formula& b);
Formula max(const Formula& a, const Formula& b);
Formula pow(const Formula& a, const Formula& b);
Formula logaddexp(const Formula& a, const Formula& b);
/// `a` clamped to `[-c, c]`, and its derivative: 1 if `|a| < c`, else 0.
Formula clip(const Formula& a, const Formula& c);
Formula bump(const Formula& a, const Formula& c);
Formula if_then_else(const Formula& condition, const Formula& a, const Formula& b);

}  // namespace functional

/// Runs the assignments in order, in one pass over memory; `_i` is `tensors[i - 1]`, and a later
/// assignment sees what an earlier one stored. The targets share one shape, to which the others
/// broadcast. All are of a float type.
void Element(const std::vector<functional::Assignment>& assignments,
             const std::vector<Tensor>& tensors);

/// The same, unless the one element of `condition` is 0. A GPU decides that by itself, so the
/// program does not wait for it.
void ElementIf(const Tensor& condition, const std::vector<functional::Assignment>& assignments,
               const std::vector<Tensor>& tensors);

/// `Element(_1 = _2 * _3, out, a, b)`.
template <class... Tensors>
void Element(const functional::Assignment& assignment, Tensor out, Tensors... in) {
  Element(std::vector<functional::Assignment>{assignment}, std::vector<Tensor>{out, in...});
}

namespace detail {
void sumInto(const functional::Formula& f, double scale, bool accumulate, const Tensor& out,
             const std::vector<Tensor>& in);
void foldInto(const functional::Formula& f, const functional::Formula& combine, double start,
              const Tensor& out, const std::vector<Tensor>& in);
}  // namespace detail

/// `out += scale * f`, summed over the axes where `out` has extent 1. `_1`... are the inputs.
template <class... Tensors>
void Add(const functional::Formula& f, double scale, Tensor out, Tensors... in) {
  detail::sumInto(f, scale, true, out, {in...});
}
template <class... Tensors>
void Add(const functional::Formula& f, Tensor out, Tensors... in) {
  detail::sumInto(f, 1, true, out, {in...});
}

/// As `Add`, but overwrites `out`.
template <class... Tensors>
void Reduce(const functional::Formula& f, double scale, Tensor out, Tensors... in) {
  detail::sumInto(f, scale, false, out, {in...});
}
template <class... Tensors>
void Reduce(const functional::Formula& f, Tensor out, Tensors... in) {
  detail::sumInto(f, 1, false, out, {in...});
}
/// Folds with `combine(_1, _2)` from `start` on, instead of summing.
template <class... Tensors>
void Reduce(const functional::Formula& f, const functional::Formula& combine, double start,
            Tensor out, Tensors... in) {
  detail::foldInto(f, combine, start, out, {in...});
}

/// Copy, or add, with type conversion.
void CopyCast(Tensor out, Tensor in);
void AddCast(Tensor out, Tensor in);
/// `C = scale * op(A) * op(B) + beta * C`, with leading axes folded into rows.
void Prod(Tensor C, Tensor A, Tensor B, bool transA, bool transB, double beta, double scale);

}  // namespace weft
