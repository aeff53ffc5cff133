// The paths with which Marian's examples find their data. New code has <filesystem>.
#pragma once

#include <string>
#include <utility>

namespace weft::filesystem {

class Path {
 public:
  Path(std::string text = "") : text_(std::move(text)) {}

  Path parentPath() const;
  Path filename() const;
  Path extension() const;
  bool empty() const { return text_.empty(); }
  std::string string() const { return text_; }
  bool operator==(const Path&) const = default;

 private:
  std::string text_;
};

Path operator/(const Path& folder, const Path& name);
bool exists(const Path& path);

}  // namespace weft::filesystem
