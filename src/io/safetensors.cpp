// Hugging Face's .safetensors: a length, that much JSON about the arrays, and their data.
#include <algorithm>
#include <array>
#include <climits>
#include <nlohmann/json.hpp>

#include "io/files.h"
#include "io/formats.h"

namespace weft::io {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxHeaderBytes = size_t{16} << 20;
constexpr int64_t kMaxBrackets = 1 << 20;  // bounds the memory that parsing takes
constexpr const char* kMetadata = "__metadata__";
constexpr std::string_view kSpecial = "special:";

using TypeName = std::pair<std::string_view, Type>;
constexpr std::array<TypeName, 13> kTypeNames{{{"F16", Type::float16},
                                               {"BF16", Type::bfloat16},
                                               {"F32", Type::float32},
                                               {"F64", Type::float64},
                                               {"I8", Type::int8},
                                               {"I16", Type::int16},
                                               {"I32", Type::int32},
                                               {"I64", Type::int64},
                                               {"U8", Type::uint8},
                                               {"U16", Type::uint16},
                                               {"U32", Type::uint32},
                                               {"U64", Type::uint64},
                                               {"BOOL", Type::uint8}}};

uint64_t countOf(const Json& number, uint64_t limit, const Item& item) {
  if (!number.is_number_unsigned() || number.get<uint64_t>() > limit)
    throwError(
        "item '{}' has an extent or offset that is not from 0 to {}: the file is truncated or "
        "damaged",
        item.name, limit);
  return number.get<uint64_t>();
}

Item itemOf(const std::string& name, const Json& entry, std::string_view data) {
  Item item{.name = name, .mapped = true};
  const auto dtype = entry.at("dtype").get<std::string>();
  const auto* type = std::ranges::find(kTypeNames, dtype, &TypeName::first);
  if (type == kTypeNames.end())
    throwError("item '{}' has the dtype '{}', which weft lacks", name, dtype);
  item.type = type->second;

  std::vector<int> extents;
  for (const Json& extent : entry.at("shape").get_ref<const Json::array_t&>())
    extents.push_back(static_cast<int>(countOf(extent, INT_MAX, item)));
  if (extents.size() > Shape::kMaxRank)
    throwError("item '{}' has rank {}; the limit is {}", name, extents.size(), Shape::kMaxRank);
  if (!extents.empty()) item.shape = extents;

  const uint64_t begin = countOf(entry.at("data_offsets").at(0), data.size(), item);
  const uint64_t end = countOf(entry.at("data_offsets").at(1), data.size(), item);
  if (end < begin || end - begin != checkedSize(item))
    throwError("item '{}' ({}, {}) does not fit its offsets {} and {}", name, item.shape, item.type,
               begin, end);
  item.ptr = data.data() + begin;
  return item;
}

/// The format demands it. It also catches a name that is given twice, which JSON's parser hides.
void requireTiling(std::vector<Item>& items, std::string_view data) {
  std::ranges::stable_sort(items, {},
                           [](const Item& item) { return std::pair(item.ptr, item.size()); });
  const char* next = data.data();
  for (const Item& item : items) {
    if (item.ptr != next) throwError("item '{}' overlaps another, or follows a gap", item.name);
    next += item.size();
  }
  if (next != data.data() + data.size()) throwError("some of its data belongs to no item");
}

Json headerOf(std::string_view& file) {
  uint64_t length = 0;
  if (file.size() >= sizeof length) std::memcpy(&length, file.data(), sizeof length);
  if (length == 0 || length > file.size() - sizeof length)
    throwError("it is truncated, damaged or not a .safetensors file");
  const std::string_view text = file.substr(sizeof length, length);
  const auto opens = [](char c) { return c == '[' || c == '{'; };
  if (length > kMaxHeaderBytes || std::ranges::count_if(text, opens) > kMaxBrackets)
    throwError("its header has more than {} bytes or {} lists", kMaxHeaderBytes, kMaxBrackets);
  file.remove_prefix(sizeof length + length);
  return Json::parse(text);
}

}  // namespace

std::vector<Item> readSafetensors(std::string_view file) try {
  const Json header = headerOf(file);
  std::vector<Item> items;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name != kMetadata) items.push_back(itemOf(name, entry, file));
  }
  requireTiling(items, file);
  if (const auto metadata = header.find(kMetadata);
      metadata != header.end() && !metadata->is_null()) {
    for (const auto& [key, text] : metadata->get_ref<const Json::object_t&>())
      addMetaToItems(text.get<std::string>(), std::string(kSpecial) + key, items);
  }
  return items;
} catch (const Json::exception& error) {
  throwError("its header is malformed: {}", error.what());
}

void writeSafetensors(const std::string& path, const std::vector<const Item*>& items) try {
  // Wider elements first, which aligns them all.
  std::vector<const Item*> sorted = items;
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const Item* item) { return sizeOf(item->type); });
  Json header = Json::object();
  std::vector<std::string_view> pieces(2);
  size_t offset = 0;
  for (const Item* item : sorted) {
    const std::string_view data = checkedData(*item);
    if (item->name.starts_with(kSpecial) && item->type == Type::int8 && data.ends_with('\0')) {
      header[kMetadata][item->name.substr(kSpecial.size())] = data.substr(0, data.size() - 1);
      continue;
    }
    const auto* type = std::ranges::find(kTypeNames, item->type, &TypeName::second);
    if (type == kTypeNames.end())
      throwError("item '{}' is {}, which only .bin can hold", item->name, item->type);
    if (item->name == kMetadata) throwError("no item can be named '{}'", kMetadata);
    header[item->name] = {{"dtype", type->first},
                          {"shape", std::vector(item->shape.begin(), item->shape.end())},
                          {"data_offsets", {offset, offset + data.size()}}};
    offset += data.size();
    pieces.push_back(data);
  }
  std::string text = header.dump();
  text.append(-text.size() % 8, ' ');
  if (text.size() > kMaxHeaderBytes)
    throwError("its header would have more than {} bytes", kMaxHeaderBytes);
  const uint64_t length = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  pieces[1] = text;
  writePieces(path, pieces);
} catch (const Json::exception& error) {
  throwError("a name or a text is not UTF-8: {}", error.what());
}

}  // namespace weft::io
