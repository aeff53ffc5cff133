#include <immintrin.h>

#include "backend/cpu/routines.h"
#include "core/random_bits.h"

namespace weft::kernel::avx2 {
namespace {

constexpr int kLanes = 8;
// 12 accumulators, 2 vectors of B and a broadcast fill 15 of the 16 registers.
constexpr int kPanelVectors = 2;
using Vec = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(sizeof(Vec))));
using Halves = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));

Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
Vec lower(Vec a, Vec b) { return _mm256_min_ps(a, b); }
Vec higher(Vec a, Vec b) { return _mm256_max_ps(a, b); }
Vec sqrt(Vec a) { return _mm256_sqrt_ps(a); }
uint32_t lanesAbove(Vec a, Vec b) { return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLE_UQ)); }

Vec loadFirst(const float* from, int count) {
  const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(count), lanes));
}

// A masked store takes AMD's cores longer than these three.
void storeFirst(float* to, int count, Vec value) {
  __m128 part = _mm256_castps256_ps128(value);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, part);
    part = _mm256_extractf128_ps(value, 1);
  }
  if ((count & 2) != 0) {
    _mm_storeu_si64(to + (count & 4), _mm_castps_si128(part));
    part = _mm_movehl_ps(part, part);
  }
  if ((count & 1) != 0) _mm_store_ss(to + (count & 6), part);
}

Vec pickedBytes(Vec from, Vec picks) {
  return _mm256_castsi256_ps(
      _mm256_shuffle_epi8(_mm256_castps_si256(from), _mm256_castps_si256(picks)));
}

Vec widened(Halves x) { return _mm256_cvtph_ps(__builtin_bit_cast(__m128i, x)); }

using Shorts = int16_t __attribute__((vector_size(sizeof(Vec))));

// GCC would put off integer additions, and spill their operands.
template <class V>
V inRegister(V value) {
  asm volatile("" : "+x"(value));
  return value;
}

// Each sum takes two registers, one narrow and one wide.
constexpr int kIntegerRows = 3;

Ints addShortProducts(Vec a, Vec b, Ints sum) {
  return inRegister(sum + __builtin_bit_cast(Ints, _mm256_madd_epi16(_mm256_castps_si256(a),
                                                                     _mm256_castps_si256(b))));
}
Shorts bytePairProducts(Vec a, Vec b) {
  return __builtin_bit_cast(Shorts,
                            _mm256_maddubs_epi16(_mm256_castps_si256(a), _mm256_castps_si256(b)));
}

}  // namespace

#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::avx2
