// The best elements of each row.
#include <bit>
#include <cstring>

#include "backend/cuda/elements.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {
namespace {

/// An integer in the order of the numbers, with NaN last and the two zeros alike.
template <class T>
__device__ uint64_t ordinalOf(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? uint64_t{1} << 63 : 0);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    if (value != value) return UINT64_MAX;
    Bits bits = 0;
    if (value != 0) memcpy(&bits, &value, sizeof bits);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
}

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

void run(Stream& stream, const TopKLogSoftmax& best) {
  auto* scores = stream.scratch(best.rows * best.columns);
  const float* logits = best.logits;
  if (best.product) {
    Gemm product = *best.product;
    // The logits are read again only for asked columns.
    logits = product.c = best.askedCount > 0 ? stream.scratch(best.rows * best.columns) : scores;
    run(stream, product);
  }
  run(stream, Softmax{best.rows, best.columns, true, logits, scores});
  const int64_t width = best.k + best.askedCount;
  if (best.askedCount > 0) {
    auto* tops = stream.scratch<uint32_t>(best.rows);
    run(stream, TopK{best.rows, best.columns, 1, true, Type::float32, scores, tops});
    forEach(best.rows * best.askedCount, [=] __device__(int64_t i) {
      const int64_t row = i / best.askedCount;
      const int64_t top = row * best.columns + tops[row];
      const int64_t at = row * width + best.k + i % best.askedCount;
      best.values[at] = best.asked[i] < best.columns ? scores[row * best.columns + best.asked[i]]
                                                     : scores[top] - logits[top];
      best.positions[at] = best.asked[i];
    });
    forEach(best.rows * best.askedCount, [=] __device__(int64_t i) {
      if (best.asked[i] < best.columns)
        scores[i / best.askedCount * best.columns + best.asked[i]] = -INFINITY;
    });
  }
  if (best.excluded) {
    forEach(best.rows * best.columns, [=] __device__(int64_t i) {
      if (best.excluded[i % best.columns] != 0) scores[i] -= INFINITY;
    });
  }
  auto* columns = stream.scratch<uint32_t>(best.rows * best.k);
  run(stream, TopK{best.rows, best.columns, best.k, true, Type::float32, scores, columns});
  forEach(best.rows * best.k, [=] __device__(int64_t i) {
    const int64_t at = i / best.k * width + i % best.k;
    best.values[at] = scores[i / best.k * best.columns + columns[i]];
    best.positions[at] = columns[i];
  });
}

}  // namespace weft::kernel::cuda
