#pragma once

#include <optional>
#include <vector>

#include "text/line_reader.h"

namespace weft::nmt {

/// Reads the tab-separated fields of a file, record by record. Tabs at the end of a line add none.
///
/// A spreadsheet puts a field in quotes, and doubles those inside it. A regular file is read that
/// way only if every field that holds a quote is valid in that form. In plain text quotes are text.
class RecordReader {
 public:
  using Record = std::vector<std::string>;

  /// With one field, tabs inside a line are text.
  RecordReader(LineReader lines, size_t fields, bool mayBeQuoted)
      : lines_(std::move(lines)),
        fields_(fields),
        isQuoted_(mayBeQuoted && lines_.isRegularFile() ? std::nullopt : std::optional(false)) {}

  /// False at the end.
  bool next(Record& record);
  LineReader& lines() { return lines_; }

 private:
  bool wholeFileIsQuoted() const;

  LineReader lines_;
  size_t fields_;
  /// Empty until the first quote.
  std::optional<bool> isQuoted_;
};

}  // namespace weft::nmt
