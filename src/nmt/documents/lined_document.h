#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/spliced_document.h"

namespace weft::nmt {

/// A document in a format that is made of lines. A `part` is a view into its source.
class LinedDocument : public SplicedDocument {
 public:
  /// Throws unless the source is UTF-8 text with LF or CRLF.
  LinedDocument(std::string source, std::string name);

  /// The source without a byte-order mark.
  std::string_view body() const;
  /// Those of the first line: LF or CRLF.
  std::string_view lineEnd() const { return lineEnd_; }
  size_t startOf(std::string_view part) const { return part.data() - source().data(); }
  size_t endOf(std::string_view part) const { return startOf(part) + part.size(); }

  /// Throws an Error with the line in which the part starts.
  [[noreturn]] void reject(std::string_view part, std::string_view cause);

 private:
  std::string name_;
  std::string_view lineEnd_;
};

/// Without their ends, and without the byte-order marks that joining files leaves at their starts.
std::vector<std::string_view> lineViews(std::string_view text);

/// From the start of one view to the end of a later one into the same text.
inline std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}
inline std::string_view gapBetween(std::string_view first, std::string_view last) {
  return {first.end(), last.begin()};
}

/// For the places where a blank line would end a block.
std::string withoutBlankLines(std::string_view text, std::string_view lineEnd);

constexpr std::string_view kAsciiDigits = "0123456789";

/// The first place from `at` on that has none of those characters, which may be the end.
size_t skipAny(std::string_view text, size_t at, std::string_view characters);

/// The byte at a place, or 0 outside the text.
inline char byteAt(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

}  // namespace weft::nmt
