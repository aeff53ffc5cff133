#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string>
#include <type_traits>

#include "weft/error.h"
#include "weft/shape.h"

namespace weft {

using IndexType = uint32_t;

/// IEEE half precision. Converts from float to the nearest value, ties to even.
struct float16 {
  float16() = default;
  float16(float value);
  operator float() const;
  uint16_t bits = 0;
};

/// The upper half of a float. Converts from float to the nearest value, ties to even.
struct bfloat16 {
  bfloat16() = default;
  bfloat16(float value);
  operator float() const;
  uint16_t bits = 0;
};

/// Element types. Model files store these values: the low byte is the size, the rest the class.
enum class Type : size_t {
  int8 = 0x101,
  int16 = 0x102,
  int32 = 0x104,
  int64 = 0x108,
  uint8 = 0x201,
  uint16 = 0x202,
  uint32 = 0x204,
  uint64 = 0x208,
  float16 = 0x402,
  float32 = 0x404,
  float64 = 0x408,
  bfloat16 = 0x100402,  // never written to .npz or .bin, which have no code for it
  packed16 = 0x802,
  packed8avx2 = 0x1801,
  packed8avx512 = 0x2801,
  intgemm8 = 0x10001,
  intgemm16 = 0x10002,
  intgemm8ssse3 = 0x18001,
  intgemm8avx2 = 0x11001,
  intgemm8avx512 = 0x12001,
  intgemm8avx512vnni = 0x13001,
  intgemm16sse2 = 0x14002,
  intgemm16avx2 = 0x11002,
  intgemm16avx512 = 0x12002,
};

constexpr size_t sizeOf(Type t) { return static_cast<size_t>(t) & 0xff; }
constexpr bool isSignedInt(Type t) { return (static_cast<size_t>(t) & 0x100) != 0; }
constexpr bool isUnsignedInt(Type t) { return (static_cast<size_t>(t) & 0x200) != 0; }
constexpr bool isInt(Type t) { return isSignedInt(t) || isUnsignedInt(t); }
constexpr bool isFloat(Type t) { return (static_cast<size_t>(t) & 0x400) != 0; }
constexpr bool isPacked(Type t) { return (static_cast<size_t>(t) & 0x800) != 0; }
constexpr bool isIntgemm(Type t) { return (static_cast<size_t>(t) & 0x10000) != 0; }
constexpr bool isSameTypeClass(Type a, Type b) {
  return (isFloat(a) && isFloat(b)) || static_cast<size_t>(a) >> 8 == static_cast<size_t>(b) >> 8;
}

/// The member's name; `<<` prints it too.
std::string typeName(Type type);
std::ostream& operator<<(std::ostream& out, Type type);
Type typeFromString(const std::string& name);
/// The bytes that an array takes; intgemm types carry one float after their integers.
size_t requiredBytes(const Shape& shape, Type type);

template <class T>
constexpr Type typeId() {
  if constexpr (std::is_same_v<T, float16>) {
    return Type::float16;
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return Type::bfloat16;
  } else {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "not an element type");
    const size_t typeClass = std::is_floating_point_v<T> ? 0x400
                             : std::is_signed_v<T>       ? 0x100
                                                         : 0x200;
    return static_cast<Type>(typeClass | sizeof(T));
  }
}

template <class T>
constexpr bool matchType(Type type) {
  return typeId<T>() == type;
}

template <class T>
void matchOrAbort(Type type) {
  if (!matchType<T>(type)) throwError("asked for {}, but the type is {}", typeId<T>(), type);
}

namespace detail {
struct TypeLimits {
  long double max, min, lowest, infinity;
};
TypeLimits limitsOf(Type type);
}  // namespace detail

/// The limits of `type` as an `R`, or those of `R` where its range is the smaller.
template <class R>
struct NumericLimits {
  NumericLimits(Type type) {
    const detail::TypeLimits asked = detail::limitsOf(type);
    const detail::TypeLimits own = detail::limitsOf(typeId<R>());
    const detail::TypeLimits& narrower = own.max < asked.max ? own : asked;
    max = static_cast<R>(narrower.max);
    min = static_cast<R>(narrower.min < own.lowest ? own.min : narrower.min);
    lowest = static_cast<R>(narrower.lowest < own.lowest ? own.lowest : narrower.lowest);
    infinity = static_cast<R>(own.infinity == 0 ? 0 : narrower.infinity);
  }
  R max, min, lowest, infinity;
};

}  // namespace weft
