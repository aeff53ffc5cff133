// For any CPU. It has the lanes and tiles of AVX-512, so that every machine tests that logic.
#include "backend/cpu/routines.h"
#include "backend/random_bits.h"

namespace weft::kernel::portable {
namespace {

constexpr int kLanes = 16;
constexpr int kPanelVectors = 4;
using Vec = float __attribute__((vector_size(64)));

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

bool anyAbove(Vec a, Vec b) {
  for (int i = 0; i < kLanes; ++i) {
    if (!(a[i] <= b[i])) return true;
  }
  return false;
}

Vec loadFirst(const float* from, int count) {
  Vec value{};
  __builtin_memcpy(&value, from, count * sizeof(float));
  return value;
}

void storeFirst(float* to, int count, Vec value) {
  __builtin_memcpy(to, &value, count * sizeof(float));
}

}  // namespace

#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::portable
