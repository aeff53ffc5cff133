// Each task is one head of one sequence, small enough to stay in the cache from start to end.
#include <algorithm>
#include <cmath>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"
#include "backend/cpu/scratch.h"
#include "backend/indexing.h"

namespace weft::kernel {
namespace {

constexpr int64_t kFewQueries = 4;

/// Calls `body(first head, count)` on runs of one sequence's heads that all have keys of their own,
/// or all the same. Those that share their keys are on one thread.
template <class Body>
void forEachRunOfHeads(ThreadPool& pool, const Attention& a, const Body& body) {
  if (a.sequences == 0) return;
  const int64_t sharing = a.heads / a.keyHeads;
  const int64_t cycles = 60 + a.starts[a.sequences].pair / a.sequences * (a.headWidth / 4 + 4);
  pool.runRanges(a.sequences * a.keyHeads, sharing * cycles, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t count = sharing > 1 ? 1 : std::min(end - begin, a.heads - begin % a.heads);
      body(begin * sharing, count * sharing);
      begin += count;
    }
  });
}

/// Adds the mask to a query's scores, and tells whether any is left above minus infinity.
bool applyMask(const Routines& simd, const float* mask, int64_t count, float* scores) {
  simd.pointwise[static_cast<int>(Fn::Add)](scores, scores, mask, nullptr, count);
  return simd.findAbove(scores, count, 1, -INFINITY) < count;
}

/// Writes 0 or 1 / (1 - dropout) for `count` weights from the `first` of the whole Attention on.
void drawDropoutMask(const Routines& simd, const Attention& a, int64_t first, int64_t count,
                     float* mask) {
  simd.random(mask, a.dropoutKey, first, count);
  const float kept = 1 / (1 - a.dropout);
  for (int64_t i = 0; i < count; ++i) mask[i] = mask[i] < a.dropout ? 0 : kept;
}

void multiplyArrays(const Routines& simd, float* out, const float* a, const float* b,
                    int64_t count) {
  simd.pointwise[static_cast<int>(Fn::Multiply)](out, a, b, nullptr, count);
}

/// Attends from a band of the head's queries.
void attend(const Routines& simd, const Attention& a, const Head& head, int64_t top,
            int64_t queries) {
  static thread_local Scratch scratch;
  const int64_t count = queries * head.keys;
  const int64_t firstWeight = head.firstWeight + top * head.keys;
  float* dropped = scratch.take(2 * count);
  float* weights = a.weights ? a.weights + firstWeight : dropped + count;
  const float* q = a.q + head.queryOffset(top);
  float* out = a.out + head.queryOffset(top);

  const int64_t origin = head.keyOffset(0);
  const int64_t keys = head.keysSeenBy(top + queries - 1);

  multiplyHere(simd, {queries,
                      keys,
                      a.headWidth,
                      {q, head.rowStride, 1},
                      {a.k + origin, 1, head.keyStride},
                      weights,
                      head.keys,
                      a.scale});
  for (int64_t i = 0; i < queries; ++i) {
    float* row = weights + i * head.keys;
    int64_t seen = head.keysSeenBy(top + i);
    if (a.mask &&
        !applyMask(simd, a.mask + head.firstMask + (top + i) * a.maskStrides[2], seen, row))
      seen = 0;
    simd.softmax(row, seen, row);
    simd.fill(row + seen, 0, head.keys - seen);
  }
  if (a.dropout > 0) {
    drawDropoutMask(simd, a, firstWeight, count, dropped);
    multiplyArrays(simd, dropped, dropped, weights, count);
    weights = dropped;
  }
  multiplyHere(simd, {queries,
                      a.headWidth,
                      keys,
                      {weights, head.keys, 1},
                      {a.v + origin, head.keyStride, 1},
                      out,
                      head.rowStride});
}

/// Attends to the keys where they lie, in `heads` neighbouring heads from that one on.
void attendUnpacked(const Routines& simd, const Attention& a, const Head& head, int64_t heads) {
  static thread_local Scratch scratch;
  const int64_t stride = divideUp(head.keys, 16) * 16;
  const int64_t room = heads * (stride + 1);
  float* scores = scratch.take(kFewQueries * room);
  const int64_t origin = head.keyRows ? head.keyColumn : head.keyOffset(0);
  for (int64_t top = 0; top < head.queries; top += kFewQueries) {
    const int64_t count = std::min(kFewQueries, head.queries - top);
    OneQuery queries[kFewQueries];
    for (int64_t i = top; i < top + count; ++i) {
      queries[i - top] = {heads,
                          a.headWidth,
                          head.keysSeenBy(i),
                          a.q + head.queryOffset(i),
                          a.k + origin,
                          a.v + origin,
                          head.keyRows,
                          head.keyStride,
                          a.heads == a.keyHeads ? a.headWidth : 0,
                          a.scale,
                          a.mask ? a.mask + head.firstMask + i * a.maskStrides[2] : nullptr,
                          a.maskStrides[1],
                          scores + (i - top) * room,
                          stride,
                          a.out + head.queryOffset(i)};
    }
    simd.attendFromFew(queries, count);
  }
}

void differentiate(const Routines& simd, const AttentionGrad& grad, const Head& head) {
  const Attention& a = grad.forward;
  static thread_local Scratch scratch;
  const int64_t count = head.queries * head.keys;
  float* dropped = scratch.take(2 * count);
  float* dscores = grad.dscores ? grad.dscores + head.firstWeight : dropped + count;
  const float* weights = a.weights + head.firstWeight;
  const int64_t queryOrigin = head.queryOffset(0);
  const int64_t keyOrigin = head.keyOffset(0);
  const auto rowsAt = [&](const float* first) { return Matrix{first, head.rowStride, 1}; };
  const auto keysAt = [&](const float* first) { return Matrix{first, head.keyStride, 1}; };
  const Matrix dy = rowsAt(grad.dy + queryOrigin);

  multiplyHere(simd, {head.queries, head.keys, a.headWidth, dy, transposed(keysAt(a.v + keyOrigin)),
                      dscores, head.keys});
  Matrix mixing{weights, head.keys, 1};
  if (a.dropout > 0) {
    drawDropoutMask(simd, a, head.firstWeight, count, dropped);
    multiplyArrays(simd, dscores, dscores, dropped, count);
    multiplyArrays(simd, dropped, dropped, weights, count);
    mixing.data = dropped;
  }
  for (int64_t at = 0; at < count; at += head.keys) {
    simd.softmaxGrad(dscores + at, weights + at, head.keys, dscores + at);
  }

  const Matrix byScore{dscores, head.keys, 1};
  multiplyHere(simd, {head.keys, a.headWidth, head.queries, transposed(mixing), dy,
                      grad.dv + keyOrigin, head.keyStride, 1, head.sharesEarlierKeys});
  multiplyHere(
      simd, {head.keys, a.headWidth, head.queries, transposed(byScore), rowsAt(a.q + queryOrigin),
             grad.dk + keyOrigin, head.keyStride, a.scale, head.sharesEarlierKeys});
  multiplyHere(simd, {head.queries, a.headWidth, head.keys, byScore, keysAt(a.k + keyOrigin),
                      grad.dq + queryOrigin, head.rowStride, a.scale});
}

}  // namespace

void CpuKernels::run(const Attention& attention) {
  constexpr int64_t kBand = 16 * kTileRows;  // bounds the scratch memory of a long sequence
  forEachRunOfHeads(pool_, attention, [&](int64_t first, int64_t count) {
    // Packing the keys pays only for several queries, and needs the keys in order.
    const Head leading(attention, first);
    if (leading.keyRows ||
        (leading.queries <= kFewQueries && !attention.weights && attention.dropout == 0))
      return attendUnpacked(simd_, attention, leading, count);
    for (int64_t number = first; number < first + count; ++number) {
      const Head head(attention, number);
      for (int64_t top = 0; top < head.queries; top += kBand)
        attend(simd_, attention, head, top, std::min(kBand, head.queries - top));
    }
  });
}

void CpuKernels::run(const AttentionGrad& grad) {
  forEachRunOfHeads(pool_, grad.forward, [&](int64_t first, int64_t count) {
    for (int64_t number = first; number < first + count; ++number)
      differentiate(simd_, grad, Head(grad.forward, number));
  });
}

}  // namespace weft::kernel
