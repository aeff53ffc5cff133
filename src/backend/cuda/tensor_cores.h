// The tensor cores, through `nvcuda::wmma`. It hides which lane has which element, so results are
// read through shared memory.
#pragma once

#include <cuda_pipeline_primitives.h>
#include <mma.h>

#include "backend/cuda/octets.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

namespace wmma = nvcuda::wmma;

/// The extent of a fragment along each axis.
inline constexpr int kFragment = 16;

/// Whether the architecture that is being compiled multiplies that type. The host asks
/// `Stream::multiplies` before it launches a kernel that needs to.
template <class Narrow>
inline constexpr bool kHasTensorCores =
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    std::is_same_v<Narrow, float16>;
#else
    true;
#endif

template <class Narrow>
using CudaType = std::conditional_t<std::is_same_v<Narrow, float16>, __half, __nv_bfloat16>;

using Sums = wmma::fragment<wmma::accumulator, kFragment, kFragment, kFragment, float>;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/// The instruction behind `load_matrix_sync`, with its memory named. For bfloat16, nvcc does not
/// see by itself that this is shared memory, and so loads word by word in place of one `ldmatrix`.
template <class Use, class Order>
__device__ void loadSharedBfloat16(uint32_t* words, const void* from, int pitch) {
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(from));
#define LOAD(use, order)                                                        \
  asm volatile("wmma.load." use ".sync.aligned." order                          \
               ".m16n16k16.shared.bf16 {%0, %1, %2, %3}, [%4], %5;"             \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) \
               : "r"(address), "r"(pitch)                                       \
               : "memory")
  if constexpr (std::is_same_v<Use, wmma::matrix_a>) {
    static_assert(std::is_same_v<Order, wmma::row_major>);
    LOAD("a", "row");
  } else if constexpr (std::is_same_v<Order, wmma::row_major>) {
    LOAD("b", "row");
  } else {
    LOAD("b", "col");
  }
#undef LOAD
}
#endif

/// What a block can have, beside the little that the kernels have of their own.
inline size_t mostSharedBytes(const Stream& stream) { return stream.gpu.sharedBytes - 1024; }

/// For a kernel whose tiles may need more than the usual shared memory.
template <class... Parameters, class... Arguments>
void launchWithTiles(const Stream& stream, void (*kernel)(Parameters...), const Grid& grid,
                     const Arguments&... arguments) {
  if (grid.sharedBytes + 1024 > kUsualSharedBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(mostSharedBytes(stream))));
  }
  launch(kernel, grid, arguments...);
}

/// Whether the octets of an array can be fetched, if its rows start at multiples of `stride`.
__device__ inline bool canFetch(const void* array, Type type, int64_t stride) {
  return type != Type::float32 && stride % kOctet == 0 && isAligned(array);
}

/// Waits for all that the block's threads have fetched.
__device__ inline void awaitFetches() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// Rows of a 16-bit float in shared memory.
template <class Narrow>
struct SharedRows {
  /// The padding spreads neighbouring rows over the banks.
  static constexpr int pitchOf(int width) { return width + kOctet; }
  static constexpr int bytesOf(int rows, int width) { return 2 * rows * pitchOf(width); }

  __device__ SharedRows(void* start, int width)
      : data(static_cast<CudaType<Narrow>*>(start)), pitch(pitchOf(width)) {}

  __device__ void store(int row, int column, const NarrowOctet& octet) const {
    *reinterpret_cast<NarrowOctet*>(data + row * pitch + column) = octet;
  }

  __device__ Octet load(int row, int column) const {
    return widenedOctet<Narrow>(*reinterpret_cast<const NarrowOctet*>(data + row * pitch + column));
  }

  /// Stores a whole octet of `Narrow`. It passes through no register, so the thread goes on at
  /// once, and has to wait for its pipeline later.
  __device__ void fetch(int row, int column, const void* array, int64_t first) const {
    __pipeline_memcpy_async(data + row * pitch + column,
                            static_cast<const uint16_t*>(array) + first, sizeof(NarrowOctet));
  }

  /// The fragment from there on: as a left operand, or as a right one that is transposed or not.
  __device__ auto left(int row, int column) const {
    return fragment<wmma::matrix_a, wmma::row_major>(row, column);
  }
  __device__ auto right(int row, int column) const {
    return fragment<wmma::matrix_b, wmma::row_major>(row, column);
  }
  __device__ auto transposed(int row, int column) const {
    return fragment<wmma::matrix_b, wmma::col_major>(row, column);
  }

  CudaType<Narrow>* data;
  int pitch;

 private:
  template <class Use, class Order>
  __device__ auto fragment(int row, int column) const {
    wmma::fragment<Use, kFragment, kFragment, kFragment, CudaType<Narrow>, Order> own;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<Narrow, bfloat16>) {
      loadSharedBfloat16<Use, Order>(reinterpret_cast<uint32_t*>(own.x),
                                     data + row * pitch + column, pitch);
      return own;
    }
#endif
    wmma::load_matrix_sync(own, data + row * pitch + column, pitch);
    return own;
  }
};

/// Rows of float32 in shared memory.
struct SharedSums {
  static constexpr int pitchOf(int width) { return width + 4; }
  static constexpr int bytesOf(int rows, int width) { return 4 * rows * pitchOf(width); }

  __device__ SharedSums(void* start, int width)
      : data(static_cast<float*>(start)), pitch(pitchOf(width)) {}

  __device__ void store(int row, int column, const Sums& sums) const {
    wmma::store_matrix_sync(data + row * pitch + column, sums, pitch, wmma::mem_row_major);
  }
  __device__ Octet load(int row, int column) const {
    const auto* quads = reinterpret_cast<const Quad*>(data + row * pitch + column);
    const Quad low = quads[0];
    const Quad high = quads[1];
    return joined(low, high);
  }

  float* data;
  int pitch;
};

}  // namespace weft::kernel::cuda
