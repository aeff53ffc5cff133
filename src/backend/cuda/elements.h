// The element types in a kernel.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "backend/cuda/launch.h"
#include "weft/type.h"

namespace weft::kernel::cuda {

/// Calls `visit` with a value of the C++ type that a plain `type` stands for.
template <class Visitor>
__device__ auto visitElementType(Type type, const Visitor& visit) {
  // clang-format off
  switch (type) {
    case Type::int8: return visit(int8_t{});
    case Type::int16: return visit(int16_t{});
    case Type::int32: return visit(int32_t{});
    case Type::int64: return visit(int64_t{});
    case Type::uint8: return visit(uint8_t{});
    case Type::uint16: return visit(uint16_t{});
    case Type::uint32: return visit(uint32_t{});
    case Type::uint64: return visit(uint64_t{});
    case Type::float16: return visit(float16{});
    case Type::bfloat16: return visit(bfloat16{});
    case Type::float64: return visit(double{});
    default: return visit(float{});
  }
  // clang-format on
}

/// The same number in a type that has arithmetic.
template <class T>
__device__ auto widened(T value) {
  if constexpr (std::is_same_v<T, float16>) {
    return __half2float(__ushort_as_half(value.bits));
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return __bfloat162float(__ushort_as_bfloat16(value.bits));
  } else {
    return value;
  }
}

template <class From>
__device__ uint16_t float16Bits(From value) {
  if constexpr (std::is_same_v<From, float>) return __half_as_ushort(__float2half_rn(value));
  return __half_as_ushort(__double2half(static_cast<double>(value)));
}

template <class From>
__device__ uint16_t bfloat16Bits(From value) {
  if constexpr (std::is_same_v<From, float>) {
    return __bfloat16_as_ushort(__float2bfloat16_rn(value));
  } else if constexpr (std::is_same_v<From, double>) {
    return __bfloat16_as_ushort(__double2bfloat16(value));
  } else if constexpr (std::is_signed_v<From>) {
    return __bfloat16_as_ushort(__ll2bfloat16_rn(value));
  } else {
    return __bfloat16_as_ushort(__ull2bfloat16_rn(value));
  }
}

/// By the rules of `convertElements`, from a type that has arithmetic.
template <class To, class From>
__device__ To converted(From value) {
  if constexpr (std::is_class_v<To>) {
    To result;
    result.bits = std::is_same_v<To, float16> ? float16Bits(value) : bfloat16Bits(value);
    return result;
  } else if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else {
    constexpr To kLowest = std::numeric_limits<To>::lowest();
    constexpr To kHighest = std::numeric_limits<To>::max();
    if constexpr (std::is_integral_v<From>) {
      if (std::cmp_less(value, kLowest)) return kLowest;
      if (std::cmp_greater(value, kHighest)) return kHighest;
    } else {
      if (value != value) return 0;
      if (value <= static_cast<From>(kLowest)) return kLowest;
      if (value >= static_cast<From>(kHighest)) return kHighest;
    }
    return static_cast<To>(value);
  }
}

/// Two numbers in a 16-bit float, which take one instruction together.
template <class Narrow>
__device__ uint32_t narrowedPair(float low, float high) {
  uint32_t bits;
  if constexpr (std::is_same_v<Narrow, float16>) {
    const auto pair = __floats2half2_rn(low, high);
    memcpy(&bits, &pair, sizeof bits);
  } else {
    const auto pair = __floats2bfloat162_rn(low, high);
    memcpy(&bits, &pair, sizeof bits);
  }
  return bits;
}

/// An integer in the order of the numbers, with NaN last and the two zeros alike.
template <class T>
__device__ uint64_t ordinalOf(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? uint64_t{1} << 63 : 0);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    if (value != value) return UINT64_MAX;
    Bits bits = 0;
    if (value != 0) memcpy(&bits, &value, sizeof bits);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
}

}  // namespace weft::kernel::cuda
