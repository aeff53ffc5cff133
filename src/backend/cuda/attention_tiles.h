// The tiles of attention in shared memory, and their products on the tensor cores.
#pragma once

#include "backend/cuda/attention.h"
#include "backend/cuda/tensor_cores.h"

namespace weft::kernel::cuda {

/// The rows of a tile of the other side.
inline constexpr int kOthers = 32;
/// A block sums so many columns of a result in registers. A wider head takes several blocks.
inline constexpr int kChunk = 64;
/// A warp's own shared memory: its products in float32, or two tiles of weights in 16 bits.
inline constexpr int kWeightBytes = SharedRows<float16>::bytesOf(kFragment, kOthers);
inline constexpr int kWarpBytes = 2 * kWeightBytes;
static_assert(SharedSums::bytesOf(kFragment, kOthers) <= kWarpBytes &&
              SharedSums::bytesOf(kFragment, kFragment) <= kWeightBytes);

__device__ inline int threadOfBlock() {
  return static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
}
__device__ inline int rowsOfBlock() { return static_cast<int>(blockDim.y) * kFragment; }

/// A lane's 16 elements of a tile.
struct LaneRun {
  __device__ float& operator[](int e) { return octets[e / kOctet][e % kOctet]; }
  Octet octets[2];
};

/// A block's shared memory, and what a warp does with it. A lane has half a row of the warp's tile.
template <class Narrow>
class AttentionTiles {
 public:
  /// A warp's rows of a result, for the block's chunk.
  struct Result {
    __device__ Result() {
      for (Sums& each : sums) wmma::fill_fragment(each, 0.f);
    }
    Sums sums[kChunk / kFragment];
  };

  /// `width` is that of a head, in whole fragments.
  __device__ AttentionTiles(const Attention& a, int width)
      : a_(a),
        width_(width),
        chunk_(static_cast<int>(blockIdx.x % divideUp(width, kChunk)) * kChunk) {}

  __device__ bool hasFirstChunk() const { return chunk_ == 0; }
  /// The lane's row among the block's, and the first of its columns in a tile.
  __device__ static int row() {
    return static_cast<int>(threadIdx.y * kFragment + threadIdx.x / 2);
  }
  __device__ static int column() { return static_cast<int>(threadIdx.x % 2) * kFragment; }

  __device__ SharedRows<Narrow> other(int number) const { return rowsFrom(number * kOthers); }
  __device__ SharedRows<Narrow> own(int number) const {
    return rowsFrom(2 * kOthers + number * rowsOfBlock());
  }

  /// The block fills `capacity` rows from the `rows` that start at `offsetOf(r)`, and then with
  /// copies of the last, which get no weight. They are there after `awaitFetches`.
  template <class Offset>
  __device__ void fetch(const SharedRows<Narrow>& to, int capacity, const void* array, int64_t rows,
                        const Offset& offsetOf) const {
    // Eight neighbouring threads take a row, and so read whole cache lines.
    constexpr int kLanes = 8;
    const int first = threadOfBlock() / kLanes;
    const int step = kWarp / kLanes * static_cast<int>(blockDim.y);
    const int last = static_cast<int>(std::min<int64_t>(rows, capacity)) - 1;
#pragma unroll 1
    for (int p = threadOfBlock() % kLanes * kOctet; p < width_; p += kLanes * kOctet) {
      const int count = upToOctet(a_.headWidth - p);
      if (count == kOctet && canFetch(array, a_.type, a_.headWidth)) {
#pragma unroll 1
        for (int r = first; r < capacity; r += step)
          to.fetch(r, p, array, offsetOf(std::min(r, last)) + p);
        continue;
      }
#pragma unroll 1
      for (int r = first; r < capacity; r += step)
        to.store(r, p, loadAs<Narrow>(array, a_.type, offsetOf(std::min(r, last)) + p, count));
    }
  }

  /// The product of the lane's rows of `own(first)` and `own(second)`, over half of their columns.
  __device__ float halfProduct(int first, int second) const {
    float sum = 0;
    for (int p = static_cast<int>(threadIdx.x % 2) * kOctet; p < width_; p += 2 * kOctet) {
      const Octet x = own(first).load(row(), p);
      const Octet y = own(second).load(row(), p);
      for (int e = 0; e < kOctet; ++e) sum = fmaf(x[e], y[e], sum);
    }
    return sum;
  }

  /// The products of the warp's rows of `own(number)` with the rows of `other(number)`.
  __device__ LaneRun products(int number) const {
    Sums sums[2];
    for (Sums& each : sums) wmma::fill_fragment(each, 0.f);
    for (int p = 0; p < width_; p += kFragment) {
      const auto left = own(number).left(static_cast<int>(threadIdx.y) * kFragment, p);
      for (int n = 0; n < 2; ++n)
        wmma::mma_sync(sums[n], left, other(number).transposed(n * kFragment, p), sums[n]);
    }
    return exchanged(sums[0], sums[1]);
  }

  /// `result += weights * other(number)`.
  __device__ void addWeighted(Result& result, const LaneRun& weights, int number) const {
    const SharedRows<Narrow> tile(ofWarp(), kOthers);
    for (int n = 0; n < 2; ++n)
      tile.store(row() % kFragment, column() + n * kOctet,
                 narrowedOctet<Narrow>(weights.octets[n]));
    __syncwarp();
    for (int j = 0; j < kOthers; j += kFragment) {
      const auto left = tile.left(0, j);
#pragma unroll
      for (int n = 0; n < kChunk / kFragment; ++n) {
        const int p = chunk_ + n * kFragment;
        if (p < width_)
          wmma::mma_sync(result.sums[n], left, other(number).right(j, p), result.sums[n]);
      }
    }
    __syncwarp();
  }

  /// Multiplies each row by its lanes' factor. Fragments of one type have their elements alike.
  __device__ void scale(Result& result, float factor) const {
    const SharedSums factors(ofWarp() + kWeightBytes, kFragment);
    storeFloats(factors.data + row() % kFragment * factors.pitch + column() / 2, kOctet,
                filledWith(factor));
    __syncwarp();
    Sums spread;
    wmma::load_matrix_sync(spread, factors.data, factors.pitch, wmma::mem_row_major);
    for (Sums& each : result.sums) {
      for (int e = 0; e < Sums::num_elements; ++e) each.x[e] *= spread.x[e];
    }
    __syncwarp();
  }

  /// Stores the lane's row, times `factor`, in the head that starts at `offset`; nowhere for -1.
  __device__ void store(const Result& result, float factor, void* array, int64_t offset) const {
#pragma unroll
    for (int n = 0; n < kChunk / kFragment; n += 2) {
      if (chunk_ + n * kFragment >= width_) break;
      LaneRun values = exchanged(result.sums[n], result.sums[n + 1]);
      for (int half = 0; half < 2; ++half) {
        const int p = chunk_ + n * kFragment + column() + half * kOctet;
        for (float& lane : values.octets[half].lanes) lane *= factor;
        if (offset >= 0 && p < a_.headWidth)
          storeOctet(array, a_.type, offset + p, upToOctet(a_.headWidth - p), values.octets[half]);
      }
    }
  }

 private:
  __device__ static uint8_t* ofWarp() { return dynamicShared + threadIdx.y * kWarpBytes; }
  __device__ SharedRows<Narrow> rowsFrom(int first) const {
    return {dynamicShared + blockDim.y * kWarpBytes + SharedRows<Narrow>::bytesOf(first, width_),
            width_};
  }

  /// The lane's half of a row of two neighbouring fragments.
  __device__ static LaneRun exchanged(const Sums& left, const Sums& right) {
    const SharedSums tile(ofWarp(), kOthers);
    tile.store(0, 0, left);
    tile.store(0, kFragment, right);
    __syncwarp();
    const LaneRun run{
        {tile.load(row() % kFragment, column()), tile.load(row() % kFragment, column() + kOctet)}};
    __syncwarp();
    return run;
  }

  const Attention& a_;
  int width_, chunk_;
};

}  // namespace weft::kernel::cuda
