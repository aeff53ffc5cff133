#include "text/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>

#include "weft/io.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

fs::file_status statusOf(const std::string& file) {
  std::error_code ignored;
  return fs::status(file, ignored);
}

thread_local ReadWatch* innermostWatch = nullptr;

}  // namespace

void throwSystemError(std::string_view action, const std::string& file) {
  throwError("{} {}: {}", action, file, std::generic_category().message(errno));
}

bool fileExists(const std::string& file) { return fs::exists(statusOf(file)); }
bool isRegularFile(const std::string& file) { return fs::is_regular_file(statusOf(file)); }

void requireReadable(const std::string& file) {
  if (fs::is_directory(statusOf(file))) throwError("cannot read {}: it is a folder", file);
  if (access(file.c_str(), R_OK) != 0) throwSystemError("cannot read", file);
  for (const ReadWatch* watch = innermostWatch; watch; watch = watch->outer_) watch->note_(file);
}

bool liesWithin(const std::string& file, const std::string& folder) {
  const fs::path way = fs::weakly_canonical(fs::absolute(file))
                           .lexically_relative(fs::weakly_canonical(fs::absolute(folder)));
  return !way.empty() && *way.begin() != "..";
}

std::string readBytes(const std::string& file, size_t most) {
  requireReadable(file);
  if (!isRegularFile(file)) throwError("cannot read {}: it is not a regular file", file);
  std::string bytes(std::min<size_t>(most, fs::file_size(file)), '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throwSystemError("cannot read", file);
  return bytes;
}

ReadWatch::ReadWatch(std::function<void(const std::string&)> note)
    : note_(std::move(note)), outer_(std::exchange(innermostWatch, this)) {}

ReadWatch::~ReadWatch() { innermostWatch = outer_; }

}  // namespace weft::nmt
