// Attention for decoding: a block for each query and head. A few lanes share a key, an octet each,
// and all such groups go through their own keys side by side.
#include <bit>

#include "backend/cuda/attention.h"

namespace weft::kernel::cuda {
namespace {

constexpr int kMostThreads = 2 * kBlock;

/// The sequence that owns a row of queries, or their number if none does.
__device__ int64_t sequenceOf(const Attention& a, int64_t row) {
  int64_t low = 0;
  int64_t high = sequenceCount(a);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (startOf(a, middle + 1).query <= row) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Adds this group's keys to its softmax, and returns their weighted values.
__device__ Octet attendToShare(const Attention& a, const Head& head, int64_t i, int lanes,
                               RunningSum& softmax) {
  // So many keys are loaded before the first is used.
  constexpr int kAtOnce = 2;
  const int groups = static_cast<int>(blockDim.x) / lanes;
  const int column = static_cast<int>(threadIdx.x) % lanes * kOctet;
  const int count = upToOctet(a.headWidth - column);
  const Octet q = loadOctet(a.q, a.type, head.queryOffset(i) + column, count);
  const int64_t end = head.endKeyOf(i);
  Octet sums{};
  for (int64_t first = head.firstKeyOf(i); first < end; first += kAtOnce * groups) {
    const auto keyOf = [&](int n) { return first + n * groups + threadIdx.x / lanes; };
    Octet k[kAtOnce], v[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const int64_t at = keyOf(n) < end ? head.keyOffset(keyOf(n)) + column : 0;
      k[n] = loadOctet(a.k, a.type, at, keyOf(n) < end ? count : 0);
      v[n] = loadOctet(a.v, a.type, at, keyOf(n) < end ? count : 0);
    }
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      if (first + n * groups >= end) break;
      float product = 0;
      for (int e = 0; e < kOctet; ++e) product += q[e] * k[n][e];
      for (int distance = lanes / 2; distance > 0; distance /= 2)
        product += __shfl_xor_sync(~0U, product, distance);
      const float score = scoreOf(a, head, i, keyOf(n), product);
      const float shrinkage = softmax.raiseTo(score);
      const float weight = expf(score - softmax.shift());
      softmax.sum += weight;
      const float kept = weight * dropoutFactor(a, head, i, keyOf(n));
      for (int e = 0; e < kOctet; ++e) sums[e] = sums[e] * shrinkage + kept * v[n][e];
    }
  }
  return sums;
}

__global__ void __launch_bounds__(kMostThreads)
    attendOneQuery(const __grid_constant__ Attention a, int lanes) {
  const int64_t row = blockIdx.x / a.heads;
  const int64_t sequence = sequenceOf(a, row);
  const int column = kOctet * static_cast<int>(threadIdx.x);
  Octet result{};
  if (sequence < sequenceCount(a)) {
    const Head head(a, sequence, blockIdx.x % a.heads);
    if (!isDecoded(a, head.queries)) return;
    RunningSum softmax;
    Octet sums = attendToShare(a, head, row - head.start.query, lanes, softmax);
    const float shrinkage = softmax.raiseTo(teamMax(softmax.highest));
    for (float& sum : sums.lanes) sum *= shrinkage;
    auto* ofThreads = reinterpret_cast<float*>(dynamicShared);
    storeFloats(ofThreads + column, kOctet, sums);
    softmax.sum = teamSum(threadIdx.x % lanes == 0 ? softmax.sum : 0);
    teamBarrier();
    for (int first = column; column < a.headWidth && first < kOctet * static_cast<int>(blockDim.x);
         first += kOctet * lanes) {
      const Octet more = loadFloats(ofThreads + first, kOctet);
      for (int e = 0; e < kOctet; ++e) result[e] += more[e];
    }
    for (float& each : result.lanes) each /= softmax.divisor(a);
  }
  if (column < a.headWidth)
    storeOctet(a.out, a.type, blockIdx.x * a.headWidth + column, upToOctet(a.headWidth - column),
               result);
}

}  // namespace

// There are enough threads for a few rounds of keys, and so one warp for short sentences.
void attendSingly(const Attention& a) {
  constexpr int64_t kKeysOfGroup = 8;
  const auto lanes = static_cast<int>(std::bit_ceil<uint64_t>(divideUp(a.headWidth, kOctet)));
  const int64_t wanted = divideUp(a.keys, std::max<int64_t>(a.sequences, 1) * kKeysOfGroup) * lanes;
  const dim3 threads(
      std::min<int64_t>(roundedUp(std::max<int64_t>(wanted, 1), kWarp), kMostThreads));
  launch(attendOneQuery, {a.queries * a.heads, threads, threads.x * sizeof(Octet)}, a, lanes);
}

}  // namespace weft::kernel::cuda
