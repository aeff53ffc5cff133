#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft::nmt {

/// What the log has reported over the updates.
class Curves {
 public:
  void add(const std::string& name, uint64_t updates, double value);

  /// Lines of `NAME TAB UPDATES TAB VALUE`.
  std::string toText() const;
  /// Skips what it cannot read: no run should fail for the sake of a picture.
  void read(const std::string& text);
  /// HTML that needs no other file and no script.
  std::string page(const std::string& title) const;

  struct Curve {
    std::string name;
    std::vector<std::pair<double, double>> points;
  };

 private:
  std::vector<Curve> curves_;
};

}  // namespace weft::nmt
