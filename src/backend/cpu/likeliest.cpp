// The best of a log-softmax, found block by block, so that a product's logits are never stored.
#include <cmath>
#include <optional>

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

void offerBlock(const Routines& simd, const Likeliest& kernel, const float* logits, Range columns,
                float highest, const Leaders& leaders) {
  for (int64_t j = 0; j < columns.size(); ++j) {
    if (leaders.isFull()) {
      if (highest <= leaders.worst()) return;
      j += simd.findAbove(logits + j, columns.size() - j, 1, leaders.worst());
      if (j == columns.size()) return;
    }
    const bool isExcluded = kernel.excluded && kernel.excluded[columns.begin + j] != 0;
    leaders.offer({isExcluded ? -INFINITY : logits[j], static_cast<uint32_t>(columns.begin + j)});
  }
}

}  // namespace

void CpuKernels::run(const Likeliest& kernel) {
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
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const float* logits = product ? made + (row - rows.begin) * kStride
                                      : kernel.logits + row * kernel.columns + first;
        const ShiftedSum sum = sums[row * blocks + first / kLogitBlock] =
            simd_.shiftedSum(logits, columns.size());
        offerBlock(simd_, kernel, logits, columns, sum.highest, leadersOf(row, part));
      }
    }
  });

  for (int64_t row = 0; row < kernel.rows; ++row) {
    const std::span own(sums + row * blocks, blocks);
    const float highest = std::ranges::max(own, {}, &ShiftedSum::highest).highest;
    float total = 0;
    for (const ShiftedSum& block : own) total += block.sum * std::exp(block.highest - highest);
    const Leaders best = leadersOf(row, 0);
    for (int64_t part = 1; part < columnParts; ++part) {
      for (const Entry& entry : std::span(leadersOf(row, part).entries, kernel.k))
        best.offer(entry);
    }
    for (int64_t i = 0; i < kernel.k; ++i) {
      kernel.values[row * kernel.k + i] = best.entries[i].logit - highest - std::log(total);
      kernel.positions[row * kernel.k + i] = static_cast<float>(best.entries[i].column);
    }
  }
}

}  // namespace weft::kernel
