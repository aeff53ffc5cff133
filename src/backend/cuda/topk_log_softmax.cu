// The best words of a decoding step. One kernel reads each row of logits once, for both its softmax
// and its best columns.
#include "backend/cuda/products.h"
#include "backend/cuda/shifted_sum.h"

namespace weft::kernel::cuda {
namespace {

/// A logit and its column in one integer. The best has the least.
using Offer = uint64_t;
constexpr Offer kNoOffer = UINT64_MAX;

struct Ranking {
  __device__ const float* logitsOf(int64_t row) const { return best.logits + row * stride; }
  __device__ uint32_t* askedBitsOf(int64_t row) const {
    return askedBits + row * divideUp(best.columns, 32);
  }

  /// The octet `x` from column `j` on, with minus infinity for the columns that do not compete.
  __device__ Octet competing(Octet x, int64_t row, int64_t j, int count) const {
    const Octet excluded = best.excluded ? loadFloats(best.excluded + j, count) : Octet{};
    const uint32_t asked = askedBits ? askedBitsOf(row)[j / 32] >> j % 32 : 0;
    for (int i = 0; i < kOctet; ++i)
      x[i] = excluded[i] != 0 || (asked >> i & 1) != 0 ? -INFINITY : x[i];
    return x;
  }

  /// The best of that octet's offers from `least` on.
  __device__ Offer offerOf(const Octet& x, int64_t row, int64_t j, int count, Offer least) const {
    const Octet own = competing(x, row, j, count);
    Offer offer = kNoOffer;
    for (int i = 0; i < kOctet; ++i) {
      const Offer next = ~ordinalOf(own[i]) << 32 | static_cast<uint64_t>(j + i);
      if (i < count && next >= least && next < offer) offer = next;
    }
    return offer;
  }

  __device__ void markAsked(int64_t row) const {
    if (!askedBits) return;
    for (const int64_t word : Share(divideUp(best.columns, 32))) askedBitsOf(row)[word] = 0;
    teamBarrier();
    for (const int64_t i : Share(best.askedCount)) {
      const uint32_t column = best.asked[row * best.askedCount + i];
      if (column < best.columns) atomicOr(askedBitsOf(row) + column / 32, 1U << column % 32);
    }
    teamBarrier();
  }

  TopKLogSoftmax best;
  int64_t stride;
  /// Scratch memory with a bit for each column, or null if none is asked for.
  uint32_t* askedBits;
};

/// The first of a thread's octets with its highest logit, whether that competes or not.
struct Peak {
  float logit = -INFINITY;
  int64_t column = -1;
};

/// The best of this thread's share. It is nearly always the peak, which spares ranking each logit.
__device__ Offer firstOffer(const Ranking& r, int64_t row, const Peak& peak) {
  const auto offerAt = [&](int64_t j) {
    const int count = upToOctet(r.best.columns - j);
    return r.offerOf(loadFloats(r.logitsOf(row) + j, count), row, j, count, 0);
  };
  if (peak.column >= 0) {
    const Offer offer = offerAt(peak.column);
    if (offer >> 32 == (~ordinalOf(peak.logit) & UINT32_MAX)) return offer;
  }
  Offer offer = kNoOffer;
  forEachOctet(r.best.columns,
               [&](int64_t j, int /*count*/) { offer = std::min(offer, offerAt(j)); });
  return offer;
}

// Each thread has the best of its share on offer. The team then finds the winner's next together.
__device__ void pickColumns(const Ranking& r, int64_t row, Offer offer, uint32_t* columns) {
  for (int64_t place = 0; place < r.best.k; ++place) {
    const Offer winner = teamMin(offer);
    const auto column = static_cast<uint32_t>(winner);
    if (threadIdx.x == 0) columns[place] = column;
    if (place + 1 == r.best.k) break;
    const unsigned owner = column / kOctet % blockDim.x;
    Offer next = kNoOffer;
    for (int64_t j = kOctet * (owner + int64_t{threadIdx.x} * blockDim.x); j < r.best.columns;
         j += int64_t{kOctet} * blockDim.x * blockDim.x) {
      const int count = upToOctet(r.best.columns - j);
      next = std::min(next,
                      r.offerOf(loadFloats(r.logitsOf(row) + j, count), row, j, count, winner + 1));
    }
    next = teamMin(next);
    if (threadIdx.x == owner) offer = next;
  }
  teamBarrier();
}

/// `sorted` is null, or has each row's best columns already.
void rankRows(const Ranking& r, const uint32_t* sorted) {
  forEachRow(r.best.rows, r.best.columns, [=] __device__(int64_t row) {
    const TopKLogSoftmax& best = r.best;
    const float* logits = r.logitsOf(row);
    r.markAsked(row);
    ShiftedSum sum;
    Peak peak;
    readLongRow(logits, Type::float32, 0, best.columns, [&](int64_t j, int count, const Octet& x) {
      const float highest = sum.add(x, count);
      if (highest > peak.logit) peak = {highest, j};
    });
    const Offer offer = sorted ? kNoOffer : firstOffer(r, row, sum.isNumber() ? peak : Peak{});
    const Shift shift = sum.finish();
    const int64_t first = row * (best.k + best.askedCount);
    if (!sorted) pickColumns(r, row, offer, best.positions + first);
    for (const int64_t place : Share(best.k + best.askedCount)) {
      uint32_t& column = best.positions[first + place];
      float logit = 0;
      if (place < best.k) {
        if (sorted) column = sorted[row * best.k + place];
        logit = r.competing({{logits[column]}}, row, column, 1)[0];
      } else {
        column = best.asked[row * best.askedCount + place - best.k];
        if (column < best.columns) logit = logits[column];
      }
      best.values[first + place] = shift.logProbability(logit);
    }
  });
}

const uint32_t* sortedColumns(Stream& stream, const Ranking& r) {
  const TopKLogSoftmax& best = r.best;
  float* keys = stream.scratch(best.rows * best.columns);
  forEachRow(best.rows, best.columns, [=] __device__(int64_t row) {
    r.markAsked(row);
    forEachOctet(r.best.columns, [&](int64_t j, int count) {
      storeFloats(keys + row * r.best.columns + j, count,
                  r.competing(loadFloats(r.logitsOf(row) + j, count), row, j, count));
    });
  });
  auto* columns = stream.scratch<uint32_t>(best.rows * best.k);
  run(stream, TopK{best.rows, best.columns, best.k, true, Type::float32, keys, columns});
  return columns;
}

}  // namespace

void run(Stream& stream, const TopKLogSoftmax& best) {
  // Beyond this, sorting is faster than picking one by one.
  constexpr int64_t kMostToPick = 256;
  Ranking ranking{best, best.columns};
  if (best.product) {
    Gemm product = *best.product;
    product.cRowStride = ranking.stride = roundedUp(best.columns, kOctet);
    ranking.best.logits = product.c = stream.scratch(best.rows * ranking.stride);
    multiply(stream, product, RowEnds::kAreSpare);
  }
  if (best.askedCount > 0)
    ranking.askedBits = stream.scratch<uint32_t>(best.rows * divideUp(best.columns, 32));
  rankRows(ranking, best.k > kMostToPick ? sortedColumns(stream, ranking) : nullptr);
}

}  // namespace weft::kernel::cuda
