// The table of operator cases. Every check in case_table_test.cpp runs on every row.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft::test {

/// How to make one operand. Its shape has one character per axis: a digit is that extent, B, R, C
/// and K are extents that the checks vary, and G and H are 3 and 4 times C.
struct Input {
  enum class Kind : uint8_t { Trainable, Mask, Index };

  Input(const char* axes, float from = -2, float to = 2) : shape(axes), low(from), high(to) {}
  bool operator==(const Input&) const = default;

  std::string shape;
  float low, high;
  Kind kind = Kind::Trainable;
  /// For indices: the extent that they stay below.
  char bound = '1';
};

/// Null beyond the case's last operand.
using Operands = std::array<Expr, 5>;

struct Case {
  /// The expression as it is written in the table.
  std::string text;
  std::function<Expr(const Operands&)> build;
  std::vector<Input> inputs;
};

enum class Derivatives : uint8_t {
  /// `grad` must give right first and second derivatives.
  Second,
  /// Beyond `backward()`, either a right result or an Error.
  First,
  /// By design the gradient is not the derivative of the value.
  Altered,
};

struct Family {
  std::string name;
  Derivatives derivatives;
  std::vector<Case> cases;
};

const std::vector<Family>& caseTable();

}  // namespace weft::test
