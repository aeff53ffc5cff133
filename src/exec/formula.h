#pragma once

#include <initializer_list>

#include "core/pointwise.h"
#include "weft/functional.h"

namespace weft::detail {

/// The terms of a Formula: a code that is not negative is a pointwise function.
struct FormulaAccess {
  using Formula = functional::Formula;
  static constexpr int kNumber = Formula::kNumber;
  static constexpr int kPlaceholder = Formula::kPlaceholder;
  static constexpr size_t kMaxTerms = 4096;

  static const auto& terms(const Formula& formula) { return formula.terms_; }
  static Formula apply(Fn fn, std::initializer_list<const Formula*> operands);
};

}  // namespace weft::detail
