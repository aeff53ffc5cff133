#include "text/output.h"

#include <algorithm>
#include <filesystem>

#include "text/byte_sink.h"
#include "text/byte_source.h"
#include "weft/io.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

/// `out.de.partial`, or `out.de.partial2.gz`: a name that nothing has yet.
std::string partialName(const std::string& file) {
  const std::string stem = unpackedName(file);
  for (int number = 1;; ++number) {
    std::string name =
        stem + ".partial" + (number > 1 ? std::to_string(number) : "") + file.substr(stem.size());
    if (std::error_code ignored; !fs::exists(fs::symlink_status(name, ignored))) return name;
  }
}

}  // namespace

void requireWritable(const std::string& file) {
  if (!isStream(file)) io::requireReplaceable(file);
}

void writeOutput(const std::string& file, const Producer& produce) {
  const auto writeTo = [&](const std::string& path) {
    ByteSink sink(file, path);
    produce([&](std::string_view text) { sink.write(text); });
    sink.write({}, true);
  };
  isStream(file) ? writeTo(file) : io::replaceFile(file, writeTo);
}

void writeOutput(const std::string& file, std::string_view contents) {
  writeOutput(file, [&](const Writer& write) { write(contents); });
}

void writeLines(const std::string& file, const Producer& produce) {
  if (isStream(file)) return writeOutput(file, produce);
  io::replaceFile(file, [&](const std::string& draft) {
    ByteSink sink(file, draft);
    size_t lines = 0;
    size_t wholeBytes = 0;
    try {
      produce([&](std::string_view text) {
        sink.write(text);
        lines += std::ranges::count(text, '\n');
        wholeBytes = fs::file_size(draft);
      });
      sink.write({}, true);
    } catch (const std::exception& error) {
      if (lines == 0) throw;
      std::error_code failure;
      if (fs::file_size(draft) == wholeBytes) {
        try {
          sink.write({}, true);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the news
        }
      } else {
        fs::resize_file(draft, wholeBytes, failure);  // the disk filled up in the middle of a line
      }
      const std::string kept = partialName(fs::is_symlink(file) ? io::linkTarget(file) : file);
      fs::rename(draft, kept, failure);
      if (failure) throw;
      const bool isMemory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      throwError("{}; the finished lines ({}) are in {}", isMemory ? "out of memory" : error.what(),
                 lines, kept);
    }
  });
}

void writeSideFile(const std::string& file, std::string_view contents) {
  if (std::error_code ignored; fs::is_symlink(file, ignored)) fs::remove(file, ignored);
  if (fs::is_symlink(file)) throwError("cannot write {}: it is a link", file);
  io::writeFile(file, contents);
}

}  // namespace weft::nmt
