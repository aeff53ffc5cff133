#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include "weft/error.h"

namespace weft {

/// Positions `begin`, `begin + stride`, ... that stop before `end`.
struct Slice {
  static constexpr int END = INT_MAX;

  Slice() = default;
  Slice(int first, int last, int step = 1) : begin(first), end(last), stride(step) {}
  /// The one position `index`; -1 is the last.
  explicit Slice(int index) : begin(index), end(index == -1 || index == END ? END : index + 1) {}
  Slice& operator=(int index) { return *this = Slice(index); }
  bool operator==(const Slice&) const = default;

  int begin = 0;
  int end = END;
  int stride = 1;
};

using Slices = std::vector<Slice>;

/// The extents of a dense, row-major array. Negative axes count from the end.
class Shape {
 public:
  using Axes = std::vector<int>;
  static constexpr size_t kMaxRank = 8;

  /// The scalar shape, `{1}`.
  Shape() = default;
  Shape(std::initializer_list<int> extents) { assign(extents.begin(), extents.size()); }
  Shape(const std::vector<int>& extents) { assign(extents.data(), extents.size()); }

  /// The rank.
  size_t size() const { return rank_; }
  /// Cuts axes off the end, or appends axes of extent 1.
  void resize(size_t rank);

  /// `ax` as a non-negative axis; an Error outside `[-rank, rank)`.
  int axis(int ax) const {
    const int rank = static_cast<int>(rank_);
    if (ax < -rank || ax >= rank) throwNoAxis(ax);
    return ax < 0 ? ax + rank : ax;
  }

  int operator[](int i) const { return extents_[axis(i)]; }
  int& dim(int i) { return extents_[axis(i)]; }
  const int& dim(int i) const { return extents_[axis(i)]; }
  template <class Axis, class Extent>
  void set(Axis i, Extent extent) {
    dim(static_cast<int>(i)) = static_cast<int>(extent);
  }
  int& back() { return extents_[rank_ - 1]; }
  int back() const { return extents_[rank_ - 1]; }

  int* data() { return extents_.data(); }
  const int* data() const { return extents_.data(); }
  int* begin() { return data(); }
  const int* begin() const { return data(); }
  int* end() { return data() + rank_; }
  const int* end() const { return data() + rank_; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  /// The product of the extents; ShapeSizeException if `T` cannot hold it.
  template <class T = int>
  T elements() const {
    const int64_t count = product(0);
    if constexpr (std::numeric_limits<T>::is_integer) {
      if (static_cast<int64_t>(static_cast<T>(count)) != count) throwTooLarge();
    }
    return static_cast<T>(count);
  }

  /// The product of the extents after axis `i`.
  int stride(int i) const;
  /// The coordinates of a flat position.
  void dims(int flat, std::vector<int>& coordinates) const;
  /// `s` with negative bounds and END resolved against axis `ax`.
  Slice slice(Slice s, int ax) const;
  /// The listed axes keep their extent, the others become 1.
  Shape fromAxes(const Axes& axes) const;

  /// NumPy's broadcasting, over shapes or over anything with `->shape()`.
  static Shape broadcast(const std::vector<Shape>& shapes);
  static Shape broadcast(std::initializer_list<Shape> shapes) {
    return broadcast(std::vector<Shape>(shapes));
  }
  template <class Handle>
    requires requires(Handle handle) { handle->shape(); }
  static Shape broadcast(const std::vector<Handle>& handles) {
    std::vector<Shape> shapes;
    shapes.reserve(handles.size());
    for (const Handle& handle : handles) shapes.push_back(handle->shape());
    return broadcast(shapes);
  }
  template <class Handle>
    requires requires(Handle handle) { handle->shape(); }
  static Shape broadcast(std::initializer_list<Handle> handles) {
    return broadcast(std::vector<Handle>(handles));
  }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ &&
           std::memcmp(extents_.data(), other.extents_.data(), sizeof extents_) == 0;
  }
  size_t hash() const;

  /// `shape=2x3 size=6`.
  std::string toString() const;
  operator std::string() const { return toString(); }

 private:
  void assign(const int* extents, size_t rank);
  int64_t product(size_t firstAxis) const {
    int64_t count = 1;
    for (size_t i = firstAxis; i < rank_; ++i) {
      if (__builtin_mul_overflow(count, extents_[i], &count)) throwTooLarge();
    }
    return count;
  }
  [[noreturn]] void throwNoAxis(int ax) const;
  [[noreturn]] void throwTooLarge() const;

  // Extents past the rank stay 1, so that equal shapes are equal bytes.
  std::array<int, kMaxRank> extents_{1, 1, 1, 1, 1, 1, 1, 1};
  uint32_t rank_ = 1;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace weft
