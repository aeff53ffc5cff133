// Model files: lists of named arrays in NumPy's .npz and .npy, Marian's .bin or .safetensors.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/handles.h"
#include "weft/shape.h"
#include "weft/type.h"

namespace weft::io {

/// One named array.
struct Item {
  std::string name;
  Shape shape;
  Type type = Type::float32;
  std::vector<char> bytes;
  /// If true the data is at `ptr`, in memory that someone else keeps alive.
  bool mapped = false;
  const char* ptr = nullptr;
  /// That someone, if it is weft.
  Ptr<const void> owner;

  const char* data() const { return mapped ? ptr : bytes.data(); }
  /// The bytes that shape and type need; `bytes` may be longer.
  size_t size() const { return requiredBytes(shape, type); }
  /// Converts between float types, or a matrix between those and the intgemm types.
  void convert(Type to);
  /// Joins two flat, unmapped items of one type.
  void append(const Item& other);
};

/// An item whose data is fetched when it is needed. Any thread may call `read`, any number of
/// times.
struct LazyItem {
  std::string name;
  Shape shape;
  Type type = Type::float32;
  std::function<Item()> read;
};

bool isNpz(const std::string& name);
bool isBin(const std::string& name);

/// The suffix picks the format.
std::vector<Item> loadItems(const std::string& file);
inline std::vector<Item> loadItems(const char* file) { return loadItems(std::string(file)); }
/// The file stays open, and reading an item after it has been overwritten is an Error. An item is
/// mapped where the format allows, and its pages are let go with it.
std::vector<LazyItem> openItems(const std::string& file);
/// From a .bin image in memory: copies, or items that point into it.
std::vector<Item> loadItems(const void* image);
std::vector<Item> mmapItems(const void* image);
/// The suffix picks the format. The file is replaced whole or not at all.
void saveItems(const std::string& file, const std::vector<Item>& items);

/// Appends a rank-1 int8 item that holds `text` and a NUL.
void addMetaToItems(const std::string& text, const std::string& name, std::vector<Item>& items);

/// An item of shape `{1, n}`.
template <class T>
Item fromVector(const std::vector<T>& values, const std::string& name) {
  Item item;
  item.name = name;
  item.shape = {1, static_cast<int>(values.size())};
  item.type = typeId<T>();
  const char* first = reinterpret_cast<const char*>(values.data());
  item.bytes.assign(first, first + values.size() * sizeof(T));
  return item;
}

/// A file or folder that is removed with this object, or by `removeTemporaries`.
class Temporary {
 public:
  explicit Temporary(std::string path);
  /// A new folder that only this user can enter. Its name is `prefix` and six random letters.
  static UPtr<Temporary> privateFolder(const std::string& prefix);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// For a program that a signal is about to end; not for the handler itself. Any thread that goes
/// on to make or drop a Temporary waits for good.
void removeTemporaries();

/// Where writing to `file` leads: the end of its symbolic links, which need not exist yet.
std::string linkTarget(const std::string& file);
/// Also for the superuser, if nobody has the permission to write.
bool isReadOnly(const std::string& file);
/// Throws now if `file` is read-only, is no regular file, or lies where no file can be made.
void requireReplaceable(const std::string& file);

/// Has `write` make a temporary file, whose path it is given, and renames that to `file`.
/// If `write` throws, `file` stays as it was.
void replaceFile(const std::string& file, const std::function<void(const std::string&)>& write);

/// Replaces `file` with `contents`, whole or not at all.
void writeFile(const std::string& file, std::string_view contents);

enum class MmapMode { OpportunisticMmap, DontMmap, RequiredMmap };

/// The items of a model, mapped from a .bin or .safetensors where the mode allows it.
class ModelWeights {
 public:
  explicit ModelWeights(const std::string& file, MmapMode mode = MmapMode::OpportunisticMmap);
  explicit ModelWeights(const char* file, MmapMode mode = MmapMode::OpportunisticMmap)
      : ModelWeights(std::string(file), mode) {}
  explicit ModelWeights(const void* image, MmapMode mode = MmapMode::RequiredMmap);

  const std::vector<Item>& items() const { return items_; }
  MmapMode mode() const { return mode_; }

 private:
  MmapMode mode_;
  std::vector<Item> items_;
};

}  // namespace weft::io
