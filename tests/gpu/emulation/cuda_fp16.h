#pragma once

#include <array>

#include "core/convert.h"

namespace emulation {

template <class To, class From>
To rounded(From value) {
  To result;
  weft::convertElements(&result, weft::typeId<To>(), &value, weft::typeId<From>(), 1);
  return result;
}

template <class Half>
Half fromBits(uint16_t bits) {
  Half value;
  value.bits = bits;
  return value;
}

}  // namespace emulation

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
using __half = weft::float16;
inline weft::float16 __float2half_rn(float value) { return value; }
inline weft::float16 __double2half(double value) {
  return emulation::rounded<weft::float16>(value);
}
inline std::array<weft::float16, 2> __floats2half2_rn(float low, float high) { return {low, high}; }
inline float __half2float(weft::float16 value) { return value; }
inline uint16_t __half_as_ushort(weft::float16 value) { return value.bits; }
inline weft::float16 __ushort_as_half(uint16_t bits) {
  return emulation::fromBits<weft::float16>(bits);
}
// NOLINTEND(bugprone-reserved-identifier)
