// The public entry points: they pick the container, make the checks that all containers share,
// and put the file's name into errors.
#include <deque>
#include <filesystem>
#include <new>
#include <unordered_set>

#include "io/files.h"
#include "io/formats.h"

namespace weft::io {
namespace {

template <class Action>
auto namingFile(std::string_view verb, const std::string& file, const Action& action) {
  try {
    return action();
  } catch (const Error& cause) {
    throwError("cannot {} {}: {}", verb, file, cause.what());
  } catch (const std::bad_alloc&) {
    throw AllocationException(formatMessage("cannot {} {}: out of memory", verb, file));
  }
}

struct Format {
  std::string_view suffix;
  /// The items may point into the contents.
  std::vector<Item> (*read)(std::string_view contents, const std::string& file);
  void (*write)(const std::string& path, const std::vector<const Item*>& items);
  bool hasBfloat16 = false;
};

constexpr Format kFormats[] = {
    {".npz", [](std::string_view contents, const std::string&) { return readNpz(contents); },
     writeNpz},
    {".bin",
     [](std::string_view contents, const std::string&) {
       return readBin(contents.data(), contents.size(), true);
     },
     writeBin},
    {".npy",
     [](std::string_view contents, const std::string& file) {
       return std::vector{readNpy(contents, std::filesystem::path(file).stem())};
     },
     writeNpy},
    {".safetensors",
     [](std::string_view contents, const std::string&) { return readSafetensors(contents); },
     writeSafetensors, true}};

const Format& formatOf(const std::string& file) {
  for (const Format& format : kFormats) {
    if (file.ends_with(format.suffix)) return format;
  }
  throwError("the name must end in .npy, .safetensors, .npz or .bin");
}

void requireDistinctNames(const std::vector<Item>& items) {
  std::unordered_set<std::string_view> seen;
  for (const Item& item : items) {
    if (!seen.insert(item.name).second) throwError("two items are named '{}'", item.name);
  }
}

/// With `mapping`, the items point into the file where they can, and `*mapping` keeps it mapped.
std::vector<Item> readFile(const std::string& file, Ptr<const void>* mapping) {
  return namingFile("load", file, [&] {
    const Format& format = formatOf(file);
    const auto mapped = New<MappedFile>(file);
    std::vector<Item> items = format.read(mapped->contents(), file);
    for (Item& item : items) {
      if (!item.mapped ||
          (mapping && reinterpret_cast<uintptr_t>(item.ptr) % sizeOf(item.type) == 0))
        continue;
      item.bytes.assign(item.ptr, item.ptr + item.size());
      item.mapped = false;
      item.ptr = nullptr;
    }
    requireDistinctNames(items);
    if (mapping) *mapping = mapped;
    return items;
  });
}

std::vector<Item> readImage(const void* image, bool map) {
  return namingFile("load", "the .bin image", [&] {
    if (!image) throwError("its address is null");
    std::vector<Item> items = readBin(static_cast<const char*>(image), kUnknownSize, map);
    requireDistinctNames(items);
    return items;
  });
}

/// The checked items as they are to be stored; `widened` owns those that had to be converted.
std::vector<const Item*> storableItems(const Format& format, const std::vector<Item>& items,
                                       std::deque<Item>& widened) {
  requireDistinctNames(items);
  std::vector<const Item*> storable;
  for (const Item& item : items) {
    if (item.name.size() > kMaxNameBytes || item.name.find('\0') != std::string::npos) {
      throwError("the name of item {} holds a NUL or is longer than {} bytes", storable.size(),
                 kMaxNameBytes);
    }
    checkedData(item);
    const bool widens = item.type == Type::bfloat16 && !format.hasBfloat16;
    if (widens) widened.emplace_back(item).convert(Type::float32);
    storable.push_back(widens ? &widened.back() : &item);
  }
  return storable;
}

}  // namespace

bool isNpz(const std::string& name) { return name.ends_with(".npz"); }
bool isBin(const std::string& name) { return name.ends_with(".bin"); }

std::vector<Item> loadItems(const std::string& file) { return readFile(file, nullptr); }
std::vector<Item> loadItems(const void* image) { return readImage(image, false); }
std::vector<Item> mmapItems(const void* image) { return readImage(image, true); }

void saveItems(const std::string& file, const std::vector<Item>& items) {
  replaceFile(file, [&](const std::string& temporary) {
    namingFile("write", file, [&] {
      const Format& format = formatOf(file);
      std::deque<Item> widened;
      format.write(temporary, storableItems(format, items, widened));
    });
  });
}

ModelWeights::ModelWeights(const std::string& file, MmapMode mode) : mode_(mode) {
  if (mode == MmapMode::RequiredMmap && isNpz(file)) {
    throwError("cannot map {}: only a .bin or .safetensors file can be memory-mapped", file);
  }
  items_ = readFile(file, mode != MmapMode::DontMmap && !isNpz(file) ? &mapping_ : nullptr);
}

ModelWeights::ModelWeights(const void* image, MmapMode mode)
    : mode_(mode), items_(readImage(image, mode != MmapMode::DontMmap)) {}

}  // namespace weft::io
