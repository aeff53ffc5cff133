#include "text/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>

#include "weft/io.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

fs::file_status statusOf(const std::string& file) {
  std::error_code ignored;
  return fs::status(file, ignored);
}

void requireNoFolder(std::string_view action, const std::string& file) {
  if (fs::is_directory(statusOf(file))) throwError("{} {}: it is a folder", action, file);
}

Writer writerTo(std::FILE* stream, const std::string& name) {
  return [stream, name](std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() ||
        std::fflush(stream) != 0) {
      throwSystemError("cannot write", name);
    }
  };
}

}  // namespace

void throwSystemError(std::string_view action, const std::string& file) {
  throwError("{} {}: {}", action, file, std::generic_category().message(errno));
}

bool fileExists(const std::string& file) { return fs::exists(statusOf(file)); }
bool isRegularFile(const std::string& file) { return fs::is_regular_file(statusOf(file)); }

void requireReadable(const std::string& file) {
  requireNoFolder("cannot read", file);
  if (access(file.c_str(), R_OK) != 0) throwSystemError("cannot read", file);
}

void requireWritable(const std::string& file) {
  requireNoFolder("cannot write", file);
  std::string probe = file + ".XXXXXX";
  const int descriptor = mkstemp(probe.data());
  if (descriptor < 0) throwSystemError("cannot write", file);
  close(descriptor);
  unlink(probe.c_str());
}

std::string readBytes(const std::string& file, size_t most) {
  requireReadable(file);
  if (!isRegularFile(file)) throwError("cannot read {}: it is not a regular file", file);
  std::string bytes(std::min<size_t>(most, fs::file_size(file)), '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throwSystemError("cannot read", file);
  return bytes;
}

void writeOutput(const std::string& file, const std::function<void(const Writer&)>& produce) {
  const auto writeTo = [&](const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "we"),
                                                                 std::fclose);
    if (!stream) throwSystemError("cannot write", file);
    produce(writerTo(stream.get(), file));
  };
  std::error_code ignored;
  const bool isDescriptor = file.starts_with("/dev/") && fs::is_symlink(file, ignored);
  if (file == "stdout") {
    produce(writerTo(stdout, file));
  } else if (isDescriptor || fs::is_other(statusOf(file))) {
    writeTo(file);  // a pipe or a device cannot be replaced
  } else {
    requireWritable(file);
    io::replaceFile(file, writeTo);
  }
}

}  // namespace weft::nmt
