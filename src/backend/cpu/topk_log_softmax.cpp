// The best of a log-softmax, found block by block, so that a product's logits are never stored.
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "backend/cpu/scratch.h"
#include "backend/cpu/weights.h"

namespace weft::kernel {
namespace {

constexpr int64_t kLogitBlock = 8 * WeightLayout::kChunk;

struct Entry {
  float logit;
  uint32_t column;
};

/// The best columns of a row so far, in order. Ties go to the one that was offered first.
struct Leaders {
  static constexpr uint32_t kNone = UINT32_MAX;

  void clear() const { std::fill_n(entries, count, Entry{-INFINITY, kNone}); }
  bool isEmpty() const { return entries[0].column == kNone; }
  bool isFull() const { return entries[count - 1].column != kNone; }
  float worst() const { return entries[count - 1].logit; }
  void offer(Entry entry) const {
    int64_t place = count;
    for (; place > 0 &&
           (entry.logit > entries[place - 1].logit || entries[place - 1].column == kNone);
         --place) {
      if (place < count) entries[place] = entries[place - 1];
    }
    if (place < count) entries[place] = entry;
  }

  Entry* entries;
  int64_t count;
};

std::span<const uint32_t> askedOf(const TopKLogSoftmax& kernel, int64_t row) {
  return {kernel.asked + row * kernel.askedCount, static_cast<size_t>(kernel.askedCount)};
}

/// The logits of the asked columns wait in their places of the result.
void offerBlock(const Routines& simd, const TopKLogSoftmax& kernel, int64_t row,
                const float* logits, Range columns, float highest, const Leaders& leaders) {
  const std::span<const uint32_t> asked = askedOf(kernel, row);
  float* answers = kernel.values + row * (kernel.k + kernel.askedCount) + kernel.k;
  for (size_t i = 0; i < asked.size(); ++i) {
    if (asked[i] >= columns.begin && asked[i] < columns.end)
      answers[i] = logits[asked[i] - columns.begin];
  }
  const auto offerAbove = [&](std::optional<float> floor) {
    for (int64_t j = 0; j < columns.size(); ++j) {
      if (leaders.isFull()) floor = std::max(leaders.worst(), floor.value_or(-INFINITY));
      if (floor) {
        if (highest <= *floor) return;
        j += simd.findAbove(logits + j, columns.size() - j, 1, *floor);
        if (j == columns.size()) return;
      }
      const auto column = static_cast<uint32_t>(columns.begin + j);
      const bool isExcluded = (kernel.excluded && kernel.excluded[column] != 0) ||
                              std::ranges::find(asked, column) != asked.end();
      leaders.offer({isExcluded ? -INFINITY : logits[j], column});
    }
  };
  // Starting from nothing, many a column would lead for a while. A floor under the best spares
  // that, unless too many of those above it turn out to be excluded.
  if (leaders.isEmpty()) {
    const float bound = simd.boundOnBest(logits, columns.size(), static_cast<int>(kernel.k) + 1);
    offerAbove(bound);
    if (leaders.isFull() && leaders.worst() > bound) return;
    leaders.clear();
  }
  offerAbove(std::nullopt);
}

}  // namespace

void CpuKernels::run(const TopKLogSoftmax& kernel) {
  if (kernel.rows == 0) return;
  std::optional<WeightProduct> product;
  if (kernel.product) product.emplace(simd_, *kernel.product, pool_);
  const int64_t rowParts =
      product ? product->rowParts()
              : std::min(kernel.rows, pool_.piecesFor(kernel.rows * kernel.columns));
  const int64_t columnParts = product ? product->columnParts(pool_, kLogitBlock) : 1;
  const int64_t blocks = divideUp(kernel.columns, kLogitBlock);

  static thread_local Scratch sumsScratch;
  static thread_local Scratch entriesScratch;
  auto* sums = sumsScratch.take<ShiftedSum>(kernel.rows * blocks);
  auto* entries = entriesScratch.take<Entry>(kernel.rows * columnParts * kernel.k);
  const auto leadersOf = [&](int64_t row, int64_t part) {
    return Leaders{entries + (part * kernel.rows + row) * kernel.k, kernel.k};
  };

  pool_.run(rowParts * columnParts, [&](int64_t task) {
    static thread_local Scratch scratch;
    const int64_t part = task % columnParts;
    const Range rows = evenPart(kernel.rows, 1, rowParts, task / columnParts);
    const Range all = evenPart(kernel.columns, kLogitBlock, columnParts, part);
    constexpr int64_t kStride = kLogitBlock + 16;  // spreads the rows over the cache
    float* made = product ? scratch.take(rows.size() * kStride) : nullptr;
    for (int64_t row = rows.begin; row < rows.end; ++row) leadersOf(row, part).clear();
    for (int64_t first = all.begin; first < all.end; first += kLogitBlock) {
      const Range columns{first, std::min(first + kLogitBlock, all.end)};
      if (product) product->multiply(rows, columns, made, kStride);
      const float* logits = product ? made : kernel.logits + rows.begin * kernel.columns + first;
      const int64_t stride = product ? kStride : kernel.columns;
      ShiftedSum* ofBlock = sums + first / kLogitBlock * kernel.rows;
      simd_.shiftedSums(logits, rows.size(), stride, columns.size(), ofBlock + rows.begin);
      for (int64_t row = rows.begin; row < rows.end; ++row, logits += stride)
        offerBlock(simd_, kernel, row, logits, columns, ofBlock[row].highest, leadersOf(row, part));
    }
  });

  for (int64_t row = 0; row < kernel.rows; ++row) {
    const auto ofBlock = [&](int64_t block) { return sums[block * kernel.rows + row]; };
    float highest = -INFINITY, total = 0;
    for (int64_t i = 0; i < blocks; ++i) highest = std::max(highest, ofBlock(i).highest);
    for (int64_t i = 0; i < blocks; ++i)
      total += ofBlock(i).sum * std::exp(ofBlock(i).highest - highest);
    const Leaders best = leadersOf(row, 0);
    for (int64_t part = 1; part < columnParts; ++part) {
      for (const Entry& entry : std::span(leadersOf(row, part).entries, kernel.k))
        best.offer(entry);
    }
    int64_t at = row * (kernel.k + kernel.askedCount);
    const auto put = [&](Entry entry) {
      kernel.values[at] = entry.logit - highest - std::log(total);
      kernel.positions[at++] = entry.column;
    };
    std::for_each_n(best.entries, kernel.k, put);
    for (const uint32_t column : askedOf(kernel, row))
      put({column < kernel.columns ? kernel.values[at] : 0, column});
  }
}

}  // namespace weft::kernel
