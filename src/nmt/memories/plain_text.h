#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/markup_runs.h"
#include "text/segment.h"

namespace weft::nmt {

/// Joins a segment's parts into one line without its markup, which a model never gets to see.
class PlainText {
 public:
  /// White space with a line break or a tab in it becomes one space, as does that around markup.
  void add(std::string_view text);
  /// Markup that stands by itself, such as an image. It keeps two words from running together.
  void addCode() { followsCode_ = true; }
  /// These keep what a reader sees of code or of a placeholder such as `%s`.
  void add(const std::vector<MarkupPiece>& pieces);
  void add(const Segment& segment);

  /// Without white space at its ends.
  const std::string& line() const { return line_; }

 private:
  std::string line_;
  bool followsSpace_ = false;
  bool followsCode_ = false;
};

template <class Parts>
std::string plainLineOf(const Parts& parts) {
  PlainText text;
  text.add(parts);
  return text.line();
}

}  // namespace weft::nmt
