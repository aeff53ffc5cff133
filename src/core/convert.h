#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/error.h"
#include "weft/type.h"

namespace weft {

/// Whether the type is an ordinary number, not a packed or quantized layout.
constexpr bool isPlain(Type type) { return isInt(type) || isFloat(type); }

/// Whether it is float16 or bfloat16, which kernels widen as they load and round as they store.
constexpr bool isNarrowFloat(Type type) { return isFloat(type) && sizeOf(type) == 2; }

/// The address of element `index` of an array of that type.
inline const void* elementAt(const void* array, Type type, int64_t index) {
  return static_cast<const char*>(array) + index * static_cast<int64_t>(sizeOf(type));
}

/// Calls `visit` with a value of the C++ type that a plain `type` stands for.
template <class Visitor>
decltype(auto) visitPlainType(Type type, const Visitor& visit) {
  switch (type) {
    case Type::int8:
      return visit(int8_t{});
    case Type::int16:
      return visit(int16_t{});
    case Type::int32:
      return visit(int32_t{});
    case Type::int64:
      return visit(int64_t{});
    case Type::uint8:
      return visit(uint8_t{});
    case Type::uint16:
      return visit(uint16_t{});
    case Type::uint32:
      return visit(uint32_t{});
    case Type::uint64:
      return visit(uint64_t{});
    case Type::float16:
      return visit(float16{});
    case Type::bfloat16:
      return visit(bfloat16{});
    case Type::float32:
      return visit(float{});
    case Type::float64:
      return visit(double{});
    default:
      throwError("{} is a packed layout, not a type of single numbers", type);
  }
}

/// Calls `visit` with an unsigned integer of 1, 2, 4 or 8 bytes.
template <class Visitor>
decltype(auto) visitWord(size_t size, const Visitor& visit) {
  if (size == 1) return visit(uint8_t{});
  if (size == 2) return visit(uint16_t{});
  if (size == 4) return visit(uint32_t{});
  return visit(uint64_t{});
}

/// Copies `count` elements between plain types; neither side needs alignment. To a float: nearest,
/// ties to even. To an integer: toward zero, saturating, NaN to 0.
void convertElements(void* to, Type toType, const void* from, Type fromType, size_t count);

}  // namespace weft
