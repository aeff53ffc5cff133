#include <algorithm>
#include <climits>
#include <cstdint>
#include <utility>

#include "core/convert.h"
#include "io/formats.h"

namespace weft::io {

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
  if (!isFloat(type) || !isFloat(to)) {
    throwError("convert: item '{}' cannot go from {} to {}; both must be float types", name, type,
               to);
  }
  const std::string_view from = checkedData(*this);
  std::vector<char> converted(requiredBytes(shape, to));
  if (!from.empty()) {
    convertElements(converted.data(), to, from.data(), type, shape.elements<size_t>());
  }
  bytes = std::move(converted);
  type = to;
  mapped = false;
  ptr = nullptr;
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
