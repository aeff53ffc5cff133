// NumPy's .npz: a zip archive with one .npy member per item.
#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <mutex>

#include "io/files.h"
#include "io/formats.h"
#include "io/npy.h"

namespace weft::io {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

class ZipError {
 public:
  ZipError() { zip_error_init(&error_); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error_); }

  zip_error_t* get() { return &error_; }
  std::string text() { return zip_error_strerror(&error_); }

 private:
  zip_error_t error_{};
};

/// Takes over `source`, which is null if making it failed.
Archive openArchive(zip_source_t* source, int flags, ZipError& error) {
  Archive archive(source ? zip_open_from_source(source, flags, error.get()) : nullptr, zip_discard);
  if (!archive) zip_source_free(source);
  return archive;
}

class MemberReader {
 public:
  MemberReader(zip_t* archive, const zip_stat_t& member)
      : file_(zip_fopen_index(archive, member.index, 0), zip_fclose),
        left_(member.size),
        storedBytes_(member.comp_size) {
    const std::string_view name = member.name;
    if (!name.ends_with(kMemberSuffix)) throwError("member '{}' is not a .npy array", name);
    item_.name = name.substr(0, name.size() - kMemberSuffix.size());
    if (!file_) damaged(zip_strerror(archive));
    if (member.comp_method != ZIP_CM_STORE && member.comp_method != ZIP_CM_DEFLATE) {
      throwError("item '{}' is compressed by a method other than deflate", item_.name);
    }
    order_ = readNpyPreamble([&](void* to, size_t bytes) { take(to, bytes); }, item_);
    if (const size_t needed = checkedSize(item_); needed != left_) {
      throwError("item '{}' ({}, {}) needs {} bytes, but its member holds {}", item_.name,
                 item_.shape, item_.type, needed, left_);
    }
  }

  /// All but its data.
  const Item& header() const { return item_; }

  Item read() && {
    const size_t needed = left_;
    // A claimed size is believed only as far as the data has borne it out.
    for (size_t done = 0; done < needed; done = item_.bytes.size()) {
      const size_t next = std::min(needed, std::max({2 * done, storedBytes_, size_t{1}}));
      item_.bytes.reserve(next);
      item_.bytes.resize(next);
      take(item_.bytes.data() + done, next - done);
    }
    // libzip compares the checksum only on a read past the last byte.
    char surplus = 0;
    const zip_int64_t count = zip_fread(file_.get(), &surplus, 1);
    if (count != 0) damaged(count < 0 ? zip_file_strerror(file_.get()) : "it is too long");
    putInOrder(item_, order_);
    return std::move(item_);
  }

 private:
  void take(void* to, size_t bytes) {
    if (bytes > left_) damaged("it ends early");
    const zip_int64_t count = zip_fread(file_.get(), to, bytes);
    if (count < 0) damaged(zip_file_strerror(file_.get()));
    if (static_cast<size_t>(count) != bytes) damaged("it ends early");
    left_ -= bytes;
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    throwError("item '{}' is damaged: {}", item_.name, cause);
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  size_t left_, storedBytes_;
  Item item_;
  NpyOrder order_;
};

void addMember(zip_t* archive, const Item& item, std::string& preamble) {
  // libzip only reads these, though its struct is not const.
  auto* data = const_cast<char*>(item.data());
  const std::array<zip_buffer_fragment_t, 2> fragments{{
      {reinterpret_cast<zip_uint8_t*>(preamble.data()), preamble.size()},
      {reinterpret_cast<zip_uint8_t*>(data), item.size()},
  }};
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  const std::string name = item.name + std::string(kMemberSuffix);
  const zip_int64_t added = source ? zip_file_add(archive, name.c_str(), source, 0) : -1;
  if (added < 0) zip_source_free(source);

  // A fixed date, so that equal items give equal files.
  constexpr zip_uint16_t kFirstOfJanuary1980 = (1 << 5) | 1;
  const auto index = static_cast<zip_uint64_t>(added);
  if (added < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, kFirstOfJanuary1980, 0) != 0) {
    throwError("item '{}': {}", item.name, zip_strerror(archive));
  }
}

}  // namespace

std::vector<LazyItem> openNpz(const std::string& path, size_t fileBytes) {
  ZipError error;
  zip_source_t* source = zip_source_file_create(path.c_str(), 0, -1, error.get());
  // No checksum covers the names, but CHECKCONS compares the two copies of each.
  const Ptr<zip_t> zip = openArchive(source, ZIP_RDONLY | ZIP_CHECKCONS, error);
  if (!zip) throwError("it is truncated, damaged or not an .npz file ({})", error.text());

  const auto mutex = New<std::mutex>();
  std::vector<LazyItem> items;
  size_t unclaimed = fileBytes;
  constexpr size_t kMostGrowth = 100;
  size_t budget = kMostGrowth * fileBytes + (size_t{64} << 20);
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(zip.get(), 0));
  for (zip_uint64_t i = 0; i < count; ++i) {
    zip_stat_t member;
    if (zip_stat_index(zip.get(), i, ZIP_FL_ENC_RAW, &member) != 0) {
      throwError("member {} is damaged: {}", i, zip_strerror(zip.get()));
    }
    // Summed over the members, so that overlapping ones cannot multiply the file's size.
    if (member.comp_size > unclaimed) {
      throwError("member '{}' claims more bytes than the file has", member.name);
    }
    unclaimed -= member.comp_size;
    const Item header = MemberReader(zip.get(), member).header();
    if (member.size > budget) throwError("it unpacks to more than {} times its size", kMostGrowth);
    budget -= member.size;
    items.push_back({header.name, header.shape, header.type, [zip, mutex, member] {
                       const std::lock_guard lock(*mutex);
                       return MemberReader(zip.get(), member).read();
                     }});
  }
  return items;
}

void writeNpz(const std::string& path, const std::vector<const Item*>& items) {
  if (items.empty()) {
    // libzip deletes an archive without members, so write its lone end record here.
    writePieces(path, {"PK\5\6", std::string(18, '\0')});
    return;
  }
  std::vector<std::string> preambles;
  preambles.reserve(items.size());
  for (const Item* item : items) preambles.push_back(npyPreamble(*item));

  ZipError error;
  zip_source_t* source = zip_source_file_create(path.c_str(), 0, -1, error.get());
  Archive zip = openArchive(source, ZIP_CREATE | ZIP_TRUNCATE, error);
  if (!zip) throw Error(error.text());
  for (size_t i = 0; i < items.size(); ++i) addMember(zip.get(), *items[i], preambles[i]);

  zip_t* closing = zip.release();  // zip_close frees the archive only if it succeeds
  if (zip_close(closing) != 0) {
    zip.reset(closing);
    throw Error(zip_strerror(closing));
  }
}

}  // namespace weft::io
