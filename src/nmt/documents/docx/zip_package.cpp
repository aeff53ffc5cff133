#include "documents/docx/zip_package.h"

#include <zip.h>

#include <memory>
#include <tuple>

#include "documents/errors.h"

namespace weft::nmt {
namespace {

/// libzip writes its changes into the buffer's own copy.
struct ZipInMemory {
  ZipInMemory(std::string_view bytes, const std::string& name)
      : buffer(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free),
        archive(zip_open_from_source(buffer.get(), 0, nullptr), zip_discard) {
    if (!archive)
      rejectDocument(name, 1,
                     "this is not a zip archive: it is damaged, encrypted or in an older format");
    zip_source_keep(buffer.get());
  }

  zip_stat_t stat(size_t index) const {
    zip_stat_t member{};
    zip_stat_index(archive.get(), index, 0, &member);
    return member;
  }

  std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive;
};

std::string zipMemberBytes(zip_t* archive, const zip_stat_t& member, const std::string& name) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) rejectDocument(name, 1, "{}: {}", member.name, zip_strerror(archive));
  std::string bytes(member.size, '\0');
  // Only a read past the end checks the CRC. It also finds a size that was understated.
  char extra = 0;
  if (zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(file.get(), &extra, 1) != 0)
    rejectDocument(name, 1, "{} is damaged", member.name);
  return bytes;
}

std::vector<zip_stat_t> wantedMembers(const ZipInMemory& zip, const std::string& name,
                                      const MemberFilter& isWanted) {
  std::vector<zip_stat_t> wanted;
  size_t size = 0;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip.archive.get(), 0); ++i) {
    const zip_stat_t member = zip.stat(i);
    // The first check keeps the sum from wrapping around.
    requireDocumentSize(name, member.size);
    requireDocumentSize(name, size += member.size);
    if (member.name != nullptr && isWanted(member.name)) wanted.push_back(member);
  }
  return wanted;
}

}  // namespace

size_t unzippedSize(std::string_view archive, const std::string& name,
                    const MemberFilter& isWanted) {
  size_t size = 0;
  for (const zip_stat_t& member : wantedMembers({archive, name}, name, isWanted))
    size += member.size;
  return size;
}

std::vector<ZipMember> unzipped(std::string_view archive, const std::string& name,
                                const MemberFilter& isWanted) {
  const ZipInMemory zip(archive, name);
  const std::vector<zip_stat_t> wanted = wantedMembers(zip, name, isWanted);
  std::vector<ZipMember> members;
  members.reserve(wanted.size());
  for (const zip_stat_t& member : wanted)
    members.push_back({member.index, member.name, zipMemberBytes(zip.archive.get(), member, name)});
  return members;
}

std::string rezipped(std::string_view archive, const std::string& name,
                     const std::vector<ZipMember>& changed) {
  if (changed.empty()) return std::string(archive);
  ZipInMemory zip(archive, name);
  zip_t* own = zip.archive.get();
  const auto require = [&](bool isDone) {
    if (!isDone) rejectDocument(name, 1, "cannot write the archive: {}", zip_strerror(own));
  };
  for (const ZipMember& member : changed) {
    const time_t time = zip.stat(member.index).mtime;
    zip_source_t* bytes = zip_source_buffer(own, member.bytes.data(), member.bytes.size(), 0);
    const bool isTaken = bytes != nullptr && zip_file_replace(own, member.index, bytes, 0) == 0;
    if (!isTaken) zip_source_free(bytes);
    require(isTaken && zip_file_set_mtime(own, member.index, time, 0) == 0);
  }
  require(zip_close(own) == 0);
  std::ignore = zip.archive.release();

  zip_stat_t whole{};
  zip_source_stat(zip.buffer.get(), &whole);
  std::string output(whole.size, '\0');
  if (zip_source_open(zip.buffer.get()) != 0 ||
      zip_source_read(zip.buffer.get(), output.data(), output.size()) != std::ssize(output))
    rejectDocument(name, 1, "cannot write the archive");
  return output;
}

}  // namespace weft::nmt
