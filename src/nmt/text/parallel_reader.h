#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "text/line_reader.h"

namespace weft::nmt {

/// Reads columns of text in step: a file each, or the tab-separated fields of one.
class ParallelReader {
 public:
  using Row = std::vector<std::string>;
  /// For each column, the same run of lines.
  using Block = std::vector<std::vector<std::string>>;

  /// With more than one of `fields`, there is one file.
  explicit ParallelReader(const std::vector<std::string>& files, size_t fields = 1);

  /// Checks regular files whole, and starts again. Empty if only reading to the end would tell.
  std::optional<size_t> countLines();
  /// False at the end.
  bool next(Row& row);
  /// Waits for one row, and takes up to `maxLines` as long as they are there. False at the end.
  bool next(Block& block, size_t maxLines);
  /// Whether a row, or the end, has come within that time.
  bool ready(std::chrono::milliseconds patience = {});

  bool isTerminal() const { return readers_.front().isTerminal(); }

 private:
  [[noreturn]] void refuseUnequal(LineReader& first, LineReader& second);

  std::deque<LineReader> readers_;
  size_t fields_;
};

}  // namespace weft::nmt
