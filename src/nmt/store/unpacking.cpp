#include "store/unpacking.h"

#include <archive.h>
#include <archive_entry.h>
#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "text/byte_source.h"
#include "text/files.h"
#include "text/output.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = size_t{1} << 20;

/// Writes what `produce` hands over. Weights hardly compress, and text by a factor below 10.
void unpackTo(const fs::path& path, const std::string& origin, size_t& written,
              const Producer& produce) {
  constexpr size_t kMostGrowth = 100;
  const size_t limit = kMostGrowth * fs::file_size(origin) + (size_t{64} << 20);
  std::ofstream out(path, std::ios::binary);
  produce([&](std::string_view bytes) {
    written += bytes.size();
    if (written > limit)
      throwError("{} unpacks to more than {} times its size", origin, kMostGrowth);
    if (!(out << bytes).flush())
      throwSystemError("cannot unpack " + origin + " into", path.parent_path());
  });
}

bool isTar(const std::string& name) {
  return name.ends_with(".tgz") || unpackedName(name).ends_with(".tar");
}

using MemberVisitor = std::function<void(const std::string& name, const Producer& contents)>;

void forEachInZip(const std::string& file, const MemberVisitor& visit) {
  const ZipArchive archive(file);
  for (const std::string& member : archive.names())
    visit(member, [&](const Writer& write) { archive.read(member, write); });
}

// libarchive would not check gzip's checksum, so it gets the bytes once they are decompressed.
void forEachInTar(const std::string& file, const MemberVisitor& visit) {
  struct Input {
    ByteSource source;
    std::string bytes;
    std::exception_ptr error;
  } input{ByteSource(file)};
  const auto readMore = [](archive*, void* data, const void** bytes) -> la_ssize_t {
    Input& own = *static_cast<Input*>(data);
    try {
      for (own.bytes.clear(); own.bytes.empty() && own.source.appendTo(own.bytes);) {
      }
    } catch (...) {
      own.error = std::current_exception();
      return ARCHIVE_FATAL;
    }
    *bytes = own.bytes.data();
    return std::ssize(own.bytes);
  };
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  const auto checked = [&](la_ssize_t result) {
    if (input.error) std::rethrow_exception(input.error);
    if (result < 0 && result != ARCHIVE_WARN)
      throwError("{} is truncated, damaged or not a tar archive", file);
    return result;
  };
  archive_read_support_format_tar(tar.get());
  checked(archive_read_open(tar.get(), &input, nullptr, readMore, nullptr));
  std::string chunk(kChunkBytes, '\0');
  const Producer contents = [&](const Writer& write) {
    for (la_ssize_t count = 0;
         (count = checked(archive_read_data(tar.get(), chunk.data(), chunk.size()))) > 0;)
      write({chunk.data(), static_cast<size_t>(count)});
  };
  for (archive_entry* entry = nullptr;
       checked(archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    if (name && archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry))
      visit(name, contents);
  }
  // The checksum comes last.
  constexpr size_t kMostPadding = 1024;
  for (size_t i = 0; i < kMostPadding && input.source.appendTo(input.bytes); ++i)
    input.bytes.clear();
}

}  // namespace

ZipArchive::ZipArchive(const std::string& file) : file_(file), archive_(nullptr, zip_discard) {
  requireReadable(file);
  archive_.reset(zip_open(file.c_str(), ZIP_RDONLY, nullptr));
  if (!archive_) throwError("{} is truncated, damaged or not a zip archive", file);
  size_ = fs::file_size(file);
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

void ZipArchive::read(const std::string& name,
                      const std::function<void(std::string_view)>& take) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
      zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose);
  if (!member) throwError("{}: {}: {}", file_, name, zip_strerror(archive_.get()));
  std::string chunk(kChunkBytes, '\0');
  while (const zip_int64_t count = zip_fread(member.get(), chunk.data(), chunk.size())) {
    if (count < 0) throwError("{}: {}: {}", file_, name, zip_file_strerror(member.get()));
    take({chunk.data(), static_cast<size_t>(count)});
  }
}

std::vector<char> ZipArchive::read(const std::string& name) const {
  zip_stat_t member{};
  zip_stat(archive_.get(), name.c_str(), 0, &member);
  std::vector<char> contents;
  contents.reserve(std::min<size_t>(member.size, size_));
  read(name, [&](std::string_view bytes) {
    contents.insert(contents.end(), bytes.begin(), bytes.end());
    if (contents.size() > 10 * size_)
      throwError("{}: {} is far larger than its archive", file_, name);
  });
  return contents;
}

bool Unpacker::hasUnpacked(const std::string& path) const {
  return root_ && liesWithin(path, root_->path());
}

fs::path Unpacker::newFolder() {
  if (!root_) root_ = io::Temporary::privateFolder(fs::temp_directory_path() / "weft-");
  fs::path folder = fs::path(root_->path()) / (std::to_string(done_.size()) + ".d");
  fs::create_directory(folder);
  return folder;
}

// Only the members' last names are used, so that none can lie outside the folder.
std::string Unpacker::extracted(const std::string& file) {
  constexpr size_t kMostMembers = 10000;
  const fs::path folder = newFolder();
  size_t written = 0;
  size_t members = 0;
  const MemberVisitor extract = [&](const std::string& member, const Producer& contents) {
    if (++members > kMostMembers) throwError("{} has more than {} files", file, kMostMembers);
    const std::string name = member.substr(member.find_last_of("/\\") + 1);
    const bool isHidden = name.empty() || name.starts_with('.') ||
                          member.find("/.") != std::string::npos || member.starts_with(".cache/");
    if (isHidden) return;
    if (fs::exists(folder / name))
      throwError("{} has two files named {}; unpack it and name one folder", file, name);
    unpackTo(folder / name, file, written, contents);
  };
  isTar(lowerCase(file)) ? forEachInTar(file, extract) : forEachInZip(file, extract);
  return folder;
}

std::string Unpacker::decompressed(const std::string& file) {
  ByteSource source(file);
  const fs::path path = newFolder() / fs::path(file).stem();
  size_t written = 0;
  unpackTo(path, file, written, [&](const Writer& write) {
    for (std::string bytes; source.appendTo(bytes); bytes.clear()) write(bytes);
  });
  return path;
}

std::string Unpacker::plain(const std::string& path) {
  const std::string name = lowerCase(path);
  const bool isArchive = name.ends_with(".zip") || isTar(name);
  if ((!isArchive && unpackedName(path) == path) || fs::is_directory(path)) return path;
  const auto known = std::ranges::find(done_, path, &std::pair<std::string, std::string>::first);
  if (known != done_.end()) return known->second;
  return done_.emplace_back(path, isArchive ? extracted(path) : decompressed(path)).second;
}

std::string Unpacker::withOrigins(std::string text) const {
  for (auto each = done_.rbegin(); each != done_.rend(); ++each)
    text = replaced(text, each->second, each->first);
  return text;
}

}  // namespace weft::nmt
