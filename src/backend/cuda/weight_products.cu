// Products with constant weights on the tensor cores. It does what cuBLASLt cannot: it reads
// integer weights as they lie, takes siblings in one launch, and ends in any activation.
#include "backend/cuda/functions.h"
#include "backend/cuda/products.h"
#include "backend/cuda/tensor_cores.h"
#include "backend/cuda/weights.h"

namespace weft::kernel::cuda {
namespace {

/// What a row of the left operand adds to a product with integers, besides their sum.
struct RowTerms {
  /// Undoes the power of two by which the row was scaled.
  float factor;
  /// The row's sum, which meets the `middles`, and its product with the `means`.
  float sum, offset;
};

struct Sibling {
  /// The left operand. With integer weights it is the sum of two arrays of float16.
  const void* terms[2];
  const RowTerms* rowTerms;
  const void* floats;
  IntegerWeights integers;
  int64_t n;
  float alpha;
  const float* bias;
  void* c;
  int64_t cRowStride;
  Type biasType, cType;
  Fn activation;
  bool accumulate;
};

struct WeightProducts {
  Sibling siblings[kMostSiblings];
  int64_t m, k;
  /// Of the left operands.
  Type type;
  int64_t rowStride;
  /// Unless they are integers.
  Type weightType;
};

/// A block's warps share a tile of 64 or 128 squared, two down and four across. With few rows they
/// take quarters of the depth of a tile of 16 by 16 instead, so that there are many blocks, with
/// short loops.
template <int kSide>
struct Tiling {
  static constexpr int kSplits = kSide == kFragment ? 4 : 1;
  static constexpr int kWarpsDown = kSplits == 1 ? 2 : 1;
  static constexpr int kWarpsAcross = kSplits == 1 ? 4 : 1;
  static constexpr int kWarps = kSplits * kWarpsDown * kWarpsAcross;
  /// A warp's fragments.
  static constexpr int kDown = kSide / kFragment / kWarpsDown;
  static constexpr int kAcross = kSide / kFragment / kWarpsAcross;
  /// So few share a multiprocessor that each has the registers to load its fragments early.
  static constexpr int kResidentBlocks = kSide == 128 ? 1 : (kSide == 64 ? 2 : 3);
  static constexpr int kDepth = kSplits * kSpanDepth;
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr int kLoads = kSide * kDepth / kOctet / kThreads;
  static constexpr int kLineStep = kSide / kLoads;
  static constexpr int kOperandBytes = SharedRows<float16>::bytesOf(kSide, kDepth);

  /// Shared memory has the operands of so many steps through the depth. All but one are on their
  /// way while the tensor cores work.
  static constexpr int stagesOf(int operands) { return operands == 2 ? 3 : 2; }
  static constexpr int sharedBytesOf(int operands) {
    return stagesOf(operands) * operands * kOperandBytes;
  }

  __device__ static int thread() { return static_cast<int>(threadIdx.y * kWarp + threadIdx.x); }
  /// The line and the depth of the thread's `load`-th octet of an operand.
  __device__ static int lineOf(int load) { return thread() / (kDepth / kOctet) + load * kLineStep; }
  __device__ static int depthOf() { return thread() % (kDepth / kOctet) * kOctet; }
};

/// Scales, adds, activates and stores `count` sums of row `i` from column `j` on.
__device__ void finishSums(const Sibling& own, int64_t i, int64_t j, int count, Octet y,
                           const Octet& bias) {
  if (own.rowTerms) {
    const RowTerms row = own.rowTerms[i];
    const Octet steps = loadFloats(own.integers.steps + j, count);
    const Octet middles =
        own.integers.middles ? loadFloats(own.integers.middles + j, count) : Octet{};
    for (int e = 0; e < kOctet; ++e)
      y[e] = y[e] * row.factor * steps[e] + row.sum * middles[e] + row.offset;
  }
  const int64_t at = i * own.cRowStride + j;
  const Octet kept = own.accumulate ? loadOctet(own.c, own.cType, at, count) : Octet{};
  for (int e = 0; e < kOctet; ++e) y[e] = own.alpha * y[e] + bias[e] + kept[e];
  storeOctet(own.c, own.cType, at, count, apply(own.activation, y, y, y));
}

/// A thread's share of the lines of an operand's tile. Their addresses are worked out once, since
/// with few blocks a step takes as long as its instructions do, one after the other.
template <int kSide>
class TileLines {
 public:
  using T = Tiling<kSide>;

  TileLines() = default;
  /// Of `lines` lines with `depth` elements. Beyond them the last is repeated, to no effect.
  __device__ TileLines(const void* array, Type type, int64_t stride, int64_t first, int64_t lines,
                       int64_t depth)
      : type_(type), canFetch_(canFetch(array, type, stride)), left_(depth - T::depthOf()) {
    for (int load = 0; load < T::kLoads; ++load) {
      const int64_t line = std::min(first + T::lineOf(load), lines - 1);
      starts_[load] = static_cast<const char*>(array) +
                      (line * stride + T::depthOf()) * (type == Type::float32 ? 4 : 2);
    }
  }

  template <class Narrow>
  __device__ void fetch(const SharedRows<Narrow>& to, int64_t start) const {
    if (canFetch_ && start + kOctet <= left_) {
      for (int load = 0; load < T::kLoads; ++load)
        to.fetch(T::lineOf(load), T::depthOf(), starts_[load], start);
      return;
    }
    const int count = upToOctet(left_ - start);
#pragma unroll
    for (int load = 0; load < T::kLoads; ++load) {
      to.store(T::lineOf(load), T::depthOf(),
               count == 0 ? NarrowOctet{} : loadAs<Narrow>(starts_[load], type_, start, count));
    }
  }

 private:
  const void* starts_[T::kLoads];
  Type type_;
  bool canFetch_;
  int64_t left_;
};

/// The thread stores its share of the integer weights from row `start` and column `left` on.
template <int kSide>
__device__ void loadIntegers(const SharedRows<float16>& to, const Sibling& own, int64_t k,
                             int64_t start, int64_t left) {
  using T = Tiling<kSide>;
  const int64_t p = start + T::depthOf();
  IntegerWeights::Words words[T::kLoads];
  // All loads come before the first use, and none has a branch.
#pragma unroll
  for (int load = 0; load < T::kLoads; ++load)
    words[load] = own.integers.wordsAt(p < k ? p : 0, std::min(left + T::lineOf(load), own.n - 1));
#pragma unroll
  for (int load = 0; load < T::kLoads; ++load) {
    to.store(T::lineOf(load), T::depthOf(),
             p < k ? narrowedOctet<float16>(own.integers.decoded(words[load], p)) : NarrowOctet{});
  }
}

template <class Narrow, bool kIntegers, int kSide>
__device__ void multiplyTileOf(const WeightProducts& all, const Sibling& own, int64_t top,
                               int64_t left) {
  using T = Tiling<kSide>;
  constexpr int kTerms = kIntegers ? 2 : 1;
  constexpr int kStages = T::stagesOf(kTerms + 1);
  const auto operand = [](int step, int number) {
    return SharedRows<Narrow>(
        dynamicShared + (step % kStages * (kTerms + 1) + number) * T::kOperandBytes, T::kDepth);
  };
  // The two terms, or else the one and the weights.
  TileLines<kSide> lines[2];
  for (int term = 0; term < kTerms; ++term)
    lines[term] = {own.terms[term], all.type, all.rowStride, top, all.m, all.k};
  if constexpr (!kIntegers)
    lines[1] = {own.floats, all.weightType, padded(all.k), left, own.n, padded(all.k)};
  const auto fetch = [&](int step) {
    const int64_t start = int64_t{step} * T::kDepth;
#pragma unroll
    for (int number = 0; number < 2; ++number) lines[number].fetch(operand(step, number), start);
    if constexpr (kIntegers) loadIntegers<kSide>(operand(step, kTerms), own, all.k, start, left);
  };

  const int warp = static_cast<int>(threadIdx.y);
  const int split = warp % T::kSplits;
  const int row = warp / T::kWarpsAcross % T::kWarpsDown * T::kDown * kFragment;
  const int column = warp % T::kWarpsAcross * T::kAcross * kFragment;
  Sums sums[T::kDown][T::kAcross];
  for (auto& ofRow : sums) {
    for (Sums& each : ofRow) wmma::fill_fragment(each, 0.f);
  }
  // All octets of the result that a thread finishes have the same columns.
  const int ownColumn = T::thread() % (kSide / kOctet) * kOctet;
  const int count = upToOctet(own.n - left - ownColumn);
  Octet bias{};
  const auto steps = static_cast<int>(divideUp(all.k, T::kDepth));
  // The first rounds only fetch.
#pragma unroll 1
  for (int step = 1 - kStages; step < steps; ++step) {
    if (step == 0 && own.bias) bias = loadOctet(own.bias, own.biasType, left + ownColumn, count);
    if (step >= 0) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
    }
    if (step + kStages - 1 < steps) fetch(step + kStages - 1);
    __pipeline_commit();
    if (step < 0 || int64_t{step} * T::kDepth + split * kSpanDepth >= all.k) continue;
#pragma unroll
    for (int offset = 0; offset < kSpanDepth; offset += kFragment) {
      const int p = split * kSpanDepth + offset;
#pragma unroll
      for (int j = 0; j < T::kAcross; ++j) {
        const auto weights = operand(step, kTerms).transposed(column + j * kFragment, p);
#pragma unroll
        for (int i = 0; i < T::kDown; ++i) {
          for (int term = 0; term < kTerms; ++term)
            wmma::mma_sync(sums[i][j], operand(step, term).left(row + i * kFragment, p), weights,
                           sums[i][j]);
        }
      }
    }
  }

  __syncthreads();
  const SharedSums results(dynamicShared, kSide);
  for (int i = 0; i < T::kDown; ++i) {
    for (int j = 0; j < T::kAcross; ++j)
      results.store(split * kSide + row + i * kFragment, column + j * kFragment, sums[i][j]);
  }
  __syncthreads();
#pragma unroll 1
  for (int i = T::thread() / (kSide / kOctet); i < kSide; i += T::kThreads / (kSide / kOctet)) {
    if (top + i >= all.m || count == 0) break;
    Octet y = results.load(i, ownColumn);
    for (int part = 1; part < T::kSplits; ++part) {
      const Octet more = results.load(part * kSide + i, ownColumn);
      for (int e = 0; e < kOctet; ++e) y[e] += more[e];
    }
    finishSums(own, top + i, left + ownColumn, count, y, bias);
  }
}

/// Neighbouring blocks share their weights, and the siblings' columns follow each other.
template <class Narrow, bool kIntegers, int kSide>
__global__ void __launch_bounds__(Tiling<kSide>::kThreads, Tiling<kSide>::kResidentBlocks)
    multiplyWeights(const __grid_constant__ WeightProducts all) {
  if constexpr (kHasTensorCores<Narrow>) {
    const int64_t strips = divideUp(all.m, kSide);
    int64_t left = blockIdx.x / strips * kSide;
    const Sibling* own = all.siblings;
    for (; left >= own->n; ++own) left -= roundedUp(own->n, kSide);
    multiplyTileOf<Narrow, kIntegers, kSide>(all, *own, blockIdx.x % strips * kSide, left);
  }
}

/// False, with nothing launched, if the tiles are too large for the GPU or make fewer blocks.
template <class Narrow, bool kIntegers, int kSide>
bool launchTiles(const Stream& stream, const WeightProducts& all, int64_t leastBlocks) {
  constexpr size_t kSharedBytes = Tiling<kSide>::sharedBytesOf(kIntegers ? 3 : 2);
  int64_t blocks = 0;
  for (const Sibling& own : all.siblings) blocks += divideUp(own.n, kSide) * divideUp(all.m, kSide);
  if (blocks < leastBlocks || kSharedBytes > mostSharedBytes(stream)) return false;
  launchWithTiles(stream, multiplyWeights<Narrow, kIntegers, kSide>,
                  {blocks, dim3(kWarp, Tiling<kSide>::kWarps), kSharedBytes}, all);
  return true;
}

/// Larger tiles read fewer bytes, but they must be more than half full, and keep a GPU busy.
template <class Narrow, bool kIntegers>
void launchWeightProducts(const Stream& stream, const WeightProducts& all) {
  if (all.m > 64 && launchTiles<Narrow, kIntegers, 128>(stream, all, 64)) return;
  if (all.m > 32 && launchTiles<Narrow, kIntegers, 64>(stream, all, 32)) return;
  launchTiles<Narrow, kIntegers, kFragment>(stream, all, 0);
}

/// Gives each sibling its left operand, times the `scales`, as two terms of float16. A power of two
/// brings each row into their range. Together they keep 22 bits, so the weights alone lose any.
void splitRows(Stream& stream, const Matrix& a, int64_t count, WeightProducts& all) {
  all.type = Type::float16;
  all.rowStride = padded(all.k);
  for (Sibling& own : std::span(all.siblings, count)) {
    for (const void*& term : own.terms) term = stream.scratch<uint16_t>(all.m * all.rowStride);
    own.rowTerms = stream.scratch<RowTerms>(all.m);
  }
  const WeightProducts p = all;
  forEachRow(count * p.m, p.k, [=] __device__(int64_t task) {
    const int64_t i = task % p.m;
    const Sibling own =
        task < p.m ? p.siblings[0] : (task < 2 * p.m ? p.siblings[1] : p.siblings[2]);
    const auto scaled = [&](Octet x, int64_t first, int used) {
      const Octet scales =
          own.integers.scales ? loadFloats(own.integers.scales + first, used) : filledWith(1);
      for (int e = 0; e < kOctet; ++e) x[e] *= scales[e];
      return x;
    };
    float largest = 0;
    float sum = 0;
    forEachOctet(p.k, [&](int64_t first, int used) {
      const Octet x = loadOctet(a.data, a.type, i * a.rowStride + first, used);
      const Octet factors =
          own.integers.means ? loadFloats(own.integers.means + first, used) : filledWith(1);
      const Octet y = scaled(x, first, used);
      for (int e = 0; e < kOctet; ++e) {
        largest = fmaxf(largest, fabsf(y[e]));
        sum += x[e] * factors[e];
      }
    });
    constexpr int kHighestExponent = 14;
    const int exponent =
        ilogbf(fminf(fmaxf(teamMax(largest), 0x1p-100f), 0x1p127f)) - kHighestExponent;
    const float inverse = ldexpf(1, -exponent);
    sum = teamSum(sum);
    if (threadIdx.x == 0) {
      const_cast<RowTerms&>(own.rowTerms[i]) = {ldexpf(1, exponent), own.integers.means ? 0 : sum,
                                                own.integers.means ? sum : 0};
    }
    forEachOctet(p.k, [&](int64_t first, int used) {
      Octet rest = scaled(loadOctet(a.data, a.type, i * a.rowStride + first, used), first, used);
      for (float& lane : rest.lanes) lane *= inverse;
      for (const void* term : own.terms) {
        const NarrowOctet narrow = narrowedOctet<float16>(rest);
        storeNarrow(const_cast<void*>(term), i * p.rowStride + first, kOctet, narrow);
        const Octet taken = widenedOctet<float16>(narrow);
        for (int e = 0; e < kOctet; ++e) rest[e] -= taken[e];
      }
    });
  });
}

/// cuBLASLt's kernels are the faster ones, so this one is for where launches take most of the time.
bool savesLaunches(const Stream& stream, std::span<const Gemm> products, Type type) {
  constexpr int64_t kMostMultiplications = int64_t{1} << 31;
  const Gemm& first = products[0];
  if (!stream.multiplies(type) || (first.a.type != type && first.a.type != Type::float32))
    return false;
  int64_t multiplications = 0;
  for (const Gemm& g : products) {
    if (g.encoding != first.encoding) return false;
    multiplications += g.m * g.n * g.k;
  }
  const bool needsMoreKernels = products.size() > 1 || first.a.type != type ||
                                first.activation != Fn::Identity ||
                                (first.bias && first.biasType != first.cType);
  return needsMoreKernels && multiplications <= kMostMultiplications;
}

}  // namespace

bool multipliesWeights(Stream& stream, std::span<const Gemm> products) {
  const Gemm& first = products[0];
  const auto isAlike = [&](const Gemm& g) {
    return g.weights && g.k > 0 && g.m == first.m && g.k == first.k;
  };
  const auto hasIntegers = [](const Gemm& g) { return IntegerWeights::hasEncoding(g.encoding); };
  if (!std::ranges::all_of(products, isAlike)) return false;
  const bool areIntegers = std::ranges::all_of(products, hasIntegers);
  const Type type = floatTypeOf(first.encoding);
  if (!areIntegers && !savesLaunches(stream, products, type)) return false;

  WeightProducts all{.m = first.m,
                     .k = first.k,
                     .type = first.a.type,
                     .rowStride = first.a.rowStride,
                     .weightType = type};
  std::ranges::transform(products, all.siblings, [&](const Gemm& g) {
    return Sibling{.terms = {g.a.data},
                   .floats = g.weights,
                   .integers = areIntegers ? IntegerWeights(g.weights, g.k, g.n, g.encoding)
                                           : IntegerWeights(),
                   .n = g.n,
                   .alpha = g.alpha,
                   .bias = g.bias,
                   .c = g.c,
                   .cRowStride = g.cRowStride,
                   .biasType = g.biasType,
                   .cType = g.cType,
                   .activation = g.activation,
                   .accumulate = g.accumulate};
  });
  if (areIntegers) {
    splitRows(stream, first.a, std::ssize(products), all);
    launchWeightProducts<float16, true>(stream, all);
  } else if (type == Type::float16) {
    launchWeightProducts<float16, false>(stream, all);
  } else {
    launchWeightProducts<bfloat16, false>(stream, all);
  }
  return true;
}

}  // namespace weft::kernel::cuda
