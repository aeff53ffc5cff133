// What routines.inc needs of the AVX-512 targets.

namespace {

constexpr int kLanes = 16;
// 24 accumulators, 4 vectors of B and a broadcast fill 29 of the 32 registers.
constexpr int kPanelVectors = 4;
using Vec = float __attribute__((vector_size(64)));

__mmask16 firstLanes(int count) { return static_cast<__mmask16>((1U << count) - 1); }

// The forms without a mask trip a false warning of GCC 12 about an uninitialized value.
Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
Vec lower(Vec a, Vec b) { return _mm512_maskz_min_ps(firstLanes(kLanes), a, b); }
Vec higher(Vec a, Vec b) { return _mm512_maskz_max_ps(firstLanes(kLanes), a, b); }
Vec sqrt(Vec a) { return _mm512_maskz_sqrt_ps(firstLanes(kLanes), a); }
bool anyAbove(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_NLE_UQ) != 0; }
Vec loadFirst(const float* from, int count) {
  return _mm512_maskz_loadu_ps(firstLanes(count), from);
}
void storeFirst(float* to, int count, Vec value) {
  _mm512_mask_storeu_ps(to, firstLanes(count), value);
}

}  // namespace
