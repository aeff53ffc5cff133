#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "graph/operators/call.h"

namespace weft::einstein {

/// The 26 capitals come first, then the small letters, and then the axes that `...` stands for.
using Subscript = int;
using Subscripts = std::vector<Subscript>;
inline constexpr int kLetters = 52;
inline constexpr int kSubscripts = kLetters + Shape::kMaxRank;

/// An equation of `einsum` that fits its operands.
struct Equation {
  /// A subscript for each axis of each operand, but none for a scalar.
  std::vector<Subscripts> inputs;
  Subscripts output;
  /// The extent of each subscript. An operand's axis has that extent, or 1.
  std::array<int, kSubscripts> extents;
};

Equation parseEquation(const Call& call, const std::string& text,
                       std::span<const ir::Ref> operands);

}  // namespace weft::einstein
