// The ways in which a grid takes a program over its positions. `code(place)` runs the program at a
// Place or a RowPlace, and returns its last value there; the lanes past the count hold anything.
// A walk's octets start anew after every `line()` positions.
#pragma once

#include "backend/cuda/steps.h"

namespace weft::kernel::cuda {

inline constexpr int kWalkingWarps = 4;

/// A thread for each octet.
struct FlatWalk {
  static constexpr const char* kName = "FlatWalk";
  static constexpr int kMostThreads = kWalkingWarps * kWarp;
  constexpr int64_t line() const { return count; }

  template <class Code>
  __device__ void operator()(Code&& code) const {
    const int64_t position = kOctet * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
    if (position >= count || (condition && *condition == 0)) return;
    code(Place{position, upToOctet(count - position)});
  }

  int64_t count;
  const float* condition;
};

/// A block takes rows, with a thread for each octet of one.
struct RowWalk {
  static constexpr const char* kName = "RowWalk";
  static constexpr int kMostThreads = 2 * kBlock;
  constexpr int64_t line() const { return width; }

  template <class Code>
  __device__ void operator()(Code&& code) const {
    const int column = kOctet * static_cast<int>(threadIdx.x);
    for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
      code(RowPlace{{row * width + column, upToOctet(width - column)},
                    row,
                    column,
                    width,
                    row == blockIdx.x,
                    row + gridDim.x >= rows});
    }
  }

  int64_t rows;
  int width;
};

struct Folder {
  __device__ float operator()(float a, float b) const {
    if (fold == Fold::Sum) return a + b;
    if (fold == Fold::Product) return a * b;
    if (fold == Fold::LogSumExp) return applyLogAddExp(a, b, 0);
    return fold == Fold::Max ? applyMax(a, b, 0) : applyMin(a, b, 0);
  }

  /// Calls `visit` with a function like this one. For a sum, which is the usual fold, it has no
  /// branches.
  template <class Visit>
  __device__ void specialized(const Visit& visit) const {
    fold == Fold::Sum ? visit([](float a, float b) { return a + b; }) : visit(*this);
  }

  Fold fold;
  float identity;
};

/// Folds `[outer, extent, inner]` into `[outer, parts, inner]`.
struct Folding {
  static constexpr int kMostThreads = kWalkingWarps * kWarp;

  __device__ void put(int64_t position, float total) const {
    out[position] = total * scale + (accumulate ? out[position] : 0);
  }

  Folder folder;
  int64_t outer, extent, inner, parts, partLength;
  float scale;
  bool accumulate;
  float* out;
};

/// A warp for each part of a row.
struct RowFold : Folding {
  static constexpr const char* kName = "RowFold";
  constexpr int64_t line() const { return extent; }

  template <class Code>
  __device__ void operator()(Code&& code) const {
    const int64_t task = int64_t{blockIdx.x} * kWalkingWarps + threadIdx.y;
    if (task >= outer * parts) return;
    const int64_t first = task % parts * partLength;
    const int64_t start = task / parts * extent + first;
    float total = folder.identity;
    forEachOctet(std::min(partLength, extent - first), [&](int64_t at, int count) {
      const Octet values = code(Place{start + at, count});
      folder.specialized([&](const auto& combine) {
        for (int i = 0; i < kOctet; ++i) total = i < count ? combine(total, values[i]) : total;
      });
    });
    total = teamFold(total, folder);
    if (threadIdx.x == 0) put(task, total);
  }
};

/// A block for each part of some columns, whose warps take the rows in turn.
struct ColumnFold : Folding {
  static constexpr const char* kName = "ColumnFold";
  static constexpr int kStripWidth = kOctet * kWarp;
  constexpr int64_t line() const { return inner; }

  template <class Code>
  __device__ void operator()(Code&& code) const {
    __shared__ float ofWarps[kWalkingWarps][kStripWidth];
    const int64_t strips = divideUp(inner, kStripWidth);
    const int64_t task = blockIdx.x / strips;
    const int64_t strip = blockIdx.x % strips * kStripWidth;
    const int64_t column = strip + kOctet * threadIdx.x;
    const int count = upToOctet(inner - column);
    const int64_t first = task % parts * partLength;
    const int64_t end = std::min(first + partLength, extent);
    const int64_t start = task / parts * extent * inner + column;
    Octet totals = filledWith(folder.identity);
    for (int64_t row = first + threadIdx.y; count > 0 && row < end; row += kWalkingWarps) {
      const Octet values = code(Place{start + row * inner, count});
      folder.specialized([&](const auto& combine) {
        for (int i = 0; i < kOctet; ++i) totals[i] = combine(totals[i], values[i]);
      });
    }
    for (int i = 0; i < kOctet; ++i) ofWarps[threadIdx.y][kOctet * threadIdx.x + i] = totals[i];
    __syncthreads();
    for (unsigned j = threadIdx.y * kWarp + threadIdx.x; j < kStripWidth && strip + j < inner;
         j += kMostThreads) {
      float total = folder.identity;
      for (const auto& warp : ofWarps) total = folder(total, warp[j]);
      put(task * inner + strip + j, total);
    }
  }
};

}  // namespace weft::kernel::cuda
