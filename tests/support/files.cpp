#include "support/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace weft::test {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() : root_(fs::temp_directory_path() / "weft-test-XXXXXX") {
  if (!::mkdtemp(root_.data())) throw std::runtime_error("cannot create " + root_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& contents) const {
  fs::remove(path(name));  // truncating a file instead makes some file systems flush it
  std::ofstream file(path(name), std::ios::binary);
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path(name));
  return path(name);
}

std::vector<std::string> TemporaryFolder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator(root_)) found.push_back(entry.path().filename());
  std::ranges::sort(found);
  return found;
}

std::string contentsOf(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::string projectFile(const std::string& name) {
  const char* moved = std::getenv("WEFT_SOURCE_DIR");
  return fs::path(moved ? moved : WEFT_SOURCE_DIR) / name;
}

std::string goldenFile(const std::string& name) {
  const fs::path path = fs::path(WEFT_SHARED_DIR) / name;
  return fs::exists(path) ? path.string() : "";
}

}  // namespace weft::test
