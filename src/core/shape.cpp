#include "weft/shape.h"

#include <algorithm>
#include <ostream>

#include "core/hash.h"
#include "core/shapes.h"

namespace weft {
namespace {

std::string joinExtents(const Shape& shape, const char* separator) {
  std::string text;
  for (const int extent : shape) text += (text.empty() ? "" : separator) + std::to_string(extent);
  return text;
}

void checkRank(size_t rank) {
  if (rank > Shape::kMaxRank) throwError("Shape: rank {} is above the limit of 8", rank);
}

}  // namespace

void Shape::assign(const int* extents, size_t rank) {
  checkRank(rank);
  for (size_t i = 0; i < rank; ++i) extents_[i] = extents[i];
  rank_ = static_cast<uint32_t>(std::max<size_t>(rank, 1));
}

void Shape::resize(size_t rank) {
  checkRank(rank);
  std::fill(extents_.begin() + rank, extents_.end(), 1);
  rank_ = static_cast<uint32_t>(std::max<size_t>(rank, 1));
}

int Shape::stride(int i) const { return toExtent(product(axis(i) + 1)); }

void Shape::dims(int flat, std::vector<int>& coordinates) const {
  if (flat < 0 || flat >= product(0)) throwError("Shape: {} has no position {}", *this, flat);
  coordinates.resize(rank_);
  for (size_t i = rank_; i-- > 0;) {
    coordinates[i] = flat % extents_[i];
    flat /= extents_[i];
  }
}

Slice Shape::slice(Slice s, int ax) const {
  const int extent = (*this)[ax];
  const auto resolve = [&](int bound) {
    if (bound == Slice::END) return extent;
    return bound < 0 ? bound + extent : bound;
  };
  return {resolve(s.begin), resolve(s.end), s.stride};
}

Shape Shape::fromAxes(const Axes& axes) const {
  Shape kept;
  kept.resize(rank_);
  for (const int ax : axes) kept.dim(ax) = (*this)[ax];
  return kept;
}

Shape Shape::broadcast(const std::vector<Shape>& shapes) {
  Shape joint;
  for (const Shape& shape : shapes) {
    const std::optional<Shape> wider = tryBroadcast(joint, shape);
    if (!wider) throwError("shapes {} and {} do not broadcast", bracketed(joint), bracketed(shape));
    joint = *wider;
  }
  return joint;
}

size_t Shape::hash() const {
  uint64_t hash = rank_;
  for (const int extent : *this) hash = hashStep(hash, static_cast<uint32_t>(extent));
  return hash;
}

std::string Shape::toString() const {
  return "shape=" + joinExtents(*this, "x") + " size=" + std::to_string(product(0));
}

void Shape::throwNoAxis(int ax) const {
  throwError("shape {} has no axis {}", bracketed(*this), ax);
}

void Shape::throwTooLarge() const {
  throw ShapeSizeException("shape " + bracketed(*this) + " has too many elements to count");
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.toString(); }

std::string bracketed(const Shape& shape) { return "[" + joinExtents(shape, ", ") + "]"; }

Shape withRank(const Shape& shape, int rank) {
  if (rankOf(shape) >= rank) return shape;
  Shape padded;
  padded.resize(rank);
  std::copy(shape.rbegin(), shape.rend(), padded.rbegin());
  return padded;
}

int toExtent(int64_t count) {
  if (count > INT_MAX) {
    throw ShapeSizeException(
        formatMessage("an extent of {} is above the limit of 2^31 - 1", count));
  }
  return static_cast<int>(count);
}

std::optional<Shape> tryBroadcast(const Shape& a, const Shape& b) {
  Shape joint = withRank(a, rankOf(b));
  int* extent = joint.end() - b.size();
  for (const int other : b) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) return std::nullopt;
    ++extent;
  }
  return joint;
}

}  // namespace weft
