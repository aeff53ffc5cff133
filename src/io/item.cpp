#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "core/convert.h"
#include "io/formats.h"

namespace weft::io {
namespace {

/// Calls `body(place in the matrix, place in its transpose)`, in an order that suits the caches.
template <class Body>
void forEachTransposed(const Shape& shape, const Body& body) {
  constexpr size_t kStrip = 64;
  const size_t rows = shape[0];
  const size_t columns = shape[1];
  for (size_t top = 0; top < rows; top += kStrip) {
    for (size_t j = 0; j < columns; ++j) {
      for (size_t i = top; i < std::min(top + kStrip, rows); ++i)
        body(i * columns + j, j * rows + i);
    }
  }
}

// Marian's multiplier for 16 bits is 1024, and clips what is above 32. That takes a smaller one
// here.
template <class Integer>
void quantize(const Item& item, char* out) {
  const std::span values(reinterpret_cast<const float*>(item.data()),
                         item.shape.elements<size_t>());
  float largest = 0;
  for (const float value : values) {
    if (!std::isfinite(value))
      throwError("convert: item '{}' holds {}, which no integer stands for", item.name, value);
    largest = std::max(largest, std::abs(value));
  }
  constexpr float kMost = std::numeric_limits<Integer>::max();
  const float fitting = largest > 1e-30f ? kMost / largest : 1024;
  const float multiplier = sizeof(Integer) == 1 ? fitting : std::min(fitting, 1024.f);
  forEachTransposed(item.shape, [&](size_t plain, size_t turned) {
    reinterpret_cast<Integer*>(out)[turned] =
        static_cast<Integer>(std::rint(values[plain] * multiplier));
  });
  std::memcpy(out + values.size() * sizeof(Integer), &multiplier, sizeof multiplier);
}

template <class Integer>
void dequantize(const Item& item, char* out) {
  float multiplier = 0;
  std::memcpy(&multiplier, item.data() + item.size() - sizeof multiplier, sizeof multiplier);
  if (!(multiplier > 0))
    throwError("item '{}' has the quantization multiplier {}", item.name, multiplier);
  forEachTransposed(item.shape, [&](size_t plain, size_t turned) {
    reinterpret_cast<float*>(out)[plain] =
        static_cast<float>(reinterpret_cast<const Integer*>(item.data())[turned]) / multiplier;
  });
}

}  // namespace

size_t checkedSize(const Item& item) {
  auto bytes = static_cast<int64_t>(sizeOf(item.type));
  for (const int extent : item.shape) {
    if (extent < 0) throwError("item '{}' has the negative extent {}", item.name, extent);
    if (__builtin_mul_overflow(bytes, std::max(extent, 1), &bytes)) {
      throwError("item '{}' has more elements than any memory holds", item.name);
    }
  }
  return item.size();
}

std::string_view checkedData(const Item& item) {
  const size_t needed = checkedSize(item);
  const size_t mappedBytes = item.ptr ? needed : 0;
  const size_t held = item.mapped ? mappedBytes : item.bytes.size();
  if (held < needed) {
    throwError("item '{}' ({}, {}) needs {} bytes but holds {}", item.name, item.shape, item.type,
               needed, held);
  }
  return {item.data(), needed};
}

void Item::convert(Type to) {
  if (to == type) return;
  const auto isGeneric = [&](Type t) {
    return (t == Type::intgemm8 || t == Type::intgemm16) && shape.size() == 2;
  };
  if (!(isFloat(type) || isGeneric(type)) || !(isFloat(to) || isGeneric(to))) {
    throwError(
        "convert: item '{}' cannot go from {} to {}; both must be float types, or for a matrix "
        "intgemm8 or intgemm16",
        name, type, to);
  }
  if ((isIntgemm(type) || isIntgemm(to)) && type != Type::float32 && to != Type::float32)
    convert(Type::float32);
  const std::string_view from = checkedData(*this);
  std::vector<char> converted(requiredBytes(shape, to));
  if (isIntgemm(to)) {
    (to == Type::intgemm8 ? quantize<int8_t> : quantize<int16_t>)(*this, converted.data());
  } else if (isIntgemm(type)) {
    (type == Type::intgemm8 ? dequantize<int8_t> : dequantize<int16_t>)(*this, converted.data());
  } else if (!from.empty()) {
    convertElements(converted.data(), to, from.data(), type, shape.elements<size_t>());
  }
  bytes = std::move(converted);
  type = to;
  mapped = false;
  ptr = nullptr;
  owner = nullptr;
}

void Item::append(const Item& other) {
  for (const Item* item : {static_cast<const Item*>(this), &other}) {
    if (item->mapped) throwError("append: item '{}' is mapped", item->name);
    if (item->shape.elements<int64_t>() != item->shape.back()) {
      throwError("append: item '{}' is not flat: {}", item->name, item->shape);
    }
    checkedData(*item);
  }
  if (type != other.type || !isPlain(type)) {
    throwError("append: '{}' is {} and '{}' is {}; they need one plain type", name, type,
               other.name, other.type);
  }
  if (shape.back() > INT_MAX - other.shape.back()) {
    throwError("append: '{}' and '{}' together overflow an extent", name, other.name);
  }
  // Sizes first and pointers after the resize, since `other` may be this item.
  const size_t ownBytes = size();
  const size_t addedBytes = other.size();
  bytes.resize(ownBytes + addedBytes);
  std::copy_n(other.bytes.data(), addedBytes, bytes.data() + ownBytes);
  shape.back() += other.shape.back();
}

void addMetaToItems(const std::string& text, const std::string& name, std::vector<Item>& items) {
  if (text.size() >= INT_MAX) throwError("addMetaToItems: the text for '{}' is too long", name);
  Item item;
  item.name = name;
  item.type = Type::int8;
  item.bytes.assign(text.c_str(), text.c_str() + text.size() + 1);
  item.shape = {static_cast<int>(item.bytes.size())};
  items.push_back(std::move(item));
}

}  // namespace weft::io
