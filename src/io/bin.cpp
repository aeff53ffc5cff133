// Marian's .bin: all headers, all names, all shapes, then data blocks that can be mapped.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <ios>
#include <sstream>

#include "core/convert.h"
#include "io/files.h"
#include "io/formats.h"
#include "weft/firefox_items.h"

namespace weft::io {
namespace {

constexpr uint64_t kVersion = 1;
constexpr size_t kAlignment = 256;
// Firefox's fork of Marian has ids of its own for the generic quantized layout.
constexpr uint64_t kFirefoxIntgemm8 = 0x4101;
constexpr uint64_t kFirefoxIntgemm16 = 0x4102;

struct ItemHeader {
  uint64_t nameBytes, typeId, rank, dataBytes;
};

class Cursor {
 public:
  Cursor(const char* image, size_t size) : next_(image), left_(size) {}

  const char* take(size_t bytes, std::string_view what) {
    if (bytes > left_) {
      throwError("it is truncated or damaged: {} needs {} bytes, and {} are left", what, bytes,
                 left_);
    }
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  template <class T>
  T read(std::string_view what) {
    T value;
    std::memcpy(&value, take(sizeof(T), what), sizeof(T));
    return value;
  }

  size_t left() const { return left_; }

 private:
  const char* next_;
  size_t left_;
};

/// The register's bytes, for an intgemm type that is laid out for one instruction set; else 0.
size_t registerBytesOf(uint64_t id) {
  switch (static_cast<Type>(id)) {
    case Type::intgemm8ssse3:
    case Type::intgemm16sse2:
      return 16;
    case Type::intgemm8avx2:
    case Type::intgemm16avx2:
      return 32;
    case Type::intgemm8avx512:
    case Type::intgemm8avx512vnni:
    case Type::intgemm16avx512:
      return 64;
    default:
      return 0;
  }
}

Type checkedType(uint64_t id, const std::string& name) {
  if (registerBytesOf(id) > 0)
    return sizeOf(static_cast<Type>(id)) == 1 ? Type::intgemm8 : Type::intgemm16;
  if (id == kFirefoxIntgemm8) return Type::intgemm8;
  if (id == kFirefoxIntgemm16) return Type::intgemm16;
  const auto type = static_cast<Type>(id);
  for (const Type known : {Type::int8, Type::int16, Type::int32, Type::int64, Type::uint8,
                           Type::uint16, Type::uint32, Type::uint64, Type::float16, Type::float32,
                           Type::float64, Type::intgemm8, Type::intgemm16}) {
    if (type == known) return type;
  }
  for (const Type foreign : {Type::packed16, Type::packed8avx2, Type::packed8avx512}) {
    if (type == foreign) {
      throwError(
          "item '{}' is {}, another library's processor-specific layout, which weft does not "
          "support; use the float32, intgemm8 or intgemm16 form of the model",
          name, type);
    }
  }
  std::ostringstream hex;
  hex << std::hex << id;
  throwError("item '{}' has the unknown type 0x{}", name, hex.str());
}

std::vector<ItemHeader> readHeaders(Cursor& cursor) {
  const auto version = cursor.read<uint64_t>("the version");
  if (version != kVersion) {
    throwError("its version is {}, not {}: it is damaged, encrypted or not a .bin model", version,
               kVersion);
  }
  const auto count = cursor.read<uint64_t>("the item count");
  if (count > cursor.left() / sizeof(ItemHeader)) {
    throwError("it is truncated or damaged: there is no room for {} items", count);
  }
  std::vector<ItemHeader> headers;
  while (headers.size() < count) {
    const auto header = cursor.read<ItemHeader>("an item's header");
    if (header.nameBytes == 0 || header.nameBytes > kMaxNameBytes + 1) {
      throwError("item {} has a name of {} bytes", headers.size(), header.nameBytes);
    }
    if (header.rank > Shape::kMaxRank) {
      throwError("item {} has rank {}; the limit is {}", headers.size(), header.rank,
                 Shape::kMaxRank);
    }
    headers.push_back(header);
  }
  return headers;
}

std::string readName(Cursor& cursor, size_t bytes, size_t position) {
  const std::string_view name(cursor.take(bytes, "an item's name"), bytes);
  if (name.find('\0') != bytes - 1) throwError("item {} has a damaged name", position);
  return std::string(name.substr(0, bytes - 1));
}

Shape readShape(Cursor& cursor, size_t rank) {
  std::vector<int> extents(rank);
  for (int& extent : extents) extent = cursor.read<int32_t>("an item's shape");
  return extents.empty() ? Shape() : Shape(extents);
}

/// Firefox quantizes embeddings without transposing them, a layout that no Type stands for.
bool isFirefoxTable(const Item& item) { return item.name.find("Wemb") != std::string::npos; }

void dequantizeTable(Item& item, const char* data) {
  const auto count = item.shape.elements<size_t>();
  float multiplier = 0;
  std::memcpy(&multiplier, data + count * sizeOf(item.type), sizeof multiplier);
  // An activation's scale is not a weight, and is 0 in a model that was not calibrated.
  if ((multiplier == 0 || std::isnan(multiplier)) && !item.name.ends_with("_QuantMultA")) {
    throwError("item '{}' has the quantization multiplier {}", item.name, multiplier);
  }
  std::vector<float> values(count);
  convertElements(values.data(), Type::float32, data,
                  item.type == Type::intgemm8 ? Type::int8 : Type::int16, count);
  for (float& value : values) value /= multiplier;
  const auto* first = reinterpret_cast<const char*>(values.data());
  item.bytes.assign(first, first + count * sizeof(float));
  item.type = Type::float32;
}

/// Those layouts interleave eight columns, a register of each at a time.
void copyToGenericLayout(Item& item, const char* data, size_t registerBytes) {
  const size_t columnBytes = item.shape[0] * sizeOf(item.type);
  if (item.shape.size() != 2 || columnBytes % registerBytes != 0 || item.shape[1] % 8 != 0)
    throwError("item '{}' ({}) cannot have its processor-specific layout", item.name, item.shape);
  item.bytes.assign(data, data + item.size());
  for (size_t at = 0; at < columnBytes * item.shape[1]; at += registerBytes) {
    const size_t column = at / columnBytes;
    std::memcpy(
        &item.bytes[at],
        data + (column / 8 * columnBytes + at % columnBytes) * 8 + column % 8 * registerBytes,
        registerBytes);
  }
}

void readData(Cursor& cursor, const ItemHeader& header, bool map, Item& item) {
  const size_t needed = checkedSize(item);
  if (header.dataBytes < needed) {
    throwError("item '{}' ({}, {}) needs {} bytes, but its block holds {}", item.name, item.shape,
               item.type, needed, header.dataBytes);
  }
  const char* data = cursor.take(header.dataBytes, "item '" + item.name + "'");
  const bool firefox = header.typeId == kFirefoxIntgemm8 || header.typeId == kFirefoxIntgemm16;
  if (firefox && isFirefoxTable(item)) {
    dequantizeTable(item, data);
  } else if (const size_t registerBytes = registerBytesOf(header.typeId)) {
    copyToGenericLayout(item, data, registerBytes);
  } else if (map && reinterpret_cast<uintptr_t>(data) % sizeOf(item.type) == 0) {
    item.mapped = true;
    item.ptr = data;
  } else {
    item.bytes.assign(data, data + needed);
  }
}

template <class T>
void appendBytes(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

size_t paddingAfter(size_t bytes) { return (kAlignment - bytes % kAlignment) % kAlignment; }

void writeBinInDialect(const std::string& path, const std::vector<const Item*>& items,
                       bool isFirefoxs) {
  const auto paddingOf = [&](const Item* item) {
    return isFirefoxs && item == items.back() ? 0 : paddingAfter(item->size());
  };
  std::string head;
  appendBytes(head, kVersion);
  appendBytes(head, uint64_t{items.size()});
  for (const Item* item : items) {
    const auto typeId = isFirefoxs && item->type == Type::intgemm8
                            ? kFirefoxIntgemm8
                            : static_cast<uint64_t>(item->type);
    checkedType(typeId, item->name);
    appendBytes(head, ItemHeader{item->name.size() + 1, typeId, item->shape.size(),
                                 item->size() + paddingOf(item)});
  }
  for (const Item* item : items) head.append(item->name.c_str(), item->name.size() + 1);
  for (const Item* item : items) {
    for (const int32_t extent : item->shape) appendBytes(head, extent);
  }
  const uint64_t padding = kAlignment - (head.size() + sizeof(uint64_t)) % kAlignment;
  appendBytes(head, padding);
  head.append(padding, '\0');

  static constexpr std::array<char, kAlignment> kZeros{};
  std::vector<std::string_view> pieces{head};
  for (const Item* item : items) {
    pieces.emplace_back(item->data(), item->size());
    pieces.emplace_back(kZeros.data(), paddingOf(item));
  }
  writePieces(path, pieces);
}

}  // namespace

std::vector<Item> readBin(const char* image, size_t size, bool map) {
  Cursor cursor(image, size);
  const std::vector<ItemHeader> headers = readHeaders(cursor);
  std::vector<Item> items(headers.size());
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].name = readName(cursor, headers[i].nameBytes, i);
    items[i].type = checkedType(headers[i].typeId, items[i].name);
  }
  for (size_t i = 0; i < items.size(); ++i) items[i].shape = readShape(cursor, headers[i].rank);
  const auto padding = cursor.read<uint64_t>("the padding's length");
  if (padding > kAlignment) throwError("it is damaged: its padding claims {} bytes", padding);
  cursor.take(padding, "the padding");
  for (size_t i = 0; i < items.size(); ++i) readData(cursor, headers[i], map, items[i]);
  // With no checksum in the format, this is what shows that a length was wrong.
  if (size != kUnknownSize && cursor.left() != 0) {
    throwError("it is damaged: {} bytes follow the last item", cursor.left());
  }
  return items;
}

void writeBin(const std::string& path, const std::vector<const Item*>& items) {
  writeBinInDialect(path, items, false);
}

void saveFirefoxItems(const std::string& file, std::vector<Item> items) {
  std::vector<const Item*> written;
  for (Item& item : items) {
    if (isFirefoxTable(item) && isFloat(item.type)) {
      // Quantizing transposes a matrix, which leaves a single column as it is.
      const Shape shape = std::exchange(item.shape, {item.shape.elements(), 1});
      item.convert(Type::intgemm8);
      item.shape = shape;
    }
    checkedData(item);
    written.push_back(&item);
  }
  replaceFile(file, [&](const std::string& draft) { writeBinInDialect(draft, written, true); });
}

}  // namespace weft::io
