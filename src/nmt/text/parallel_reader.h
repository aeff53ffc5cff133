#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "text/record_reader.h"

namespace weft::nmt {

/// Reads columns of text in step: a file each, or the tab-separated fields of one. Blank lines that
/// one file has after the end of another are ignored.
class ParallelReader {
 public:
  using Row = std::vector<std::string>;
  /// For each column, the same run of lines.
  using Block = std::vector<std::vector<std::string>>;

  enum class Form {
    /// It may come from a spreadsheet: fields may be quoted, and blank rows at the end are none.
    corpus,
    /// Each line counts, as it is.
    lines,
    /// A row is a paragraph of one file, whose lines are joined, or else a blank line.
    wrapped,
  };

  /// With more than one of `fields`, there is one file.
  explicit ParallelReader(const std::vector<std::string>& files, size_t fields = 1,
                          Form form = Form::corpus);
  /// For text in memory, which errors call by that name.
  ParallelReader(std::string name, std::string text, size_t fields, Form form);

  /// Checks regular files whole, and starts again. Empty if only reading to the end would tell.
  std::optional<size_t> countLines();

  /// False at the end.
  bool next(Row& row);
  /// Waits for one row, and takes up to `maxLines` as long as they are there. False at the end.
  /// The rows before a bad one are given first.
  bool next(Block& block, size_t maxLines);
  /// Whether a row, the end or an error has come within that time.
  bool ready(std::chrono::milliseconds patience = {});
  bool isTerminal() { return readers_.front().lines().isTerminal(); }

 private:
  bool readRow(Row& row);
  /// Reads one more line of each file.
  void advance();
  bool hasAnswer() const { return !rows_.empty() || hasEnded_; }
  [[noreturn]] static void refuseUnequal(LineReader& first, LineReader& second);

  std::deque<RecordReader> readers_;
  size_t fields_;
  Form form_;
  std::deque<Row> rows_;
  /// Blank rows that come before those, or that may turn out to be the end.
  size_t blankRows_ = 0;
  std::string paragraph_;
  bool hasEnded_ = false;
  std::exception_ptr error_;
};

}  // namespace weft::nmt
