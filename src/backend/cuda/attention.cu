// Attention over sequences of unequal lengths. A block takes a tile of queries through the scores,
// the softmax and the values, while the weights between them are in the cache.
#include "backend/cuda/stream.h"
#include "backend/indexing.h"
#include "backend/random_bits.h"

namespace weft::kernel::cuda {
namespace {

constexpr int kTile = kWarp;
constexpr int kTileWarps = 4;
constexpr int kRowsPerThread = kTile / kTileWarps;

/// Both are by depth first. The padding spreads a column over the banks.
struct Tiles {
  alignas(16) float left[kTile][kTile + 4];
  float right[kTile][kTile + 1];
};

/// Which index of an operand runs along memory, and so across the lanes that load it.
enum class Along { Depth, Edge };

/// The block multiplies up to `kTile` rows of `left(i, p)` by `right(p, j)`, and calls
/// `store(i, j, sum)`. All of that is visible to all its threads afterwards.
template <Along kLeft, Along kRight, class Left, class Right, class Store>
__device__ void multiplyTile(Tiles& tiles, int64_t rows, int64_t columns, int64_t depth, Left left,
                             Right right, Store store) {
  const int lane = static_cast<int>(threadIdx.x);
  const int firstRow = static_cast<int>(threadIdx.y) * kRowsPerThread;
  for (int64_t first = 0; first < columns; first += kTile) {
    float sums[kRowsPerThread] = {};
    for (int64_t start = 0; start < depth; start += kTile) {
      for (int line = firstRow; line < firstRow + kRowsPerThread; ++line) {
        const int i = kLeft == Along::Depth ? line : lane;
        const int p = kLeft == Along::Depth ? lane : line;
        tiles.left[p][i] = i < rows && start + p < depth ? left(i, start + p) : 0;
        const int j = kRight == Along::Depth ? line : lane;
        const int q = kRight == Along::Depth ? lane : line;
        tiles.right[q][j] =
            first + j < columns && start + q < depth ? right(start + q, first + j) : 0;
      }
      __syncthreads();
      for (int p = 0; p < kTile; ++p) {
        for (int r = 0; r < kRowsPerThread; ++r)
          sums[r] += tiles.left[p][firstRow + r] * tiles.right[p][lane];
      }
      __syncthreads();
    }
    for (int r = 0; r < kRowsPerThread; ++r) {
      if (firstRow + r < rows && first + lane < columns) store(firstRow + r, first + lane, sums[r]);
    }
  }
  __syncthreads();
}

__device__ float dropoutFactor(const Attention& a, int64_t pair) {
  if (a.dropout == 0) return 1;
  return randomUnit(a.dropoutKey, pair) < a.dropout ? 0 : 1 / (1 - a.dropout);
}

__device__ float keptWeight(const Attention& a, int64_t pair) {
  return a.weights[pair] * dropoutFactor(a, pair);
}

/// A warp turns a query's products with the keys into its weights.
__device__ void weigh(const Attention& a, const Head& head, int64_t query) {
  float* row = a.weights + head.firstWeight + query * head.keys;
  const int64_t seen = head.keysSeenBy(query);
  float highest = -INFINITY;
  for (const int64_t j : Share(seen)) {
    row[j] =
        a.scale * row[j] + (a.mask ? a.mask[head.firstMask + query * a.maskStrides[2] + j] : 0);
    highest = fmaxf(highest, row[j]);
  }
  highest = teamMax(highest);
  const bool isHidden = a.mask && highest == -INFINITY;
  float sum = 0;
  for (const int64_t j : Share(seen)) sum += row[j] = expf(row[j] - (isHidden ? 0 : highest));
  sum = teamSum(sum);
  for (const int64_t j : Share(head.keys)) row[j] = j < seen && sum != 0 ? row[j] / sum : 0;
}

/// `slots` blocks share a head's tiles, of queries or of keys.
struct Task {
  __device__ explicit Task(int64_t slots)
      : head(blockIdx.x / slots), first(blockIdx.x % slots * kTile), step(slots * kTile) {}
  int64_t head, first, step;
};

__global__ void attendTiles(Attention a, int64_t slots) {
  __shared__ Tiles tiles;
  const Task task(slots);
  const Head head(a, task.head);
  for (int64_t first = task.first; first < head.queries; first += task.step) {
    const int64_t rows = std::min(int64_t{kTile}, head.queries - first);
    const int64_t seen = head.keysSeenBy(first + rows - 1);
    const int64_t pairs = head.firstWeight + first * head.keys;
    multiplyTile<Along::Depth, Along::Depth>(
        tiles, rows, seen, a.headWidth,
        [&](int64_t i, int64_t p) { return a.q[head.queryOffset(first + i) + p]; },
        [&](int64_t p, int64_t j) { return a.k[head.keyOffset(j) + p]; },
        [&](int64_t i, int64_t j, float sum) { a.weights[pairs + i * head.keys + j] = sum; });
    for (int64_t i = threadIdx.y; i < rows; i += kTileWarps) weigh(a, head, first + i);
    __syncthreads();
    multiplyTile<Along::Depth, Along::Edge>(
        tiles, rows, a.headWidth, seen,
        [&](int64_t i, int64_t j) { return keptWeight(a, pairs + i * head.keys + j); },
        [&](int64_t j, int64_t p) { return a.v[head.keyOffset(j) + p]; },
        [&](int64_t i, int64_t p, float sum) { a.out[head.queryOffset(first + i) + p] = sum; });
  }
}

/// For decoding, where a tile would be nearly empty: a warp for each query.
void attendSingly(const Attention& a, int64_t slots) {
  forEachRow(a.sequences * a.heads * slots, kWarp, [=] __device__(int64_t task) {
    const Head head(a, task / slots);
    for (int64_t query = task % slots; query < head.queries; query += slots) {
      const int64_t pairs = head.firstWeight + query * head.keys;
      const int64_t seen = head.keysSeenBy(query);
      for (const int64_t j : Share(seen)) {
        float sum = 0;
        for (int64_t p = 0; p < a.headWidth; p += 4) {
          const Quad q = loadQuad(a.q + head.queryOffset(query) + p, a.headWidth - p);
          const Quad k = loadQuad(a.k + head.keyOffset(j) + p, a.headWidth - p);
          for (int i = 0; i < 4; ++i) sum += q.lanes[i] * k.lanes[i];
        }
        a.weights[pairs + j] = sum;
      }
      weigh(a, head, query);
      __syncwarp();
      for (const int64_t p : Share(a.headWidth)) {
        float sum = 0;
        for (int64_t j = 0; j < seen; ++j)
          sum += keptWeight(a, pairs + j) * a.v[head.keyOffset(j) + p];
        a.out[head.queryOffset(query) + p] = sum;
      }
    }
  });
}

__global__ void differentiateQueries(AttentionGrad grad, int64_t slots) {
  __shared__ Tiles tiles;
  const Attention& a = grad.forward;
  const Task task(slots);
  const Head head(a, task.head);
  for (int64_t first = task.first; first < head.queries; first += task.step) {
    const int64_t rows = std::min(int64_t{kTile}, head.queries - first);
    const int64_t pairs = head.firstWeight + first * head.keys;
    multiplyTile<Along::Depth, Along::Depth>(
        tiles, rows, head.keys, a.headWidth,
        [&](int64_t i, int64_t p) { return grad.dy[head.queryOffset(first + i) + p]; },
        [&](int64_t p, int64_t j) { return a.v[head.keyOffset(j) + p]; },
        [&](int64_t i, int64_t j, float sum) {
          const int64_t pair = pairs + i * head.keys + j;
          grad.dscores[pair] = sum * dropoutFactor(a, pair);
        });
    for (int64_t i = threadIdx.y; i < rows; i += kTileWarps) {
      const float* weights = a.weights + pairs + i * head.keys;
      float* row = grad.dscores + pairs + i * head.keys;
      float expected = 0;
      for (const int64_t j : Share(head.keys)) expected += weights[j] * row[j];
      expected = teamSum(expected);
      for (const int64_t j : Share(head.keys)) row[j] = weights[j] * (row[j] - expected);
    }
    __syncthreads();
    multiplyTile<Along::Depth, Along::Edge>(
        tiles, rows, a.headWidth, head.keys,
        [&](int64_t i, int64_t j) { return grad.dscores[pairs + i * head.keys + j]; },
        [&](int64_t j, int64_t p) { return a.k[head.keyOffset(j) + p]; },
        [&](int64_t i, int64_t p, float sum) {
          grad.dq[head.queryOffset(first + i) + p] = a.scale * sum;
        });
  }
}

// The heads that share these keys have their weights one after the other, like more queries.
__global__ void differentiateKeys(AttentionGrad grad, int64_t slots) {
  __shared__ Tiles tiles;
  const Attention& a = grad.forward;
  const Task task(slots);
  const int64_t sharers = a.heads / a.keyHeads;
  const Head head(a, task.head * sharers);
  const auto rowOffset = [&](int64_t i) {
    return head.queryOffset(i % head.queries) + i / head.queries * a.headWidth;
  };
  for (int64_t first = task.first; first < head.keys; first += task.step) {
    const int64_t rows = std::min(int64_t{kTile}, head.keys - first);
    const int64_t pairs = head.firstWeight + first;
    multiplyTile<Along::Edge, Along::Edge>(
        tiles, rows, a.headWidth, sharers * head.queries,
        [&](int64_t j, int64_t i) { return grad.dscores[pairs + i * head.keys + j]; },
        [&](int64_t i, int64_t p) { return a.q[rowOffset(i) + p]; },
        [&](int64_t j, int64_t p, float sum) {
          grad.dk[head.keyOffset(first + j) + p] = a.scale * sum;
        });
    multiplyTile<Along::Edge, Along::Edge>(
        tiles, rows, a.headWidth, sharers * head.queries,
        [&](int64_t j, int64_t i) { return keptWeight(a, pairs + i * head.keys + j); },
        [&](int64_t i, int64_t p) { return grad.dy[rowOffset(i) + p]; },
        [&](int64_t j, int64_t p, float sum) { grad.dv[head.keyOffset(first + j) + p] = sum; });
  }
}

}  // namespace

void run(Stream& stream, const Attention& given) {
  constexpr int64_t kFewQueries = 4;
  Attention a = given;
  if (a.queries == 0) return;
  if (!a.weights) a.weights = stream.scratch(a.pairs * a.heads);
  const int64_t typical = divideUp(a.queries, a.sequences);
  if (typical <= kFewQueries) return attendSingly(a, typical);
  const int64_t slots = divideUp(typical, kTile);
  launch(attendTiles, a.sequences * a.heads * slots, dim3(kWarp, kTileWarps), a, slots);
}

void run(Stream& stream, const AttentionGrad& given) {
  AttentionGrad grad = given;
  const Attention& a = grad.forward;
  if (a.sequences == 0) return;
  if (!grad.dscores) grad.dscores = stream.scratch(a.pairs * a.heads);
  const dim3 threads(kWarp, kTileWarps);
  const int64_t ofQueries = divideUp(a.queries, a.sequences * kTile);
  launch(differentiateQueries, a.sequences * a.heads * ofQueries, threads, grad, ofQueries);
  const int64_t ofKeys = divideUp(a.keys, a.sequences * kTile);
  launch(differentiateKeys, a.sequences * a.keyHeads * ofKeys, threads, grad, ofKeys);
}

}  // namespace weft::kernel::cuda
