#include "backend/cpu/balance.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/hash.h"
#include "core/thread_pool.h"

namespace weft::kernel {
namespace {

/// Of each row of the weights, around its first element.
struct Spreads {
  Spreads(const PackWeights& pack, ThreadPool& pool)
      : firsts(pack.k), sums(pack.k), squares(pack.k), reaches(pack.k) {
    const Matrix& b = pack.b;
    for (int64_t p = 0; p < pack.k; ++p) firsts[p] = pack.floats()[p * b.rowStride];
    // As many rows at a time as lie well in memory.
    const int64_t strip = b.rowStride == 1 ? 128 : 8;
    pool.runRanges((pack.k + strip - 1) / strip, strip * pack.n, [&](int64_t begin, int64_t end) {
      for (int64_t top = begin * strip; top < end * strip; top += strip) {
        const int64_t bottom = std::min(top + strip, pack.k);
        for (int64_t j = 0; j < pack.n; ++j)
          addColumn(pack.floats() + j * b.columnStride, b.rowStride, top, bottom);
      }
    });
  }

  void addColumn(const float* column, int64_t stride, int64_t top, int64_t bottom) {
#pragma GCC ivdep
    for (int64_t p = top; p < bottom; ++p) {
      const float x = column[p * stride] - firsts[p];
      sums[p] += x;
      squares[p] += x * x;
      reaches[p] = std::max(reaches[p], std::abs(x));
    }
  }

  std::vector<float> firsts, sums, squares, reaches;
};

}  // namespace

Balance findBalance(const PackWeights& pack, ThreadPool& pool, float* means, float* scales) {
  constexpr int64_t kLeastColumns = 64;  // fewer say little about a row
  if (pack.n < kLeastColumns || pack.k == 0 || pack.multiplier != 0 || pack.range != 0) return {};
  const Spreads rows(pack, pool);
  const auto n = static_cast<float>(pack.n);
  const auto varianceOf = [&](int64_t p) {
    return std::max(rows.squares[p] / n - rows.sums[p] / n * rows.sums[p] / n, 0.f);
  };
  float usual = 0;
  for (int64_t p = 0; p < pack.k; ++p) usual += varianceOf(p) / static_cast<float>(pack.k);
  if (!(usual > 1e-30f && usual < INFINITY)) return {};

  // Rotating an activation costs about as much as its products with 14 columns.
  constexpr int64_t kLeastRotatedColumns = 512;
  const bool isRotated =
      pack.encoding.bits == 8 && pack.n >= kLeastRotatedColumns && pack.k >= kRotatedTogether;
  const float widest = std::ranges::max(rows.reaches);
  bool changes = false;
  for (int64_t p = 0; p < pack.k; ++p) {
    means[p] = rows.firsts[p] + rows.sums[p] / n;
    // A row with a few large weights must not outgrow all others.
    scales[p] = std::max({std::sqrt(varianceOf(p) / usual), rows.reaches[p] / widest, 0x1p-10f});
    if (isRotated) {
      // With even signs, what a group's activations have in common would become one outlier.
      if (scramble(p + 1) % 2 != 0) scales[p] = -scales[p];
    } else {
      // This leaves an even matrix as it is, and its activations then need no pass of their own.
      if (!(means[p] * means[p] > varianceOf(p) / 2)) means[p] = 0;
      scales[p] = std::exp2(std::round(std::log2(scales[p])));
    }
    changes = changes || means[p] != 0 || scales[p] != 1;
  }
  return changes ? Balance{means, scales, isRotated} : Balance{};
}

}  // namespace weft::kernel
