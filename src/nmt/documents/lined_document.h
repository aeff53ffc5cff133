#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/spliced_document.h"

namespace weft::nmt {

/// A document in a format that is made of lines. A `part` is a view into its source.
class LinedDocument : public SplicedDocument {
 public:
  /// What a CR inside the first line is taken for.
  enum class LoneCr { wrongLineEnd, text };

  /// Throws unless the source is UTF-8 text with LF or CRLF.
  LinedDocument(std::string source, const std::string& name, LoneCr loneCr = LoneCr::wrongLineEnd);

  /// The source without a byte-order mark.
  std::string_view body() const;
  /// Those of the first line: LF or CRLF.
  std::string_view lineEnd() const { return lineEnd_; }
  size_t startOf(std::string_view part) const { return part.data() - source().data(); }
  size_t endOf(std::string_view part) const { return startOf(part) + part.size(); }

  /// Throws an Error with the line in which the part starts.
  template <class... Args>
  [[noreturn]] void reject(std::string_view part, std::string_view cause,
                           const Args&... arguments) {
    rejectAt(startOf(part), cause, arguments...);
  }

 protected:
  /// Throws if the part has a CR anywhere but at its ends.
  void requireNoLoneCr(std::string_view part);

 private:
  std::string_view lineEnd_;
};

/// Without their ends, and without the byte-order marks that joining files leaves at their starts.
std::vector<std::string_view> lineViews(std::string_view text);

/// For the places where a blank line would end a block.
std::string withoutBlankLines(std::string_view text, std::string_view lineEnd);

}  // namespace weft::nmt
