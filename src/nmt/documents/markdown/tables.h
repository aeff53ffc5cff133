#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// A copy of Markdown in which md4c finds all of GitHub's tables. Its version 0.4 wants three
/// dashes in each cell of the delimiter row, and blank lines around the table.
class SpacedTables {
 public:
  explicit SpacedTables(std::string_view source);

  std::string_view text() const { return text_; }
  /// The part of the source that a view into `text` stands for.
  std::string_view sourceOf(std::string_view part) const;

 private:
  /// From here on, the text follows the source again.
  struct Anchor {
    size_t inText, inSource;
    /// Where it stops doing so.
    size_t endInSource;
  };

  /// The parts must ascend.
  void replace(std::string_view part, std::string_view by);
  size_t placeInSource(size_t place) const;

  std::string_view source_;
  std::string text_;
  std::vector<Anchor> anchors_;
};

}  // namespace weft::nmt
