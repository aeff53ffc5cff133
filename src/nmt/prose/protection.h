#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/regex.h"
#include "text/segment.h"

namespace weft::nmt {

/// The id of a mark that was found in the text itself, and so covers its own text.
constexpr size_t kFoundMark = SIZE_MAX;

/// Finds in plain text what needs no translation.
class Protection {
 public:
  /// `patterns` are the user's own. In text that `isTokenized`, `&apos;` is a word like any other.
  Protection(const std::vector<std::string>& patterns, bool isTokenized);

  /// Adds marks: addresses, code and placeholders are kept, emoji are points, and tags that match
  /// are pairs.
  void mark(Segment& segment) const;

 private:
  /// Adds what the patterns match in that part of a text.
  void find(std::string_view all, Span part, std::vector<Span>& found) const;

  std::vector<Regex> patterns_;
  bool isTokenized_;
};

}  // namespace weft::nmt
