// The best elements of each row.
#include <bit>

#include "backend/cuda/elements.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {
namespace {

/// The best element has the least.
__device__ uint64_t rankKey(const TopK& topk, int64_t position) {
  const uint64_t ordinal = visitElementType(topk.type, [&]<class T>(T) {
    return ordinalOf(widened(static_cast<const T*>(topk.in)[position]));
  });
  return topk.descending ? ~ordinal : ordinal;
}

// Each thread has the best of its share on offer, and only the one that wins looks for its next.
void selectOneByOne(const TopK& topk) {
  forEachRow(topk.rows, topk.columns, [=] __device__(int64_t row) {
    uint64_t key = 0;
    int64_t column = -1;
    bool needsOffer = true;
    for (int64_t place = 0; place < topk.k; ++place) {
      if (needsOffer) {
        const uint64_t givenKey = key;
        const int64_t givenColumn = column;
        key = UINT64_MAX;
        column = INT64_MAX;
        for (const int64_t j : Share(topk.columns)) {
          const uint64_t own = rankKey(topk, row * topk.columns + j);
          const bool isLeft = own > givenKey || (own == givenKey && j > givenColumn);
          if (!isLeft || (own >= key && column != INT64_MAX)) continue;
          key = own;
          column = j;
        }
      }
      const bool isBest = teamMin(key) == key;
      needsOffer = teamMin(isBest ? column : INT64_MAX) == column;
      if (needsOffer) topk.out[row * topk.k + place] = static_cast<uint32_t>(column);
    }
  });
}

void selectBySorting(Stream& stream, const TopK& topk) {
  const int64_t count = topk.rows * topk.columns;
  auto* keys = stream.scratch<uint64_t>(count);
  auto* positions = stream.scratch<uint32_t>(count);
  forEach(count, [=] __device__(int64_t i) {
    keys[i] = rankKey(topk, i);
    positions[i] = static_cast<uint32_t>(i);
  });
  sortPairs(stream, keys, positions, count, 64);
  forEach(count, [=] __device__(int64_t i) { keys[i] = positions[i] / topk.columns; });
  sortPairs(stream, keys, positions, count, std::bit_width(static_cast<uint64_t>(topk.rows)));
  forEach(topk.rows * topk.k, [=] __device__(int64_t i) {
    topk.out[i] =
        static_cast<uint32_t>(positions[i / topk.k * topk.columns + i % topk.k] % topk.columns);
  });
}

}  // namespace

void run(Stream& stream, const TopK& topk) {
  constexpr int64_t kFew = 32;
  if (topk.rows * topk.k == 0) return;
  topk.k <= kFew ? selectOneByOne(topk) : selectBySorting(stream, topk);
}

}  // namespace weft::kernel::cuda
