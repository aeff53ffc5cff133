// What both NEON targets define before routines.inc.

#define WEFT_NEON

namespace {

constexpr int kLanes = 4;
// 24 accumulators, 4 vectors of B and a broadcast fill 29 of the 32 registers.
constexpr int kPanelVectors = 4;
using Vec = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(sizeof(Vec))));
using Halves = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));

Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
// NEON's own minimum and maximum treat a NaN otherwise.
Vec lower(Vec a, Vec b) { return a < b ? a : b; }
Vec higher(Vec a, Vec b) { return a > b ? a : b; }
Vec sqrt(Vec a) { return vsqrtq_f32(a); }
uint32_t lanesAbove(Vec a, Vec b) {
  return vaddvq_u32(vbicq_u32(uint32x4_t{1, 2, 4, 8}, vcleq_f32(a, b)));
}

Vec loadFirst(const float* from, int count) {
  Vec value{};
#pragma GCC unroll 4
  for (int i = 0; i < kLanes; ++i) {
    if (i < count) value[i] = from[i];
  }
  return value;
}

void storeFirst(float* to, int count, Vec value) {
#pragma GCC unroll 4
  for (int i = 0; i < kLanes; ++i) {
    if (i < count) to[i] = value[i];
  }
}

Vec widened(Halves x) { return vcvt_f32_f16(vreinterpret_f16_u16(x)); }

// Each sum has a float beside it.
constexpr int kIntegerRows = 4;

Ints addShortProducts(Vec a, Vec b, Ints sum) {
  const int16x8_t left = vreinterpretq_s16_f32(a);
  const int16x8_t right = vreinterpretq_s16_f32(b);
  return sum + vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)),
                          vmull_high_s16(left, right));
}

Ints addByteProducts(Vec a, Vec b, Ints sum) {
  const int8x16_t left = vreinterpretq_s8_f32(a);
  const int8x16_t right = vreinterpretq_s8_f32(b);
#ifdef __ARM_FEATURE_DOTPROD
  return vdotq_s32(sum, left, right);
#else
  return sum + vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(left), vget_low_s8(right))),
                          vpaddlq_s16(vmull_high_s8(left, right)));
#endif
}

}  // namespace
