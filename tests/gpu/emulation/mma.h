// `nvcuda::wmma` for fragments of 16 by 16. CUDA does not say which lane has which element, so here
// they lie in an order that nobody would guess.
#pragma once

#include <type_traits>

#include "cuda_bf16.h"
#include "cuda_runtime.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

inline constexpr int kSide = 16;

struct Elements {
  static constexpr int num_elements = kSide * kSide / emulation::kLanes;
  /// The place of a lane's element in the matrix, row after row.
  static unsigned placeOf(unsigned lane, int element) {
    return (lane * num_elements + element) * 37 % (kSide * kSide);
  }

  float x[num_elements];
};

template <class Use, int kM, int kN, int kK, class T, class Order = void>
struct fragment : Elements {
  static_assert(kM == kSide && kN == kSide && kK == kSide);
};
using Accumulator = fragment<accumulator, kSide, kSide, kSide, float>;

/// Calls `visit(element, its place in memory)` for those of this lane.
template <class T, class Visit>
void forEachElement(T* data, unsigned pitch, bool isByColumns, const Visit& visit) {
  emulation::require(
      reinterpret_cast<uintptr_t>(data) % 32 == 0 && pitch * sizeof(T) % 16 == 0,
      "a fragment needs an address that is a multiple of 32, and a pitch of 16 bytes");
  const unsigned lane = emulation::lane();
  for (int i = 0; i < Elements::num_elements; ++i) {
    const unsigned row = Elements::placeOf(lane, i) / kSide;
    const unsigned column = Elements::placeOf(lane, i) % kSide;
    visit(i, data[isByColumns ? column * pitch + row : row * pitch + column]);
  }
}

template <class Use, class T, class Order>
void load_matrix_sync(fragment<Use, kSide, kSide, kSide, T, Order>& to, const T* data,
                      unsigned pitch) {
  forEachElement(data, pitch, std::is_same_v<Order, col_major>,
                 [&](int i, const T& value) { to.x[i] = value; });
}

inline void load_matrix_sync(Accumulator& to, const float* data, unsigned pitch,
                             layout_t /*order*/) {
  forEachElement(data, pitch, false, [&](int i, float value) { to.x[i] = value; });
}

inline void store_matrix_sync(float* data, const Accumulator& from, unsigned pitch,
                              layout_t /*order*/) {
  forEachElement(data, pitch, false, [&](int i, float& value) { value = from.x[i]; });
}

inline void fill_fragment(Accumulator& to, float value) {
  for (float& element : to.x) element = value;
}

// tensor_cores.cpp
void multiplyFragments(Elements& d, const Elements& a, const Elements& b, const Elements& c,
                       bool isBrainFloat);

template <class T, class OrderA, class OrderB>
void mma_sync(Accumulator& d, const fragment<matrix_a, kSide, kSide, kSide, T, OrderA>& a,
              const fragment<matrix_b, kSide, kSide, kSide, T, OrderB>& b, const Accumulator& c) {
  multiplyFragments(d, a, b, c, std::is_same_v<T, __nv_bfloat16>);
}

}  // namespace nvcuda::wmma
