#include "store/torch_file.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "store/pickle.h"
#include "store/unpacking.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

const Pickled& entryOf(const Pickled* list, size_t i) {
  if (!list || i >= list->entries.size()) throwError("it is not a dictionary of tensors");
  return *list->entries[i];
}

/// A view of a storage.
struct TorchTensor {
  TorchTensor(std::string itsName, const Pickled* call) : name(std::move(itsName)) {
    const auto calls = [&](std::string_view function) {
      return call->callee && call->callee->text == function;
    };
    if (calls("torch._utils._rebuild_parameter")) call = &entryOf(call->arguments, 0);
    if (!calls("torch._utils._rebuild_tensor_v2"))
      throwError("its '{}' is not a plain tensor", name);
    static const std::map<std::string, Type> types{{"torch.FloatStorage", Type::float32},
                                                   {"torch.HalfStorage", Type::float16},
                                                   {"torch.BFloat16Storage", Type::bfloat16},
                                                   {"torch.DoubleStorage", Type::float64},
                                                   {"torch.LongStorage", Type::int64}};
    const Pickled* reference = entryOf(call->arguments, 0).arguments;
    const std::string& kind = entryOf(reference, 1).text;
    if (!types.contains(kind))
      throwError("its '{}' is stored as {}, which weft does not read", name, kind);
    type = types.at(kind);
    storage = entryOf(reference, 2).text;
    offset = entryOf(call->arguments, 1).number;
    for (const Pickled* extent : entryOf(call->arguments, 2).entries) {
      const int64_t stride = entryOf(&entryOf(call->arguments, 3), extents.size()).number;
      if (std::min(extent->number, stride) < 0 || std::max(extent->number, stride) > INT_MAX ||
          extents.size() == Shape::kMaxRank)
        throwError("its '{}' has a shape that weft cannot hold", name);
      extents.push_back(static_cast<int>(extent->number));
      strides.push_back(stride);
    }
  }

  Shape shape() const { return extents.empty() ? Shape() : Shape(extents); }

  io::Item from(std::vector<char> bytes) const {
    io::Item item{name, shape(), type};
    const size_t size = sizeOf(type);
    const size_t count = bytes.size() / size;
    const auto outside = [&] { throwError("its '{}' does not fit its storage", name); };
    if (offset < 0 || item.shape.elements<size_t>() > count) outside();
    bool isWhole = offset == 0 && bytes.size() == item.size();
    for (size_t axis = 0; axis < strides.size(); ++axis)
      isWhole = isWhole && strides[axis] == item.shape.stride(static_cast<int>(axis));
    if (isWhole) {
      item.bytes = std::move(bytes);
      return item;
    }
    item.bytes.resize(item.size());
    // Whole rows at a time, unless it is transposed.
    const size_t run = !strides.empty() && strides.back() == 1 ? extents.back() : 1;
    for (size_t done = 0; done < item.bytes.size(); done += run * size) {
      size_t at = offset;
      for (size_t axis = extents.size(), rest = done / size; axis-- > 0 && at < count;
           rest /= extents[axis])
        at += rest % extents[axis] * strides[axis];
      if (at >= count || run > count - at) outside();
      std::copy_n(&bytes[at * size], run * size, &item.bytes[done]);
    }
    return item;
  }

  std::string name, storage;
  Type type;
  int64_t offset;
  std::vector<int> extents;
  std::vector<int64_t> strides;
};

std::vector<TorchTensor> tensorsOf(const Pickled& dictionary) {
  constexpr size_t kMaxTensors = 1 << 16;
  if (dictionary.entries.size() > 2 * kMaxTensors)
    throwError("it has more than {} tensors", kMaxTensors);
  std::vector<TorchTensor> tensors;
  for (size_t i = 0; i < std::max<size_t>(dictionary.entries.size(), 1); i += 2)
    tensors.emplace_back(entryOf(&dictionary, i).text.substr(0, 1000),
                         &entryOf(&dictionary, i + 1));
  return tensors;
}

template <class Action>
auto namingTorchFile(const std::string& file, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throwError("cannot load {}: {}", file, error.what());
  }
}

using StorageReader = std::function<std::vector<char>(const std::string& key)>;

std::vector<io::LazyItem> itemsOf(const std::vector<TorchTensor>& tensors, const std::string& file,
                                  StorageReader reader) {
  const auto storageOf = New<const StorageReader>(std::move(reader));
  const auto mutex = New<std::mutex>();
  // Tied weights share a storage, but no real model has each one ten times.
  size_t budget = 10 * std::filesystem::file_size(file);
  std::vector<io::LazyItem> items;
  for (const TorchTensor& tensor : tensors) {
    const size_t bytes = requiredBytes(tensor.shape(), tensor.type);
    if (bytes > budget) throwError("its tensors are far larger than the file");
    budget -= bytes;
    items.push_back({tensor.name, tensor.shape(), tensor.type, [=] {
                       const std::lock_guard lock(*mutex);
                       return namingTorchFile(
                           file, [&] { return tensor.from((*storageOf)(tensor.storage)); });
                     }});
  }
  return items;
}

std::vector<io::LazyItem> openZipped(const std::string& file) {
  const auto archive = New<const ZipArchive>(file);
  const std::vector<std::string> names = archive->names();
  const auto index = std::ranges::find_if(
      names, [](const std::string& name) { return name.ends_with("/data.pkl"); });
  if (index == names.end()) throwError("it has no data.pkl");
  const std::vector<char> pickle = archive->read(*index);
  std::string_view rest(pickle.data(), pickle.size());
  const std::string folder = index->substr(0, index->rfind('.')) + '/';
  return itemsOf(tensorsOf(Unpickler().read(rest)), file,
                 [=](const std::string& key) { return archive->read(folder + key); });
}

// Three pickles about the writer, the dictionary, the storages' keys, and then each with its
// length.
std::vector<io::LazyItem> openUnzipped(const std::string& file) {
  constexpr size_t kMostPickled = size_t{16} << 20;
  const std::string head = readBytes(file, kMostPickled);
  std::string_view rest = head;
  Unpickler unpickler;
  for (int i = 0; i < 3; ++i) unpickler.read(rest);
  const std::vector<TorchTensor> tensors = tensorsOf(unpickler.read(rest));
  std::map<std::string, size_t> elementSizes;
  for (const TorchTensor& tensor : tensors) elementSizes[tensor.storage] = sizeOf(tensor.type);
  const Pickled& keys = unpickler.read(rest);

  const auto stream = New<std::ifstream>(file, std::ios::binary);
  const auto bytesAt = [stream](size_t offset, size_t count) {
    std::vector<char> bytes(count);
    if (!stream->seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
      throwError("it is truncated or damaged");
    return bytes;
  };
  std::map<std::string, std::pair<size_t, size_t>> places;
  size_t offset = head.size() - rest.size();
  for (const Pickled* key : keys.entries) {
    const size_t size = elementSizes[key->text];
    uint64_t count = 0;
    std::memcpy(&count, bytesAt(offset, sizeof count).data(), sizeof count);
    offset += sizeof count;
    if (size == 0 || count > (std::filesystem::file_size(file) - offset) / size)
      throwError("it is truncated or damaged");
    places[key->text] = {offset, count * size};
    offset += count * size;
  }
  return itemsOf(tensors, file, [=](const std::string& key) {
    return places.contains(key) ? std::apply(bytesAt, places.at(key)) : std::vector<char>();
  });
}

}  // namespace

std::vector<io::LazyItem> openTorchFile(const std::string& file) {
  const bool isZipped = readBytes(file, 2) == "PK";
  return namingTorchFile(file, [&] { return isZipped ? openZipped(file) : openUnzipped(file); });
}

}  // namespace weft::nmt
