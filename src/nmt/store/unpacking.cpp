#include "store/unpacking.h"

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
              const std::function<void(const Writer&)>& produce) {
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
std::string Unpacker::unzipped(const std::string& file) {
  const ZipArchive archive(file);
  const fs::path folder = newFolder();
  size_t written = 0;
  for (const std::string& member : archive.names()) {
    const std::string name = member.substr(member.find_last_of("/\\") + 1);
    if (name.empty() || name.starts_with('.') || member.find("/.") != std::string::npos ||
        member.starts_with(".cache/"))
      continue;
    if (fs::exists(folder / name))
      throwError("{} has two files named {}; unpack it and name one folder", file, name);
    unpackTo(folder / name, file, written,
             [&](const Writer& write) { archive.read(member, write); });
  }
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
  if ((!name.ends_with(".zip") && unpackedName(path) == path) || fs::is_directory(path))
    return path;
  const auto known = std::ranges::find(done_, path, &std::pair<std::string, std::string>::first);
  if (known != done_.end()) return known->second;
  return done_.emplace_back(path, name.ends_with(".zip") ? unzipped(path) : decompressed(path))
      .second;
}

std::string Unpacker::withOrigins(std::string text) const {
  for (auto each = done_.rbegin(); each != done_.rend(); ++each)
    text = replaced(text, each->second, each->first);
  return text;
}

}  // namespace weft::nmt
