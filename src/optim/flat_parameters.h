#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::optim {

/// The elements that a parameter takes up in a flat tensor.
inline size_t paddedSize(const Shape& shape, Type type) {
  constexpr size_t kAlignment = 256;
  return (requiredBytes(shape, type) + kAlignment - 1) / kAlignment * kAlignment / sizeOf(type);
}

struct Range {
  size_t end() const { return first + count; }
  Range within(Range other) const;

  size_t first = 0;
  size_t count = 0;
};

/// A parameter as its optimizer sees it.
struct Member {
  bool isUpdated() const { return parameter->trainable() && !group->frozen; }

  Expr parameter;
  const ParameterGroup* group;
  /// Its place among the flat parameters. It has none until it is first updated.
  std::optional<Range> range;
  /// Adam's corrections for moments that start at zero.
  std::array<double, 2> denominators{};
  /// Whether the update in progress moves it.
  bool steps = false;
};

inline bool always(const Member& /*a*/, const Member& /*b*/) { return true; }

/// The parameters that an optimizer keeps memory for, counted as one array in name order. In the
/// graph they may lie in several blocks, with frozen ones between them.
class FlatParameters {
 public:
  /// Part of the array that is in one piece in memory.
  struct Run {
    Range range;
    /// The first parameter in it.
    const Member* member;
  };
  /// Whether two neighbours may share a run.
  using Alike = std::function<bool(const Member&, const Member&)>;

  /// Gives a place to the members that have one or are `wanted`.
  void layOut(const std::function<bool(const Member&)>& wanted);
  size_t elements() const { return elements_; }
  bool hasAll() const;

  /// Those in `range`, where both the values and, `withGradients`, the gradients are in one piece.
  std::vector<Run> runs(Range range, bool withGradients, const Alike& alike) const;
  /// Writes to these go unseen by the graph, so `markWritten` the parameters.
  static Tensor valuesOf(const Run& run);
  static Tensor gradientsOf(const Run& run);

  /// All parameters of the graph's default type, in name order.
  std::vector<Member> members;

 private:
  size_t elements_ = 0;
};

}  // namespace weft::optim
