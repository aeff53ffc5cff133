#include "weft/type.h"

#include <ostream>
#include <utility>

#include "core/convert.h"
#include "core/shapes.h"

namespace weft {
namespace {

constexpr std::pair<Type, const char*> kTypeNames[] = {
    {Type::int8, "int8"},
    {Type::int16, "int16"},
    {Type::int32, "int32"},
    {Type::int64, "int64"},
    {Type::uint8, "uint8"},
    {Type::uint16, "uint16"},
    {Type::uint32, "uint32"},
    {Type::uint64, "uint64"},
    {Type::float16, "float16"},
    {Type::float32, "float32"},
    {Type::float64, "float64"},
    {Type::bfloat16, "bfloat16"},
    {Type::packed16, "packed16"},
    {Type::packed8avx2, "packed8avx2"},
    {Type::packed8avx512, "packed8avx512"},
    {Type::intgemm8, "intgemm8"},
    {Type::intgemm16, "intgemm16"},
    {Type::intgemm8ssse3, "intgemm8ssse3"},
    {Type::intgemm8avx2, "intgemm8avx2"},
    {Type::intgemm8avx512, "intgemm8avx512"},
    {Type::intgemm8avx512vnni, "intgemm8avx512vnni"},
    {Type::intgemm16sse2, "intgemm16sse2"},
    {Type::intgemm16avx2, "intgemm16avx2"},
    {Type::intgemm16avx512, "intgemm16avx512"},
};

}  // namespace

std::string typeName(Type type) {
  for (const auto& [known, name] : kTypeNames) {
    if (known == type) return name;
  }
  return "unknown type " + std::to_string(static_cast<size_t>(type));
}

std::ostream& operator<<(std::ostream& out, Type type) { return out << typeName(type); }

Type typeFromString(const std::string& name) {
  for (const auto& [type, known] : kTypeNames) {
    if (known == name) return type;
  }
  throwError("typeFromString: there is no type '{}'", name);
}

size_t requiredBytes(const Shape& shape, Type type) {
  const auto count = shape.elements<int64_t>();
  if (count < 0 || count > INT64_MAX / 16) {
    throw ShapeSizeException("no array can have the shape " + bracketed(shape));
  }
  return static_cast<size_t>(count) * sizeOf(type) + (isIntgemm(type) ? sizeof(float) : 0);
}

detail::TypeLimits detail::limitsOf(Type type) {
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  if (type == Type::float16) return {65504, 0x1p-14, -65504, kInfinity};
  if (type == Type::bfloat16) return {0x1.fep127, 0x1p-126, -0x1.fep127, kInfinity};
  return visitPlainType(type, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const auto wide = [](T value) { return static_cast<long double>(value); };
    return TypeLimits{wide(Limits::max()), wide(Limits::min()), wide(Limits::lowest()),
                      wide(Limits::infinity())};
  });
}

}  // namespace weft
