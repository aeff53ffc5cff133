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

using Mapping = Ptr<const MappedFile>;

void copyIn(Item& item) {
  if (!item.mapped) return;
  item.bytes.assign(item.ptr, item.ptr + item.size());
  item.mapped = false;
  item.ptr = nullptr;
  item.owner = nullptr;
}

/// Each read of these points to the same memory.
std::vector<LazyItem> lent(std::vector<Item> items, const Mapping& mapping) {
  std::vector<LazyItem> lazy;
  for (Item& each : items) {
    const auto stored = New<const Item>(std::move(each));
    lazy.push_back(
        {stored->name, stored->shape, stored->type, [stored, mapping] {
           if (!stored->mapped && stored->name.starts_with("special:")) return *stored;
           Item item{stored->name, stored->shape, stored->type, {}, true, stored->data()};
           item.owner =
               Ptr<const void>(item.ptr, [stored, mapping](const void*) { mapping->letGo(); });
           if (reinterpret_cast<uintptr_t>(item.ptr) % sizeOf(item.type) != 0) copyIn(item);
           return item;
         }});
  }
  return lazy;
}

struct Format {
  std::string_view suffix;
  std::vector<LazyItem> (*open)(const Mapping& mapping, const std::string& file);
  void (*write)(const std::string& path, const std::vector<const Item*>& items);
  bool hasBfloat16 = false;
};

constexpr Format kFormats[] = {
    {".npz",
     [](const Mapping& mapping, const std::string& file) {
       return openNpz(file, mapping->contents().size());
     },
     writeNpz},
    {".bin",
     [](const Mapping& mapping, const std::string&) {
       return lent(readBin(mapping->contents().data(), mapping->contents().size(), true), mapping);
     },
     writeBin},
    {".npy",
     [](const Mapping& mapping, const std::string& file) {
       return lent({readNpy(mapping->contents(), std::filesystem::path(file).stem())}, mapping);
     },
     writeNpy},
    {".safetensors",
     [](const Mapping& mapping, const std::string&) {
       return lent(readSafetensors(mapping->contents()), mapping);
     },
     writeSafetensors, true}};

const Format& formatOf(const std::string& file) {
  for (const Format& format : kFormats) {
    if (file.ends_with(format.suffix)) return format;
  }
  throwError("the name must end in .npy, .safetensors, .npz or .bin");
}

template <class Items>
void requireDistinctNames(const Items& items) {
  std::unordered_set<std::string_view> seen;
  for (const auto& item : items) {
    if (!seen.insert(item.name).second) throwError("two items are named '{}'", item.name);
  }
}

std::vector<Item> readFile(const std::string& file, bool maps) {
  std::vector<Item> items;
  for (const LazyItem& lazy : openItems(file)) {
    items.push_back(lazy.read());
    if (!maps) copyIn(items.back());
  }
  return items;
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

std::vector<LazyItem> openItems(const std::string& file) {
  return namingFile("load", file, [&] {
    const Format& format = formatOf(file);
    const Mapping mapping = New<const MappedFile>(file);
    std::vector<LazyItem> items = format.open(mapping, file);
    requireDistinctNames(items);
    for (LazyItem& item : items)
      item.read = [file, mapping, read = std::move(item.read)] {
        return namingFile("load", file, [&] {
          mapping->requireUnchanged();
          return read();
        });
      };
    return items;
  });
}

std::vector<Item> loadItems(const std::string& file) { return readFile(file, false); }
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
  items_ = readFile(file, mode != MmapMode::DontMmap);
}

ModelWeights::ModelWeights(const void* image, MmapMode mode)
    : mode_(mode), items_(readImage(image, mode != MmapMode::DontMmap)) {}

}  // namespace weft::io
