// Attention for decoding: a team for each query and head. A few lanes share a key, an octet each,
// and all such groups of a team go through their own keys side by side.
#include <bit>

#include "backend/cuda/attention.h"

namespace weft::kernel::cuda {
namespace {

constexpr int kMostThreads = kBlock;

/// A team is a whole block, or else half of a warp. Both halves then have the same query.
struct Teams {
  __device__ unsigned thread() const { return isHalf ? threadIdx.x % (kWarp / 2) : threadIdx.x; }
  __device__ unsigned threads() const { return isHalf ? kWarp / 2 : blockDim.x; }
  __device__ unsigned number() const {
    return isHalf ? 2 * blockIdx.x + threadIdx.x / (kWarp / 2) : blockIdx.x;
  }
  __device__ int lanes() const { return 1 << laneBits; }

  /// Combines what the team's groups in this warp have in the same lane.
  template <class Combine>
  __device__ float foldInWarp(float value, const Combine& combine) const {
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      if (distance < lanes()) break;
      if (distance < kWarp / 2 || !isHalf)
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    }
    return value;
  }

  int laneBits;
  bool isHalf;
};

// How a thread reads keys and values. A load with a branch would make the next one wait for it, so
// the usual cases have their own code. `kAtOnce` keys are loaded before the first is used.

template <class Narrow>
struct WholeNarrow {
  static constexpr int kAtOnce = 4;
  __device__ static NarrowOctet load(const void* array, Type /*type*/, int64_t at, int /*count*/) {
    return *reinterpret_cast<const NarrowOctet*>(static_cast<const uint16_t*>(array) + at);
  }
  __device__ static Octet widen(const NarrowOctet& loaded) { return widenedOctet<Narrow>(loaded); }
};

struct AnyOctets {
  static constexpr int kAtOnce = 2;
  __device__ static Octet load(const void* array, Type type, int64_t at, int count) {
    return loadOctet(array, type, at, count);
  }
  __device__ static Octet widen(const Octet& loaded) { return loaded; }
};

struct WholeFloats : AnyOctets {
  __device__ static Octet load(const void* array, Type /*type*/, int64_t at, int /*count*/) {
    const auto* quads = reinterpret_cast<const Quad*>(static_cast<const float*>(array) + at);
    const Quad low = quads[0];
    const Quad high = quads[1];
    return joined(low, high);
  }
};

/// The sequence that owns a row of queries, or their number if none does. The lanes of a warp look
/// at 32 places in each round.
__device__ int sequenceOf(const Attention& a, int64_t row) {
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  int low = 0;
  for (auto high = static_cast<int>(sequenceCount(a)); low < high;) {
    const int step = (high - low + kWarp - 1) / kWarp;
    const int64_t next = low + int64_t{lane + 1} * step;
    low += step * __popc(__ballot_sync(~0U, next <= high && startOf(a, next).query <= row));
    high = std::min(high, low + step - 1);
  }
  return low;
}

/// Adds this group's keys to its softmax, and returns their weighted values.
template <class Reader>
__device__ Octet attendToShare(const Attention& a, const Head& head, int64_t i, Teams teams,
                               RunningSum& softmax) {
  constexpr int kAtOnce = Reader::kAtOnce;
  const int groups = static_cast<int>(teams.threads() >> teams.laneBits);
  const int group = static_cast<int>(teams.thread() >> teams.laneBits);
  // What lies beyond the last key or column reads the last key or the first columns, to no effect.
  const int ownColumn = (static_cast<int>(threadIdx.x) & (teams.lanes() - 1)) * kOctet;
  const bool isIdle = ownColumn >= a.headWidth;
  const int column = isIdle ? 0 : ownColumn;
  const int count = upToOctet(a.headWidth - column);
  const auto query = Reader::load(a.q, a.type, head.queryOffset(i) + column, count);
  const auto end = static_cast<int>(head.endKeyOf(i));
  Octet sums{};
  for (auto first = static_cast<int>(head.firstKeyOf(i)); first < end; first += kAtOnce * groups) {
    const auto keyOf = [&](int n) { return first + n * groups + group; };
    decltype(Reader::load(a.k, a.type, 0, 0)) k[kAtOnce], v[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const int64_t at =
          head.keyRows[std::min(keyOf(n), end - 1)] * head.keyStride + head.keyColumn + column;
      k[n] = Reader::load(a.k, a.type, at, count);
      v[n] = Reader::load(a.v, a.type, at, count);
    }
    const Octet q = Reader::widen(query);
    float scores[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const Octet key = Reader::widen(k[n]);
      float product = 0;
      for (int e = 0; e < kOctet; ++e) product = fmaf(q[e], key[e], product);
      scores[n] = isIdle ? 0 : product;
    }
    for (int distance = teams.lanes() / 2; distance > 0; distance /= 2) {
      for (float& score : scores) score += __shfl_xor_sync(~0U, score, distance);
    }
    if (a.mask || a.cap > 0) {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) scores[n] = scoreOf(a, head, i, keyOf(n), scores[n]);
    } else {
      for (int n = 0; n < kAtOnce; ++n)
        scores[n] = keyOf(n) < end ? a.scale * scores[n] : -INFINITY;
    }
    float highest = -INFINITY;
    for (const float score : scores) highest = fmaxf(highest, score);
    const float shrinkage = softmax.raiseTo(highest);
    for (float& sum : sums.lanes) sum *= shrinkage;
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const float weight = __expf(scores[n] - softmax.shift());
      softmax.sum += weight;
      const float kept = weight * dropoutFactor(a, head, i, keyOf(n));
      const Octet value = Reader::widen(v[n]);
      for (int e = 0; e < kOctet; ++e) sums[e] = fmaf(kept, value[e], sums[e]);
    }
  }
  return sums;
}

/// Joins the softmaxes of a team's groups, and gives the lanes of the first group the result.
__device__ Octet joinGroups(const Attention& a, Teams teams, RunningSum softmax, Octet sums) {
  const auto add = [](float x, float y) { return x + y; };
  const bool isInWarp = blockDim.x == kWarp;
  const float shrinkage = softmax.raiseTo(
      isInWarp ? teams.foldInWarp(softmax.highest, [](float x, float y) { return fmaxf(x, y); })
               : teamMax(softmax.highest));
  const bool speaksForGroup = (threadIdx.x & (teams.lanes() - 1)) == 0;
  softmax.sum =
      isInWarp ? teams.foldInWarp(softmax.sum, add) : teamSum(speaksForGroup ? softmax.sum : 0);
  const float factor = shrinkage / softmax.divisor(a);
  for (float& sum : sums.lanes) sum = teams.foldInWarp(sum * factor, add);
  if (isInWarp) return sums;
  auto* own = reinterpret_cast<float*>(dynamicShared) + kOctet * threadIdx.x;
  storeFloats(own, kOctet, sums);
  __syncthreads();
  for (unsigned thread = kWarp; threadIdx.x < kWarp && thread < blockDim.x; thread += kWarp) {
    const Octet more = loadFloats(own + kOctet * thread, kOctet);
    for (int e = 0; e < kOctet; ++e) sums[e] += more[e];
  }
  return sums;
}

template <class Reader>
__global__ void __launch_bounds__(kMostThreads, 2)
    attendOneQuery(const __grid_constant__ Attention a, Teams teams) {
  const auto heads = static_cast<unsigned>(a.heads);
  const int64_t row = teams.number() / heads;
  const int sequence = sequenceOf(a, row);
  Octet result{};
  if (sequence < sequenceCount(a)) {
    const Head head(a, sequence, teams.number() % heads);
    if (!isDecoded(a, head.queries)) return;
    RunningSum softmax;
    result = attendToShare<Reader>(a, head, row - head.start.query, teams, softmax);
    result = joinGroups(a, teams, softmax, result);
  }
  if (const int column = kOctet * static_cast<int>(teams.thread()); column < a.headWidth)
    storeOctet(a.out, a.type, teams.number() * a.headWidth + column,
               upToOctet(a.headWidth - column), result);
}

auto kernelToDecode(const Attention& a) {
  if (a.headWidth % kOctet != 0 || !isAligned(a.q) || !isAligned(a.k) || !isAligned(a.v))
    return attendOneQuery<AnyOctets>;
  if (a.type == Type::float32) return attendOneQuery<WholeFloats>;
  return a.type == Type::float16 ? attendOneQuery<WholeNarrow<float16>>
                                 : attendOneQuery<WholeNarrow<bfloat16>>;
}

}  // namespace

// A query has enough threads for one round of keys, unless the queries fill a GPU with fewer.
void attendSingly(const Attention& a) {
  constexpr int64_t kKeysOfGroup = 4;
  constexpr int64_t kResidentThreads = 1 << 16;
  const int64_t lanes = std::bit_ceil<uint64_t>(divideUp(a.headWidth, kOctet));
  const int64_t count = a.queries * a.heads;
  const int64_t wanted =
      std::min(divideUp(a.keys, std::max<int64_t>(a.sequences, 1) * kKeysOfGroup) * lanes,
               kResidentThreads / count);
  const Teams teams{std::countr_zero<uint64_t>(lanes),
                    std::max(wanted, lanes) <= kWarp / 2 && a.heads % 2 == 0};
  const dim3 threads(std::clamp<int64_t>(roundedUp(wanted, kWarp), kWarp, kMostThreads));
  launch(kernelToDecode(a), {teams.isHalf ? count / 2 : count, threads, threads.x * sizeof(Octet)},
         a, teams);
}

}  // namespace weft::kernel::cuda
