#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/descriptor.h"

namespace weft::io {

/// A regular file, mapped read-only. Errors give the cause alone: the caller names the file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view contents() const { return {static_cast<const char*>(data_), size_}; }
  /// The pages of a file that is overwritten in place change, or are gone.
  void requireUnchanged() const;
  /// Gives back the pages that have been read. They return by themselves.
  void letGo() const;

 private:
  Descriptor file_;
  timespec modified_{};
  void* data_ = nullptr;
  size_t size_ = 0;
};

/// Writes `pieces`, back to back, over the existing file `path`. Errors give the cause alone.
void writePieces(const std::string& path, const std::vector<std::string_view>& pieces);

}  // namespace weft::io
