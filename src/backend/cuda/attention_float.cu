// Attention in float32, for heads of any width. A block takes a tile of queries past the keys that
// it sees, a tile at a time, and the weights between the two products stay in shared memory.
#include "backend/cuda/attention.h"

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
      const int steps =
          firstRow < rows ? static_cast<int>(std::min(int64_t{kTile}, depth - start)) : 0;
#pragma unroll 8
      for (int p = 0; p < steps; ++p) {
        for (int r = 0; r < kRowsPerThread; ++r)
          sums[r] = fmaf(tiles.left[p][firstRow + r], tiles.right[p][lane], sums[r]);
      }
      __syncthreads();
    }
    for (int r = 0; r < kRowsPerThread; ++r) {
      if (firstRow + r < rows && first + lane < columns) store(firstRow + r, first + lane, sums[r]);
    }
  }
  __syncthreads();
}

/// By query and then by key.
using Square = float[kTile][kTile + 1];

/// Some queries of a head, and some of its keys.
struct Patch {
  int64_t firstQuery, queries, firstKey, keys;
};

__device__ int64_t tileFrom(int64_t first, int64_t end) {
  return std::min(int64_t{kTile}, end - first);
}

/// Calls `store(i, j, product)` for the patch's rows of a matrix like `q` and of one like `k`.
template <class Store>
__device__ void multiplyRows(Tiles& tiles, const Attention& a, const Head& head, const Patch& patch,
                             const float* byQuery, const float* byKey, Store store) {
  multiplyTile<Along::Depth, Along::Depth>(
      tiles, patch.queries, patch.keys, a.headWidth,
      [&](int64_t i, int64_t p) { return byQuery[head.queryOffset(patch.firstQuery + i) + p]; },
      [&](int64_t p, int64_t j) { return byKey[head.keyOffset(patch.firstKey + j) + p]; }, store);
}

/// Four neighbouring lanes share a query's row of a tile.
constexpr int kRowLanes = kWarp / kRowsPerThread;

template <class Combine>
__device__ float foldRow(float value, Combine combine) {
  for (int distance = kRowLanes / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

/// Turns row `i` of a patch's products into weights, and returns the factor on those before.
__device__ float weighRow(const Attention& a, const Head& head, const Patch& patch, int i,
                          float* row, RunningSum& softmax) {
  const int64_t keys = i < patch.queries ? patch.keys : 0;
  const int64_t query = patch.firstQuery + i;
  float highest = -INFINITY;
  for (int j = static_cast<int>(threadIdx.x) % kRowLanes; j < keys; j += kRowLanes) {
    row[j] = scoreOf(a, head, query, patch.firstKey + j, row[j]);
    highest = fmaxf(highest, row[j]);
  }
  const float shrinkage =
      softmax.raiseTo(foldRow(highest, [](float x, float y) { return fmaxf(x, y); }));
  float sum = 0;
  for (int j = static_cast<int>(threadIdx.x) % kRowLanes; j < keys; j += kRowLanes) {
    const float weight = expf(row[j] - softmax.shift());
    sum += weight;
    row[j] = weight * dropoutFactor(a, head, query, patch.firstKey + j);
  }
  softmax.sum += foldRow(sum, [](float x, float y) { return x + y; });
  return shrinkage;
}

__global__ void attendTiles(Attention a, int64_t slots) {
  __shared__ Tiles tiles;
  __shared__ Square weights;
  __shared__ float shrinkages[kTile];
  const Task task(blockIdx.x, a.heads, slots, kTile);
  if (task.sequence >= sequenceCount(a)) return;
  const Head head(a, task.sequence, task.head);
  if (isDecoded(a, head.queries)) return;
  const int own = static_cast<int>(threadIdx.y * kRowsPerThread + threadIdx.x / kRowLanes);
  const int part = static_cast<int>(threadIdx.x) % kRowLanes;
  for (int64_t top = task.first; top < head.queries; top += task.step) {
    const int64_t rows = tileFrom(top, head.queries);
    const int64_t end = head.endKeyOf(top + rows - 1);
    RunningSum softmax;
    // The tiles of keys lie alike for any queries, so that a prompt's bits do not depend on its
    // parts.
    for (int64_t first = head.firstKeyOf(top) / kTile * kTile; first < end; first += kTile) {
      const Patch patch{top, rows, first, tileFrom(first, end)};
      multiplyRows(tiles, a, head, patch, a.q, a.k,
                   [&](int64_t i, int64_t j, float product) { weights[i][j] = product; });
      if (threadIdx.y * kRowsPerThread < rows) {
        const float shrinkage = weighRow(a, head, patch, own, weights[own], softmax);
        if (part == 0) shrinkages[own] = shrinkage;
      }
      __syncthreads();
      multiplyTile<Along::Depth, Along::Edge>(
          tiles, rows, a.headWidth, patch.keys, [&](int64_t i, int64_t j) { return weights[i][j]; },
          [&](int64_t j, int64_t p) { return a.v[head.keyOffset(first + j) + p]; },
          [&](int64_t i, int64_t p, float sum) {
            float& out = a.out[head.queryOffset(top + i) + p];
            out = out * shrinkages[i] + sum;
          });
    }
    if (own >= rows) continue;
    for (int64_t p = part; p < a.headWidth; p += kRowLanes)
      a.out[head.queryOffset(top + own) + p] /= softmax.divisor(a);
    if (a.statistics && part == 0) softmax.store(a, head, top + own);
  }
}

/// For each row and head, the product of the result and `dy`: the mean gradient of its weights.
const float* expectedGradients(Stream& stream, const AttentionGrad& grad) {
  float* expected = stream.scratch(grad.forward.queries * grad.forward.heads);
  forEach(grad.forward.queries * grad.forward.heads, [=] __device__(int64_t at) {
    const Attention& a = grad.forward;
    if (at / a.heads >= endOfSequences(a).query) return;
    float sum = 0;
    for (int64_t p = at * a.headWidth; p < (at + 1) * a.headWidth; ++p)
      sum += grad.dy[p] * a.out[p];
    expected[at] = sum;
  });
  return expected;
}

/// A patch's weights after dropout, and the gradient of its scores, after their cap and before it.
struct PatchGradient {
  Tiles tiles;
  Square weights, dscores, duncapped;
};

__device__ void differentiatePatch(const AttentionGrad& grad, const float* expected,
                                   const Head& head, const Patch& patch, PatchGradient& shared) {
  const Attention& a = grad.forward;
  multiplyRows(shared.tiles, a, head, patch, a.q, a.k, [&](int64_t i, int64_t j, float product) {
    const int64_t query = patch.firstQuery + i;
    const float score = scoreOf(a, head, query, patch.firstKey + j, product);
    shared.weights[i][j] = expf(score - a.statistics[head.firstHighest + query] -
                                a.statistics[head.firstLogSum + query]);
    shared.duncapped[i][j] = capSlope(a, product);
  });
  multiplyRows(shared.tiles, a, head, patch, grad.dy, a.v, [&](int64_t i, int64_t j, float sum) {
    const int64_t query = patch.firstQuery + i;
    const float factor = dropoutFactor(a, head, query, patch.firstKey + j);
    const float weight = shared.weights[i][j];
    const float mean = expected[(head.start.query + query) * a.heads + head.head];
    shared.dscores[i][j] = weight == 0 ? 0 : weight * (sum * factor - mean);
    shared.duncapped[i][j] = weight == 0 ? 0 : shared.duncapped[i][j] * shared.dscores[i][j];
    shared.weights[i][j] = weight * factor;
  });
}

__global__ void differentiateQueries(AttentionGrad grad, const float* expected, int64_t slots) {
  __shared__ PatchGradient shared;
  const Attention& a = grad.forward;
  const Task task(blockIdx.x, a.heads, slots, kTile);
  if (task.sequence >= sequenceCount(a)) return;
  const Head head(a, task.sequence, task.head);
  for (int64_t top = task.first; top < head.queries; top += task.step) {
    const int64_t rows = tileFrom(top, head.queries);
    const int64_t end = head.endKeyOf(top + rows - 1);
    for (int64_t first = head.firstKeyOf(top); first < end; first += kTile) {
      const Patch patch{top, rows, first, tileFrom(first, end)};
      differentiatePatch(grad, expected, head, patch, shared);
      for (int64_t i = threadIdx.y; grad.dscores && i < rows; i += kTileWarps) {
        for (const int64_t j : Share(patch.keys))
          grad.dscores[head.scoreOffset(grad, top + i) + first + j] = shared.dscores[i][j];
      }
      multiplyTile<Along::Depth, Along::Edge>(
          shared.tiles, rows, a.headWidth, patch.keys,
          [&](int64_t i, int64_t j) { return shared.duncapped[i][j]; },
          [&](int64_t j, int64_t p) { return a.k[head.keyOffset(first + j) + p]; },
          [&](int64_t i, int64_t p, float sum) {
            grad.dq[head.queryOffset(top + i) + p] += a.scale * sum;
          });
    }
  }
}

// It computes the scores once more, so that each sum has one owner and a fixed order.
__global__ void differentiateKeys(AttentionGrad grad, const float* expected, int64_t slots) {
  __shared__ PatchGradient shared;
  const Attention& a = grad.forward;
  const Task task(blockIdx.x, a.keyHeads, slots, kTile);
  if (task.sequence >= sequenceCount(a)) return;
  const int64_t sharers = a.heads / a.keyHeads;
  for (int64_t number = task.head * sharers; number < (task.head + 1) * sharers; ++number) {
    const Head head(a, task.sequence, number);
    for (int64_t first = task.first; first < head.keys; first += task.step) {
      const int64_t keys = tileFrom(first, head.keys);
      const int64_t end = std::min(head.queries, first + keys - head.firstSeen);
      for (int64_t top = std::max(int64_t{0}, first + 1 - head.endSeen); top < end; top += kTile) {
        const Patch patch{top, tileFrom(top, end), first, keys};
        differentiatePatch(grad, expected, head, patch, shared);
        const auto addProduct = [&](const Square& left, const float* right, float factor,
                                    float* out) {
          multiplyTile<Along::Edge, Along::Edge>(
              shared.tiles, keys, a.headWidth, patch.queries,
              [&](int64_t j, int64_t i) { return left[i][j]; },
              [&](int64_t i, int64_t p) { return right[head.queryOffset(top + i) + p]; },
              [&](int64_t j, int64_t p, float sum) {
                out[head.keyOffset(first + j) + p] += factor * sum;
              });
        };
        addProduct(shared.duncapped, a.q, a.scale, grad.dk);
        addProduct(shared.weights, grad.dy, 1, grad.dv);
      }
    }
  }
}

}  // namespace

// The kernels add to their results, and leave alone what no sequence owns.
void attendInFloat(Stream& stream, const Attention& a) {
  clearFloats(stream, a.out, a.queries * a.heads * a.headWidth);
  if (a.sequences == 0) return;
  const int64_t slots = divideUp(a.queries, a.sequences * kTile);
  launch(attendTiles, {a.sequences * a.heads * slots, dim3(kWarp, kTileWarps)}, a, slots);
}

void differentiateInFloat(Stream& stream, const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  clearFloats(stream, grad.dq, a.queries * a.heads * a.headWidth);
  for (float* each : {grad.dk, grad.dv})
    clearFloats(stream, each, a.keys * a.keyHeads * a.headWidth);
  if (a.sequences == 0 || a.queries == 0) return;
  const float* expected = expectedGradients(stream, grad);
  const dim3 threads(kWarp, kTileWarps);
  const int64_t ofQueries = divideUp(a.queries, a.sequences * kTile);
  launch(differentiateQueries, {a.sequences * a.heads * ofQueries, threads}, grad, expected,
         ofQueries);
  const int64_t ofKeys = divideUp(a.keys, a.sequences * kTile);
  launch(differentiateKeys, {a.sequences * a.keyHeads * ofKeys, threads}, grad, expected, ofKeys);
}

}  // namespace weft::kernel::cuda
