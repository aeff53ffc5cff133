#pragma once

#include <cstddef>
#include <string_view>

namespace weft::nmt {

/// The bytes of a text from `start` up to, but not including, `end`.
struct Span {
  bool operator==(const Span&) const = default;
  size_t size() const { return end - start; }
  std::string_view of(std::string_view text) const { return text.substr(start, size()); }

  size_t start = 0;
  size_t end = 0;
};

/// A word of a translation, and the word of the source that it translates.
struct AlignedSpan {
  Span source, target;
};

}  // namespace weft::nmt
