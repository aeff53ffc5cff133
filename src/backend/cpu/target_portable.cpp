// For any CPU. It has the lanes and tiles of AVX-512, so that every machine tests that logic.
#include "backend/cpu/routines.h"
#include "core/random_bits.h"

namespace weft::kernel::portable {
namespace {

constexpr int kLanes = 16;
constexpr int kPanelVectors = 4;
using Vec = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(sizeof(Vec))));
using Halves = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));

Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }

Vec lower(Vec a, Vec b) {
  for (int i = 0; i < kLanes; ++i) b[i] = a[i] < b[i] ? a[i] : b[i];
  return b;
}

Vec higher(Vec a, Vec b) {
  for (int i = 0; i < kLanes; ++i) b[i] = a[i] > b[i] ? a[i] : b[i];
  return b;
}

Vec sqrt(Vec a) {
  for (int i = 0; i < kLanes; ++i) a[i] = __builtin_sqrtf(a[i]);
  return a;
}

uint32_t lanesAbove(Vec a, Vec b) {
  uint32_t lanes = 0;
  for (int i = 0; i < kLanes; ++i) lanes |= a[i] <= b[i] ? 0 : 1U << i;
  return lanes;
}

Vec loadFirst(const float* from, int count) {
  Vec value{};
  __builtin_memcpy(&value, from, count * sizeof(float));
  return value;
}

void storeFirst(float* to, int count, Vec value) {
  __builtin_memcpy(to, &value, count * sizeof(float));
}

[[gnu::noinline]] Vec widened(Halves x) {
  const Ints bits = __builtin_convertvector(x, Ints);
  const Ints size = bits & 0x7fff;
  const Ints normal = (size << 13) + (size >= 0x7c00 ? 224 << 23 : 112 << 23);
  const auto tiny = __builtin_bit_cast(Ints, __builtin_convertvector(size, Vec) * 0x1p-24f);
  return __builtin_bit_cast(Vec, (size < 0x400 ? tiny : normal) | (bits > 0x7fff ? INT32_MIN : 0));
}

constexpr int kIntegerRows = 6;

template <class A, class B>
[[gnu::noinline]] Ints addProducts(Vec a, Vec b, Ints sum) {
  constexpr int kCount = sizeof(Vec) / sizeof(A);
  A left[kCount];
  B right[kCount];
  __builtin_memcpy(left, &a, sizeof a);
  __builtin_memcpy(right, &b, sizeof b);
  for (int i = 0; i < kCount; ++i) sum[i / (kCount / kLanes)] += left[i] * right[i];
  return sum;
}

Ints addShortProducts(Vec a, Vec b, Ints sum) { return addProducts<int16_t, int16_t>(a, b, sum); }
#ifdef __aarch64__
using Activation = int8_t;
#else
using Activation = uint8_t;
#endif
Ints addByteProducts(Vec a, Vec b, Ints sum) { return addProducts<Activation, int8_t>(a, b, sum); }

}  // namespace

#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::portable
