#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace weft::nmt {

/// Files by their names, with their contents.
using FileSet = std::map<std::string, std::string>;

/// Throws `ACTION FILE: ` and what `errno` says.
[[noreturn]] void throwSystemError(std::string_view action, const std::string& file);

bool fileExists(const std::string& file);
bool isRegularFile(const std::string& file);
/// Throws now what reading the file would throw later. Whatever reads a file calls it first.
void requireReadable(const std::string& file);

/// Whether the file is in that folder or below it, once all links are followed.
bool liesWithin(const std::string& file, const std::string& folder);

/// A regular file, or its first `most` bytes.
std::string readBytes(const std::string& file, size_t most = SIZE_MAX);

/// While it lives, `note` is told of each file that this thread reads.
class ReadWatch {
 public:
  explicit ReadWatch(std::function<void(const std::string&)> note);
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;
  ~ReadWatch();

 private:
  friend void requireReadable(const std::string& file);

  std::function<void(const std::string&)> note_;
  ReadWatch* outer_;
};

}  // namespace weft::nmt
