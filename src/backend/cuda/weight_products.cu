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
};

/// A block's four warps take the quarters of a tile of 64 by 64. With few rows they take quarters
/// of the depth of a tile of 16 by 16 instead, so that there are many blocks, with short loops.
template <int kSide>
struct Tiling {
  static constexpr int kWarps = 4;
  static constexpr int kSplits = kSide == kFragment ? kWarps : 1;
  static constexpr int kFragments = kSide == kFragment ? 1 : 2;
  static constexpr int kDepth = kSplits * kSpanDepth;
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr int kLoads = kSide * kDepth / kOctet / kThreads;
  static constexpr int kOperandBytes = SharedRows<float16>::bytesOf(kSide, kDepth);

  __device__ static int thread() { return static_cast<int>(threadIdx.y * kWarp + threadIdx.x); }
  /// The line and the depth of the thread's `load`-th octet of an operand.
  __device__ static int lineOf(int load) {
    return (load * kThreads + thread()) / (kDepth / kOctet);
  }
  __device__ static int depthOf() { return thread() % (kDepth / kOctet) * kOctet; }
};

/// Scales, adds, activates and stores `count` sums of row `i` from column `j` on.
__device__ void finishSums(const Sibling& own, int64_t i, int64_t j, int count, Octet y) {
  if (own.rowTerms) {
    const RowTerms row = own.rowTerms[i];
    const Octet steps = loadFloats(own.integers.steps + j, count);
    const Octet middles =
        own.integers.middles ? loadFloats(own.integers.middles + j, count) : Octet{};
    for (int e = 0; e < kOctet; ++e)
      y[e] = y[e] * row.factor * steps[e] + row.sum * middles[e] + row.offset;
  }
  const int64_t at = i * own.cRowStride + j;
  const Octet bias = own.bias ? loadOctet(own.bias, own.biasType, j, count) : Octet{};
  const Octet kept = own.accumulate ? loadOctet(own.c, own.cType, at, count) : Octet{};
  for (int e = 0; e < kOctet; ++e) y[e] = own.alpha * y[e] + bias[e] + kept[e];
  storeOctet(own.c, own.cType, at, count, apply(own.activation, y, y, y));
}

template <class Narrow, bool kIntegers, int kSide>
__device__ void multiplyTileOf(const WeightProducts& all, const Sibling& own, int64_t top,
                               int64_t left) {
  using T = Tiling<kSide>;
  constexpr int kTerms = kIntegers ? 2 : 1;
  const auto operand = [](int number) {
    return SharedRows<Narrow>(dynamicShared + number * T::kOperandBytes, T::kDepth);
  };
  // The next step's octets are on their way while the tensor cores work on this one's.
  NarrowOctet next[kTerms + 1][T::kLoads];
  const auto fetch = [&](int64_t start) {
    const int64_t p = start + T::depthOf();
#pragma unroll
    for (int load = 0; load < T::kLoads; ++load) {
      const int64_t i = top + T::lineOf(load);
      const int64_t j = left + T::lineOf(load);
      for (int term = 0; term < kTerms; ++term) {
        next[term][load] = loadAs<Narrow>(own.terms[term], all.type, i * all.rowStride + p,
                                          i < all.m ? upToOctet(all.k - p) : 0);
      }
      next[kTerms][load] = {};
      if (j >= own.n || p >= all.k) continue;
      next[kTerms][load] = kIntegers ? narrowedOctet<Narrow>(own.integers.integersAt(p, j))
                                     : loadNarrow(own.floats, j * padded(all.k) + p, kOctet);
    }
  };

  const int warp = static_cast<int>(threadIdx.y);
  const int split = T::kSplits == 1 ? 0 : warp;
  const int row = T::kSplits == 1 ? warp / 2 * kSide / 2 : 0;
  const int column = T::kSplits == 1 ? warp % 2 * kSide / 2 : 0;
  Sums sums[T::kFragments][T::kFragments];
  for (auto& ofRow : sums) {
    for (Sums& each : ofRow) wmma::fill_fragment(each, 0.f);
  }
  // The first round only fetches.
  for (int64_t start = -T::kDepth; start < all.k; start += T::kDepth) {
    if (start >= 0) {
      __syncthreads();
      for (int number = 0; number <= kTerms; ++number) {
        for (int load = 0; load < T::kLoads; ++load)
          operand(number).store(T::lineOf(load), T::depthOf(), next[number][load]);
      }
      __syncthreads();
    }
    if (start + T::kDepth < all.k) fetch(start + T::kDepth);
    if (start < 0) continue;
    for (int p = split * kSpanDepth; p < (split + 1) * kSpanDepth && start + p < all.k;
         p += kFragment) {
#pragma unroll
      for (int j = 0; j < T::kFragments; ++j) {
        const auto weights = operand(kTerms).transposed(column + j * kFragment, p);
#pragma unroll
        for (int i = 0; i < T::kFragments; ++i) {
          for (int term = 0; term < kTerms; ++term)
            wmma::mma_sync(sums[i][j], operand(term).left(row + i * kFragment, p), weights,
                           sums[i][j]);
        }
      }
    }
  }

  __syncthreads();
  const SharedSums results(dynamicShared, kSide);
  for (int i = 0; i < T::kFragments; ++i) {
    for (int j = 0; j < T::kFragments; ++j)
      results.store(split * kSide + row + i * kFragment, column + j * kFragment, sums[i][j]);
  }
  __syncthreads();
#pragma unroll 1
  for (int octet = T::thread(); octet < kSide * kSide / kOctet; octet += T::kThreads) {
    const int i = octet / (kSide / kOctet);
    const int j = octet % (kSide / kOctet) * kOctet;
    if (top + i >= all.m || left + j >= own.n) continue;
    Octet y = results.load(i, j);
    for (int part = 1; part < T::kSplits; ++part) {
      const Octet more = results.load(part * kSide + i, j);
      for (int e = 0; e < kOctet; ++e) y[e] += more[e];
    }
    finishSums(own, top + i, left + j, upToOctet(own.n - left - j), y);
  }
}

/// Neighbouring blocks share their weights, and the siblings' columns follow each other.
template <class Narrow, bool kIntegers, int kSide>
__global__ void __launch_bounds__(Tiling<kSide>::kThreads)
    multiplyWeights(const __grid_constant__ WeightProducts all) {
  if constexpr (kHasTensorCores<Narrow>) {
    const int64_t bands = divideUp(all.m, kSide);
    int64_t left = blockIdx.x / bands * kSide;
    const Sibling* own = all.siblings;
    for (; left >= own->n; ++own) left -= roundedUp(own->n, kSide);
    multiplyTileOf<Narrow, kIntegers, kSide>(all, *own, blockIdx.x % bands * kSide, left);
  }
}

template <class Narrow, bool kIntegers>
void launchWeightProducts(const WeightProducts& all) {
  constexpr int kLarge = 64;
  constexpr int64_t kEnoughBlocks = 96;
  const auto blocksOf = [&](int side) {
    int64_t strips = 0;
    for (const Sibling& own : all.siblings) strips += divideUp(own.n, side);
    return strips * divideUp(all.m, side);
  };
  const dim3 threads(kWarp, Tiling<kLarge>::kWarps);
  const size_t operands = kIntegers ? 3 : 2;
  if (all.m > kLarge / 2 && blocksOf(kLarge) >= kEnoughBlocks) {
    launch(multiplyWeights<Narrow, kIntegers, kLarge>,
           {blocksOf(kLarge), threads, operands * Tiling<kLarge>::kOperandBytes}, all);
  } else {
    launch(multiplyWeights<Narrow, kIntegers, kFragment>,
           {blocksOf(kFragment), threads, operands * Tiling<kFragment>::kOperandBytes}, all);
  }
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

  WeightProducts all{
      .m = first.m, .k = first.k, .type = first.a.type, .rowStride = first.a.rowStride};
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
    launchWeightProducts<float16, true>(all);
  } else if (type == Type::float16) {
    launchWeightProducts<float16, false>(all);
  } else {
    launchWeightProducts<bfloat16, false>(all);
  }
  return true;
}

}  // namespace weft::kernel::cuda
