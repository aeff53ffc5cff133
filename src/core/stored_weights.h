// Between the types under which Marian's files hold quantized weights, and their encodings.
#pragma once

#include <optional>

#include "core/weight_encoding.h"
#include "weft/type.h"

namespace weft {

struct QuantizedType {
  Type type;
  WeightEncoding encoding;
};

/// A file's reader turns the types that name an instruction set into these.
inline constexpr QuantizedType kQuantizedTypes[] = {{Type::intgemm8, kIntgemm8Weights},
                                                    {Type::intgemm16, kIntgemm16Weights}};

/// Nothing for a type that is not one of those.
constexpr std::optional<WeightEncoding> storedEncodingOf(Type type) {
  for (const QuantizedType& row : kQuantizedTypes) {
    if (row.type == type) return row.encoding;
  }
  return std::nullopt;
}

/// The type whose integers can stand in for `wanted`, so that they are not quantized a second time;
/// float32 if there is none.
constexpr Type storedTypeFor(WeightEncoding wanted) {
  for (const QuantizedType& row : kQuantizedTypes) {
    if (row.encoding.kind == wanted.kind && row.encoding.bits == wanted.bits) return row.type;
  }
  return Type::float32;
}

}  // namespace weft
