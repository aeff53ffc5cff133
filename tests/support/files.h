#pragma once

#include <string>
#include <vector>

namespace weft::test {

/// A new, empty folder that goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Writes a file and returns its path.
  std::string write(const std::string& name, const std::string& contents) const;
  /// The names of all that is in it, sorted.
  std::vector<std::string> names() const;

 private:
  std::string root_;
};

std::string contentsOf(const std::string& path);

/// The path of a file of the project. A program that has moved finds it by WEFT_SOURCE_DIR.
std::string projectFile(const std::string& name);

/// The path of a golden file under WEFT_SHARED_DIR, or "" if it is not there.
std::string goldenFile(const std::string& name);

}  // namespace weft::test
