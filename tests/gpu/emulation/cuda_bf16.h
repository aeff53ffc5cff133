#pragma once

#include "cuda_fp16.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
using __nv_bfloat16 = weft::bfloat16;
inline weft::bfloat16 __float2bfloat16_rn(float value) { return value; }
inline weft::bfloat16 __double2bfloat16(double value) {
  return emulation::rounded<weft::bfloat16>(value);
}
inline weft::bfloat16 __ll2bfloat16_rn(int64_t value) {
  return emulation::rounded<weft::bfloat16>(value);
}
inline weft::bfloat16 __ull2bfloat16_rn(uint64_t value) {
  return emulation::rounded<weft::bfloat16>(value);
}
inline std::array<weft::bfloat16, 2> __floats2bfloat162_rn(float low, float high) {
  return {low, high};
}
inline float __bfloat162float(weft::bfloat16 value) { return value; }
inline uint16_t __bfloat16_as_ushort(weft::bfloat16 value) { return value.bits; }
inline weft::bfloat16 __ushort_as_bfloat16(uint16_t bits) {
  return emulation::fromBits<weft::bfloat16>(bits);
}
// NOLINTEND(bugprone-reserved-identifier)
