#include <filesystem>

#include "weft/weft.h"

namespace weft::filesystem {

using StandardPath = std::filesystem::path;

Path Path::parentPath() const { return StandardPath(text_).parent_path().string(); }
Path Path::filename() const { return StandardPath(text_).filename().string(); }
Path Path::extension() const { return StandardPath(text_).extension().string(); }

Path operator/(const Path& folder, const Path& name) {
  return (StandardPath(folder.string()) / name.string()).string();
}

bool exists(const Path& path) {
  std::error_code unreachable;
  return std::filesystem::exists(path.string(), unreachable);
}

}  // namespace weft::filesystem
