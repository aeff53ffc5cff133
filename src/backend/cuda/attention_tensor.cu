// Attention on the tensor cores. Each warp owns 16 rows, of queries or in one kernel of keys, and a
// block takes its rows past the other side's in tiles of 32. Blocks have only as many warps as the
// average sequence fills, so short sentences waste little. No weight leaves shared memory.
#include "backend/cuda/attention_tiles.h"

namespace weft::kernel::cuda {
namespace {

// The kernels also say how few blocks may share a multiprocessor, or ptxas would spill to fit more.
constexpr int kMostWarps = 4;

/// The blocks of a launch. Those after the `working` ones clear the rows that no sequence owns.
struct Division {
  static constexpr int kClearingBlocks = 32;

  /// `operands` is the number of arrays on the own side.
  Division(const Stream& stream, const Attention& a, int64_t rows, int64_t ownHeads, int operands)
      : heads(ownHeads), width(static_cast<int>(roundedUp(a.headWidth, kFragment))) {
    const int64_t average = divideUp(rows, std::max<int64_t>(a.sequences, 1));
    const auto bytesWith = [&](int count) -> size_t {
      return SharedRows<float16>::bytesOf(operands * count * kFragment + 2 * kOthers, width) +
             count * kWarpBytes;
    };
    auto warps = static_cast<int>(std::clamp<int64_t>(divideUp(average, kFragment), 1, kMostWarps));
    while (warps > 1 && bytesWith(warps) > mostSharedBytes(stream)) --warps;
    slots = divideUp(average, warps * kFragment);
    working = a.sequences * heads * slots * chunks();
    grid = {working + kClearingBlocks, dim3(kWarp, warps), bytesWith(warps)};
  }

  template <class Arguments>
  void start(const Stream& stream, void (*kernel)(Arguments, Division),
             const Arguments& arguments) const {
    launchWithTiles(stream, kernel, grid, arguments, *this);
  }

  constexpr int chunks() const { return (width + kChunk - 1) / kChunk; }

  int64_t heads, slots, working;
  /// Of a head, in whole fragments.
  int width;
  Grid grid;
};

__device__ void clearRows(const Division& d, const Attention& a, void* array, int64_t first,
                          int64_t end) {
  const int64_t width = d.heads * a.headWidth;
  const int64_t threads = int64_t{kWarp} * blockDim.y;
  for (int64_t at = first * width + kOctet * ((blockIdx.x - d.working) * threads + threadOfBlock());
       at < end * width; at += kOctet * threads * Division::kClearingBlocks)
    storeOctet(array, a.type, at, upToOctet(end * width - at), {});
}

/// The pairs of a query and a key that a lane has in a tile. What is the same for all of them is
/// decided outside their loops.
struct Pairs {
  /// Query `i` with the keys from `j` on.
  __device__ static Pairs ofQuery(const Attention& a, const Head& head, int64_t i, int64_t j) {
    return {a,    head, i, j, head.firstKeyOf(i) - j, i < head.queries ? head.endKeyOf(i) - j : 0,
            false};
  }
  /// Key `j` with the queries from `i` on.
  __device__ static Pairs ofKey(const Attention& a, const Head& head, int64_t i, int64_t j) {
    const int64_t end = j < head.keys ? std::min(head.queries, j - head.firstSeen + 1) - i : 0;
    return {a, head, i, j, j - head.endSeen + 1 - i, end, true};
  }

  __device__ Pairs(const Attention& attention, const Head& head, int64_t i, int64_t j,
                   int64_t first, int64_t end, bool alongQueries)
      : a(attention),
        seen(bitsBelow(end) & ~bitsBelow(first)),
        firstMask(head.firstMask + i * a.maskStrides[2] + j),
        maskStep(alongQueries ? a.maskStrides[2] : 1),
        firstDraw(head.dropoutPosition(i, j)),
        drawStep(alongQueries ? 1 : head.heads << 32) {}

  __device__ static uint32_t bitsBelow(int64_t end) {
    return (1U << (end < 0 ? 0 : (end > kFragment ? kFragment : end))) - 1;
  }
  __device__ bool sees(int e) const { return (seen >> e & 1) != 0; }

  /// As `scoreOf`, from the products.
  __device__ void score(LaneRun& x) const {
    if (a.cap > 0) {
#pragma unroll
      for (int e = 0; e < kFragment; ++e) x[e] = cappedShare(a.scale, a.cap, x[e]);
    }
    const float factor = a.cap > 0 ? a.cap : a.scale.rounded;
    if (a.mask) {
#pragma unroll
      for (int e = 0; e < kFragment; ++e)
        x[e] = sees(e) ? fmaf(factor, x[e], a.mask[firstMask + e * maskStep]) : -INFINITY;
    } else {
      for (int e = 0; e < kFragment; ++e) x[e] = sees(e) ? fmaf(factor, x[e], 0.f) : -INFINITY;
    }
  }

  /// A bit for each weight that dropout keeps.
  __device__ uint32_t kept() const {
    if (a.dropout == 0) return ~0U;
    const uint64_t key = dropoutKeyOf(a);
    uint32_t bits = 0;
#pragma unroll 4
    for (int e = 0; e < kFragment; ++e)
      bits |=
          randomUnit(key, static_cast<int64_t>(firstDraw + e * drawStep)) < a.dropout ? 0 : 1U << e;
    return bits;
  }
  __device__ float dropoutFactor(uint32_t bits, int e) const {
    return (bits >> e & 1) != 0 ? 1 / (1 - a.dropout) : 0;
  }

  const Attention& a;
  uint32_t seen;
  int64_t firstMask, maskStep;
  uint64_t firstDraw, drawStep;
};

/// What the other lane of the same row has.
__device__ float partners(float value) { return __shfl_xor_sync(~0U, value, 1); }

__device__ bool hasRowsFrom(int64_t top, int64_t end) {
  return top + threadIdx.y * kFragment < end;
}

/// The tiles of keys lie alike for any queries, so that a prompt's bits do not depend on its parts.
__device__ int64_t firstTileOf(const Head& head, int64_t top) {
  return head.firstKeyOf(top) / kOthers * kOthers;
}
__device__ int64_t endOfTiles(const Head& head, int64_t top) {
  return head.endKeyOf(std::min(top + rowsOfBlock(), head.queries) - 1);
}

template <class Narrow>
__device__ void loadKeys(const AttentionTiles<Narrow>& tiles, const Attention& a, const Head& head,
                         int64_t first, int64_t end) {
  __syncthreads();
#pragma unroll 1
  for (int n = 0; n < 2; ++n) {
    tiles.fetch(tiles.other(n), kOthers, n == 0 ? a.k : a.v, end - first,
                [&](int j) { return head.keyOffset(first + j); });
  }
  awaitFetches();
}

template <class Narrow>
__device__ void attendFrom(const AttentionTiles<Narrow>& tiles, const Attention& a,
                           const Head& head, int64_t top) {
  const int64_t i = top + tiles.row();
  const int64_t end = endOfTiles(head, top);
  __syncthreads();
  tiles.fetch(tiles.own(0), rowsOfBlock(), a.q, head.queries - top,
              [&](int r) { return head.queryOffset(top + r); });
  RunningSum softmax;
  typename AttentionTiles<Narrow>::Result result;
  for (int64_t first = firstTileOf(head, top); first < end; first += kOthers) {
    loadKeys(tiles, a, head, first, end);
    if (!hasRowsFrom(top, head.queries)) continue;
    const Pairs pairs = Pairs::ofQuery(a, head, i, first + tiles.column());
    LaneRun weights = tiles.products(0);
    pairs.score(weights);
    float highest = -INFINITY;
    for (int e = 0; e < kFragment; ++e) highest = fmaxf(highest, weights[e]);
    const float shrinkage = softmax.raiseTo(fmaxf(highest, partners(highest)));
    const uint32_t kept = pairs.kept();
    float sum = 0;
#pragma unroll
    for (int e = 0; e < kFragment; ++e) {
      weights[e] = __expf(weights[e] - softmax.shift());
      sum += weights[e];
      weights[e] *= pairs.dropoutFactor(kept, e);
    }
    softmax.sum += sum + partners(sum);
    if (first > firstTileOf(head, top)) tiles.scale(result, shrinkage);
    tiles.addWeighted(result, weights, 1);
  }
  tiles.store(result, 1 / softmax.divisor(a), a.out, i < head.queries ? head.queryOffset(i) : -1);
  if (a.statistics && i < head.queries && tiles.column() == 0 && tiles.hasFirstChunk())
    softmax.store(a, head, i);
}

template <class Narrow>
__global__ void __launch_bounds__(kMostWarps* kWarp, 3)
    attendOnCores(const __grid_constant__ Attention a, Division d) {
  if (blockIdx.x >= d.working) return clearRows(d, a, a.out, endOfSequences(a).query, a.queries);
  const Task task(blockIdx.x / d.chunks(), d.heads, d.slots, rowsOfBlock());
  if (task.sequence >= sequenceCount(a)) return;
  if constexpr (kHasTensorCores<Narrow>) {
    const Head head(a, task.sequence, task.head);
    if (isDecoded(a, head.queries)) return;
    for (int64_t top = task.first; top < head.queries; top += task.step)
      attendFrom(AttentionTiles<Narrow>(a, d.width), a, head, top);
  }
}

struct GradientJob {
  AttentionGrad grad;
  /// For each row and head, the product of the result and `dy`: the mean gradient of its weights.
  /// The kernel of the queries leaves it for that of the keys.
  float* expected;
};

/// What the gradient needs to know of a query.
struct QueryTerms {
  float highest, logSum, expected;
};

/// A lane's weights after dropout, and the gradient of its scores.
struct RunGradient {
  template <class Narrow, class Terms>
  __device__ RunGradient(const AttentionTiles<Narrow>& tiles, const Pairs& pairs,
                         const Terms& termsOf)
      : weights(tiles.products(0)) {
    pairs.score(weights);
    slopes = tiles.products(1);
    const uint32_t kept = pairs.kept();
#pragma unroll
    for (int e = 0; e < kFragment; ++e) {
      const QueryTerms query = termsOf(e);
      const float weight = __expf(weights[e] - query.highest - query.logSum);
      const float factor = pairs.dropoutFactor(kept, e);
      slopes[e] = weight == 0 ? 0 : weight * (slopes[e] * factor - query.expected);
      weights[e] = weight * factor;
    }
  }

  /// Makes that the gradient of the scaled products.
  template <class Narrow>
  __device__ void uncap(const AttentionTiles<Narrow>& tiles, const Attention& a) {
    if (a.cap == 0) return;
    LaneRun products = tiles.products(0);
#pragma unroll
    for (int e = 0; e < kFragment; ++e)
      slopes[e] = slopes[e] == 0 ? 0 : slopes[e] * capSlope(a, products[e]);
  }

  LaneRun weights, slopes;
};

__device__ float& expectedOf(const GradientJob& job, const Head& head, int64_t i) {
  return job.expected[(head.start.query + i) * head.heads + head.head];
}

template <class Narrow>
__device__ void differentiateQueriesFrom(const AttentionTiles<Narrow>& tiles,
                                         const GradientJob& job, const Head& head, int64_t top) {
  const AttentionGrad& grad = job.grad;
  const Attention& a = grad.forward;
  const int64_t i = top + tiles.row();
  const int64_t end = endOfTiles(head, top);
  const bool reports = i < head.queries && tiles.hasFirstChunk();
  __syncthreads();
#pragma unroll 1
  for (int n = 0; n < 3; ++n) {
    tiles.fetch(tiles.own(n), rowsOfBlock(), n == 0 ? a.q : (n == 1 ? grad.dy : a.out),
                head.queries - top, [&](int r) { return head.queryOffset(top + r); });
  }
  QueryTerms terms{};
  if (i < head.queries)
    terms = {a.statistics[head.firstHighest + i], a.statistics[head.firstLogSum + i]};
  typename AttentionTiles<Narrow>::Result dq;
  for (int64_t first = firstTileOf(head, top); first < end; first += kOthers) {
    loadKeys(tiles, a, head, first, end);
    if (!hasRowsFrom(top, head.queries)) continue;
    if (first == firstTileOf(head, top)) {
      const float half = tiles.halfProduct(1, 2);
      terms.expected = half + partners(half);
      if (reports && tiles.column() == 0) expectedOf(job, head, i) = terms.expected;
    }
    const int64_t j = first + tiles.column();
    const Pairs pairs = Pairs::ofQuery(a, head, i, j);
    RunGradient own(tiles, pairs, [&](int /*e*/) { return terms; });
    if (grad.dscores && reports) {
      for (int e = 0; e < kFragment; ++e) {
        if (pairs.sees(e)) grad.dscores[head.scoreOffset(grad, i) + j + e] = own.slopes[e];
      }
    }
    own.uncap(tiles, a);
    tiles.addWeighted(dq, own.slopes, 0);
  }
  tiles.store(dq, a.scale, grad.dq, i < head.queries ? head.queryOffset(i) : -1);
}

template <class Narrow>
__global__ void __launch_bounds__(kMostWarps* kWarp, 2)
    differentiateQueriesOnCores(const __grid_constant__ GradientJob job, Division d) {
  const Attention& a = job.grad.forward;
  if (blockIdx.x >= d.working)
    return clearRows(d, a, job.grad.dq, endOfSequences(a).query, a.queries);
  const Task task(blockIdx.x / d.chunks(), d.heads, d.slots, rowsOfBlock());
  if (task.sequence >= sequenceCount(a)) return;
  if constexpr (kHasTensorCores<Narrow>) {
    const Head head(a, task.sequence, task.head);
    for (int64_t top = task.first; top < head.queries; top += task.step)
      differentiateQueriesFrom(AttentionTiles<Narrow>(a, d.width), job, head, top);
  }
}

// It computes the scores once more, so that each sum has one owner and a fixed order.
template <class Narrow>
__device__ void differentiateKeysFrom(const AttentionTiles<Narrow>& tiles, const GradientJob& job,
                                      const Head& shared, int64_t top) {
  __shared__ QueryTerms terms[kOthers];
  const AttentionGrad& grad = job.grad;
  const Attention& a = grad.forward;
  const int64_t j = top + tiles.row();
  const int64_t end =
      std::min(shared.queries, std::min(top + rowsOfBlock(), shared.keys) - shared.firstSeen);
  __syncthreads();
#pragma unroll 1
  for (int n = 0; n < 2; ++n) {
    tiles.fetch(tiles.own(n), rowsOfBlock(), n == 0 ? a.k : a.v, shared.keys - top,
                [&](int r) { return shared.keyOffset(top + r); });
  }
  typename AttentionTiles<Narrow>::Result dk, dv;
  for (int64_t number = shared.head; number < shared.head + a.heads / a.keyHeads; ++number) {
    const Head head(a, shared.sequence, number);
    for (int64_t first = std::max(int64_t{0}, top + 1 - head.endSeen); first < end;
         first += kOthers) {
      __syncthreads();
#pragma unroll 1
      for (int n = 0; n < 2; ++n) {
        tiles.fetch(tiles.other(n), kOthers, n == 0 ? a.q : grad.dy, head.queries - first,
                    [&](int r) { return head.queryOffset(first + r); });
      }
      if (const int64_t i = first + threadIdx.x; threadIdx.y == 0) {
        terms[threadIdx.x] = i >= head.queries ? QueryTerms{}
                                               : QueryTerms{a.statistics[head.firstHighest + i],
                                                            a.statistics[head.firstLogSum + i],
                                                            expectedOf(job, head, i)};
      }
      awaitFetches();
      if (!hasRowsFrom(top, head.keys)) continue;
      RunGradient own(tiles, Pairs::ofKey(a, head, first + tiles.column(), j),
                      [&](int e) { return terms[tiles.column() + e]; });
      tiles.addWeighted(dv, own.weights, 1);
      own.uncap(tiles, a);
      tiles.addWeighted(dk, own.slopes, 0);
    }
  }
  awaitFetches();  // of keys that no query sees
  const int64_t offset = j < shared.keys ? shared.keyOffset(j) : -1;
  tiles.store(dk, a.scale, grad.dk, offset);
  tiles.store(dv, 1, grad.dv, offset);
}

template <class Narrow>
__global__ void __launch_bounds__(kMostWarps* kWarp, 2)
    differentiateKeysOnCores(const __grid_constant__ GradientJob job, Division d) {
  const Attention& a = job.grad.forward;
  if (blockIdx.x >= d.working) {
    clearRows(d, a, job.grad.dk, endOfSequences(a).key, a.keys);
    return clearRows(d, a, job.grad.dv, endOfSequences(a).key, a.keys);
  }
  const Task task(blockIdx.x / d.chunks(), d.heads, d.slots, rowsOfBlock());
  if (task.sequence >= sequenceCount(a)) return;
  if constexpr (kHasTensorCores<Narrow>) {
    // The first of the heads that share these keys.
    const Head head(a, task.sequence, task.head * (a.heads / a.keyHeads));
    for (int64_t top = task.first; top < head.keys; top += task.step)
      differentiateKeysFrom(AttentionTiles<Narrow>(a, d.width), job, head, top);
  }
}

}  // namespace

void attendOnTensorCores(const Stream& stream, const Attention& a) {
  const bool isHalf = a.operandType == Type::float16;
  Division(stream, a, a.queries, a.heads, 1)
      .start(stream, isHalf ? attendOnCores<float16> : attendOnCores<bfloat16>, a);
}

void differentiateOnTensorCores(Stream& stream, const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  const bool isHalf = a.operandType == Type::float16;
  const GradientJob job{grad, stream.scratch(a.queries * a.heads)};
  Division(stream, a, a.queries, a.heads, 3)
      .start(stream,
             isHalf ? differentiateQueriesOnCores<float16> : differentiateQueriesOnCores<bfloat16>,
             job);
  Division(stream, a, a.keys, a.keyHeads, 2)
      .start(stream,
             isHalf ? differentiateKeysOnCores<float16> : differentiateKeysOnCores<bfloat16>, job);
}

}  // namespace weft::kernel::cuda
