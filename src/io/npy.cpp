#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "io/files.h"
#include "io/formats.h"

namespace weft::io {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct Dtype {
  std::string_view code;
  Type type;
};

constexpr std::array<Dtype, 12> kDtypes{{
    {"f2", Type::float16},
    {"f4", Type::float32},
    {"f8", Type::float64},
    {"i1", Type::int8},
    {"i2", Type::int16},
    {"i4", Type::int32},
    {"i8", Type::int64},
    {"u1", Type::uint8},
    {"u2", Type::uint16},
    {"u4", Type::uint32},
    {"u8", Type::uint64},
    {"b1", Type::uint8},
}};

class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, Item& item) : rest_(text), item_(item) {}

  NpyOrder parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      parseValue(key);
      keys.insert(key);
      accept(",");
    }
    skipSpace();
    if (keys.size() != 3 || !rest_.empty()) malformed();
    return order_;
  }

 private:
  void parseValue(std::string_view key) {
    if (key == "descr") {
      parseType();
    } else if (key == "shape") {
      parseShape();
    } else if (key == "fortran_order") {
      order_.isFortran = accept("True");
      if (!order_.isFortran) expect("False");
    } else {
      malformed();
    }
  }

  void parseType() {
    if (accept("[")) throwError("item '{}' has a structured dtype", item_.name);
    const std::string_view descr = quoted();
    order_.isBigEndian = descr.starts_with('>');
    const bool hasOrder = order_.isBigEndian || descr.starts_with('<') || descr.starts_with('|');
    const auto* found =
        hasOrder ? std::ranges::find(kDtypes, descr.substr(1), &Dtype::code) : kDtypes.end();
    if (found == kDtypes.end()) {
      throwError("item '{}' has dtype '{}'; only integers, floats and booleans are read",
                 item_.name, descr);
    }
    item_.type = found->type;
  }

  void parseShape() {
    std::vector<int> extents;
    expect("(");
    while (!accept(")")) {
      int extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error == std::errc::result_out_of_range) {
        throwError("item '{}' has an extent that does not fit 31 bits", item_.name);
      }
      if (error != std::errc()) malformed();
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      extents.push_back(extent);
      accept("L");  // Python 2 marked long integers
      accept(",");
    }
    if (extents.size() > Shape::kMaxRank) {
      throwError("item '{}' has rank {}; the limit is {}", item_.name, extents.size(),
                 Shape::kMaxRank);
    }
    item_.shape = extents.empty() ? Shape() : Shape(extents);
  }

  std::string_view quoted() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) malformed();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void skipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed();
  }

  [[noreturn]] void malformed() const {
    throwError("item '{}' has a malformed .npy header", item_.name);
  }

  std::string_view rest_;
  Item& item_;
  NpyOrder order_;
};

}  // namespace

std::string npyPreamble(const Item& item) {
  const auto* dtype = std::ranges::find(kDtypes, item.type, &Dtype::type);
  if (dtype == kDtypes.end()) {
    throwError("item '{}' is {}, which only .bin can hold", item.name, item.type);
  }
  std::string extents;
  for (const int extent : item.shape) {
    extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  }
  if (item.shape.size() == 1) extents += ',';
  // Marian matches this text letter by letter: keep the order of the keys and the spaces.
  std::string dictionary = "{'descr': '<" + std::string(dtype->code) +
                           "', 'fortran_order': False, 'shape': (" + extents + "), }";

  constexpr size_t kAlignment = 16;
  constexpr size_t kFixedBytes = kNpyMagic.size() + 4;  // then the version and the length
  dictionary.append(kAlignment - (kFixedBytes + dictionary.size()) % kAlignment, ' ');
  dictionary.back() = '\n';
  const std::string versionAndLength{1, 0, static_cast<char>(dictionary.size() & 0xff),
                                     static_cast<char>(dictionary.size() >> 8)};
  return std::string(kNpyMagic) + versionAndLength + dictionary;
}

NpyOrder readNpyPreamble(const std::function<void(void*, size_t)>& take, Item& item) {
  std::array<char, kNpyMagic.size() + 2> start{};
  take(start.data(), start.size());
  if (std::string_view(start.data(), kNpyMagic.size()) != kNpyMagic)
    throwError("item '{}' is damaged: it is not a .npy array", item.name);
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    throwError("item '{}' has the unknown .npy version {}", item.name, version);
  uint32_t length = 0;
  take(&length, version == 1 ? 2 : 4);
  if (length > UINT16_MAX)
    throwError("item '{}' is damaged: its .npy header is too long", item.name);
  std::string dictionary(length, ' ');
  take(dictionary.data(), length);
  return DictionaryParser(dictionary, item).parse();
}

void putInOrder(Item& item, NpyOrder order) {
  if (!order.isFortran && !order.isBigEndian) return;
  const size_t width = sizeOf(item.type);
  std::vector<char> ordered(item.size());
  // The elements are taken as they are stored, where the first axis runs fastest in Fortran's
  // order.
  const size_t rank = item.shape.size();
  std::array<size_t, Shape::kMaxRank> strides{};
  std::array<int, Shape::kMaxRank> index{};
  for (size_t axis = rank, stride = width; axis-- > 0; stride *= item.shape[axis])
    strides[axis] = stride;
  size_t to = 0;
  for (size_t from = 0; from < ordered.size(); from += width) {
    const std::span element(item.data() + from, width);
    std::ranges::copy(element, &ordered[to]);
    if (order.isBigEndian) std::ranges::reverse(std::span(&ordered[to], width));
    for (size_t i = 0; i < rank; ++i) {
      const size_t axis = order.isFortran ? i : rank - 1 - i;
      to += strides[axis];
      if (++index[axis] < item.shape[axis]) break;
      to -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  item = {item.name, item.shape, item.type, std::move(ordered)};
}

Item readNpy(std::string_view file, const std::string& name) {
  Item item{.name = name, .mapped = true};
  const NpyOrder order = readNpyPreamble(
      [&](void* to, size_t bytes) {
        if (bytes > file.size()) throwError("it ends inside its header");
        file.remove_prefix(file.copy(static_cast<char*>(to), bytes));
      },
      item);
  if (checkedSize(item) != file.size())
    throwError("its array ({}, {}) needs {} bytes, but it holds {}", item.shape, item.type,
               item.size(), file.size());
  item.ptr = file.data();
  putInOrder(item, order);
  return item;
}

void writeNpy(const std::string& path, const std::vector<const Item*>& items) {
  if (items.size() != 1) throwError("an .npy file holds one array, not {}", items.size());
  writePieces(path, {npyPreamble(*items[0]), checkedData(*items[0])});
}

}  // namespace weft::io
