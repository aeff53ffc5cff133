// Archives and compressed files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

#include "weft/io.h"

namespace weft::nmt {

class ZipArchive {
 public:
  explicit ZipArchive(const std::string& file);

  std::vector<std::string> names() const;
  /// Hands a member to `take`, piece by piece.
  void read(const std::string& name, const std::function<void(std::string_view)>& take) const;
  std::vector<char> read(const std::string& name) const;

 private:
  std::string file_;
  size_t size_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

/// Unpacks into a temporary folder, which goes with this object.
class Unpacker {
 public:
  /// `path` itself, or a file with the contents of a .gz or .zst, or a folder with those of a .zip
  /// or a .tar, which may be compressed.
  std::string plain(const std::string& path);
  bool hasUnpacked(const std::string& path) const;
  /// `text` with the names of unpacked files replaced by where they came from.
  std::string withOrigins(std::string text) const;

 private:
  std::filesystem::path newFolder();
  std::string extracted(const std::string& file);
  std::string decompressed(const std::string& file);

  UPtr<io::Temporary> root_;
  /// What was unpacked, and where to.
  std::vector<std::pair<std::string, std::string>> done_;
};

}  // namespace weft::nmt
