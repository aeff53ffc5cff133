#include "core/convert.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft {
namespace {

constexpr uint32_t kFloatInfinity = 0x7f800000;
constexpr uint32_t kMagnitudeMask = 0x7fffffff;
constexpr uint32_t kFloatFractionBits = 23;
constexpr uint32_t kImplicitBit = 1U << kFloatFractionBits;
constexpr uint32_t kBiasDifference = 127 - 15;
/// The bits of a float's fraction that a float16 lacks.
constexpr uint32_t kDroppedBits = 13;
constexpr uint32_t kHalfSign = 0x8000;
constexpr uint32_t kHalfInfinity = 0x7c00;
constexpr uint32_t kHalfNaN = 0x7e00;
constexpr uint32_t kSmallestNormalHalf = 0x400;
constexpr uint32_t kQuietBitOfBfloat = 0x40;

uint32_t shiftRightToNearestEven(uint32_t bits, uint32_t shift) {
  const uint32_t justUnderHalf = (1U << (shift - 1)) - 1;
  return (bits + justUnderHalf + ((bits >> shift) & 1)) >> shift;
}

uint32_t halfMagnitude(uint32_t magnitude) {
  const uint32_t exponent = magnitude >> kFloatFractionBits;
  if (magnitude > kFloatInfinity) return kHalfNaN;
  if (exponent > kBiasDifference + 30) return kHalfInfinity;
  if (exponent > kBiasDifference) {
    return shiftRightToNearestEven(magnitude - (kBiasDifference << kFloatFractionBits),
                                   kDroppedBits);
  }
  if (exponent < kBiasDifference - 10) return 0;
  const uint32_t significand = (magnitude & (kImplicitBit - 1)) | kImplicitBit;
  return shiftRightToNearestEven(significand, kBiasDifference + 14 - exponent);
}

// Marks an inexact result in its last bit, so that rounding again to 16 bits is rounding once.
float roundToOdd(long double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest)) return nearest;
  const uint32_t truncated =
      std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(truncated | 1);
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To> && !std::is_same_v<From, float>) {
    return To(roundToOdd(value));
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    const auto wide = static_cast<long double>(value);
    if (std::isnan(wide)) return 0;
    if (wide <= Limits::lowest()) return Limits::lowest();
    return wide >= Limits::max() ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

float16::float16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  bits = static_cast<uint16_t>((wide >> 16 & kHalfSign) | halfMagnitude(wide & kMagnitudeMask));
}

float16::operator float() const {
  const uint32_t magnitude = bits & (kHalfSign - 1);
  float value = 0;
  if (magnitude >= kHalfInfinity) {
    value = std::bit_cast<float>(kFloatInfinity | magnitude << kDroppedBits);
  } else if (magnitude >= kSmallestNormalHalf) {
    value =
        std::bit_cast<float>((magnitude << kDroppedBits) + (kBiasDifference << kFloatFractionBits));
  } else {
    value = static_cast<float>(magnitude) * 0x1p-24f;
  }
  return (bits & kHalfSign) != 0 ? -value : value;
}

bfloat16::bfloat16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  const bool isNaN = (wide & kMagnitudeMask) > kFloatInfinity;
  bits = static_cast<uint16_t>(isNaN ? wide >> 16 | kQuietBitOfBfloat
                                     : shiftRightToNearestEven(wide, 16));
}

bfloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

void convertElements(void* to, Type toType, const void* from, Type fromType, size_t count) {
  if (count == 0) return;
  if (toType == fromType) {
    std::memmove(to, from, count * sizeOf(toType));
    return;
  }
  if (toType == Type::float32 && fromType == Type::bfloat16) {
    // Loading a language model does little else, and the compiler leaves the loops below scalar.
    using Narrow = uint16_t __attribute__((vector_size(8)));
    using Wide = uint32_t __attribute__((vector_size(16)));
    for (; count >= 4; count -= 4) {
      Narrow narrow;
      std::memcpy(&narrow, from, sizeof narrow);
      const Wide wide = __builtin_convertvector(narrow, Wide) << 16;
      std::memcpy(to, &wide, sizeof wide);
      from = static_cast<const char*>(from) + sizeof narrow;
      to = static_cast<char*>(to) + sizeof wide;
    }
  }
  visitPlainType(toType, [&]<class To>(To) {
    visitPlainType(fromType, [&]<class From>(From value) {
      for (size_t i = 0; i < count; ++i) {
        std::memcpy(static_cast<void*>(&value), static_cast<const char*>(from) + i * sizeof(From),
                    sizeof(From));
        const To converted = convert<To>(value);
        std::memcpy(static_cast<char*>(to) + i * sizeof(To), &converted, sizeof(To));
      }
    });
  });
}

}  // namespace weft
