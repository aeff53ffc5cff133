// What the engine needs of shapes beyond their public members.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "weft/shape.h"

namespace weft {

/// `[32, 512]`, as messages show a shape.
std::string bracketed(const Shape& shape);

inline int rankOf(const Shape& shape) { return static_cast<int>(shape.size()); }

/// The product of the extents of the axes from `first` up to, but not including, `last`.
inline int64_t extentProduct(const Shape& shape, int first, int last) {
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) product *= shape.data()[axis];
  return product;
}

/// How many vectors along the last axis an array has.
inline int64_t rowCount(const Shape& shape) { return extentProduct(shape, 0, rankOf(shape) - 1); }

inline Shape withExtent(Shape shape, int axis, int extent) {
  shape.dim(axis) = extent;
  return shape;
}

/// `shape` with an axis of extent 1 before `axis`, which may be its rank.
inline Shape withNewAxis(Shape shape, int axis) {
  shape.resize(shape.size() + 1);
  std::rotate(shape.begin() + axis, shape.end() - 1, shape.end());
  return shape;
}

/// `shape` with 1s in front, up to `rank`.
Shape withRank(const Shape& shape, int rank);

/// `count` as one extent; ShapeSizeException if it is too large for that.
int toExtent(int64_t count);

/// Empty if the shapes do not broadcast.
std::optional<Shape> tryBroadcast(const Shape& a, const Shape& b);

}  // namespace weft
