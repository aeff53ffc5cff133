// Reads the equation of `einsum`, and checks the operands' shapes against it.
#include "graph/operators/einsum_equation.h"

#include <algorithm>
#include <optional>
#include <string_view>

namespace weft::einstein {
namespace {

constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

std::string nameOf(Subscript subscript) {
  return subscript < kLetters ? std::string(1, kAlphabet[subscript]) : "...";
}

/// The text of one operand or of the result.
struct Pattern {
  Pattern(const Call& call, std::string_view written) : text(written) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (const size_t letter = kAlphabet.find(text[at]); letter != std::string_view::npos) {
        letters.push_back(static_cast<Subscript>(letter));
      } else if (text.substr(at, 3) == "..." && !ellipsis) {
        ellipsis = letters.size();
        at += 2;
      } else {
        call.fail("'{}' may hold only the letters a to z and A to Z, and one '...'", text);
      }
    }
  }

  /// With that many axes in place of `...`. Their subscripts count from the last, to broadcast.
  Subscripts expanded(int axes) const {
    Subscripts all = letters;
    for (int i = 0; ellipsis && i < axes; ++i)
      all.insert(all.begin() + static_cast<ptrdiff_t>(*ellipsis), kLetters + i);
    return all;
  }

  std::string_view text;
  Subscripts letters;
  /// How many letters stand before `...`.
  std::optional<size_t> ellipsis;
};

std::vector<Pattern> patternsOf(const Call& call, std::string_view list) {
  std::vector<Pattern> patterns;
  for (size_t begin = 0; begin <= list.size();) {
    const size_t end = std::min(list.find(',', begin), list.size());
    patterns.emplace_back(call, list.substr(begin, end - begin));
    begin = end + 1;
  }
  return patterns;
}

/// How many of the operand's axes its `...` stands for.
int unnamedAxes(const Call& call, const Pattern& pattern, const Shape& shape, size_t operand) {
  const int named = toExtent(static_cast<int64_t>(pattern.letters.size()));
  const bool isScalar = pattern.text.empty() && shape == Shape{1};
  if (!isScalar && (pattern.ellipsis ? named > rankOf(shape) : named != rankOf(shape))) {
    call.fail("'{}' names {} axes, but operand {} has the shape {}", pattern.text, named, operand,
              bracketed(shape));
  }
  return pattern.ellipsis ? rankOf(shape) - named : 0;
}

void noteExtents(const Call& call, const Subscripts& subscripts, const Shape& shape, size_t operand,
                 Equation& equation) {
  for (int axis = 0; axis < std::ssize(subscripts); ++axis) {
    const Subscript subscript = subscripts[axis];
    const int first =
        static_cast<int>(std::ranges::find(subscripts, subscript) - subscripts.begin());
    if (shape[axis] != shape[first]) {
      call.fail("operand {} repeats '{}' on axes of the extents {} and {}", operand,
                nameOf(subscript), shape[first], shape[axis]);
    }
    int& extent = equation.extents[subscript];
    if (extent != 1 && shape[axis] != 1 && shape[axis] != extent) {
      call.fail("'{}' has the extent {} in operand {}, but {} in an earlier operand",
                nameOf(subscript), shape[axis], operand, extent);
    }
    if (extent == 1) extent = shape[axis];
  }
}

}  // namespace

Equation parseEquation(const Call& call, const std::string& text,
                       std::span<const ir::Ref> operands) {
  std::string compact = text;
  std::erase(compact, ' ');
  const std::string_view whole = compact;
  const size_t arrow = whole.find("->");
  const std::vector<Pattern> patterns = patternsOf(call, whole.substr(0, arrow));
  if (patterns.size() != operands.size())
    call.fail("'{}' is for {} operands, not {}", text, patterns.size(), operands.size());

  Equation equation;
  equation.extents.fill(1);
  std::array<size_t, kSubscripts> uses{};
  int mostUnnamed = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const int unnamed = unnamedAxes(call, patterns[i], operands[i]->shape, i);
    mostUnnamed = std::max(mostUnnamed, unnamed);
    const Subscripts& subscripts = equation.inputs.emplace_back(patterns[i].expanded(unnamed));
    noteExtents(call, subscripts, operands[i]->shape, i, equation);
    for (const Subscript subscript : subscripts) ++uses[subscript];
  }

  const bool isImplicit = arrow == std::string_view::npos;
  Pattern result(call, isImplicit ? "..." : whole.substr(arrow + 2));
  for (Subscript letter = 0; isImplicit && letter < kLetters; ++letter) {
    if (uses[letter] == 1) result.letters.push_back(letter);
  }
  for (const Subscript letter : result.letters) {
    if (uses[letter] == 0) call.fail("the result's '{}' is in no operand", nameOf(letter));
    if (std::ranges::count(result.letters, letter) > 1)
      call.fail("the result repeats '{}'", nameOf(letter));
  }
  equation.output = result.expanded(mostUnnamed);
  if (equation.output.size() > Shape::kMaxRank)
    call.fail("the result would have {} axes, of at most {}", equation.output.size(),
              Shape::kMaxRank);
  return equation;
}

}  // namespace weft::einstein
