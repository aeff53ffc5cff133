#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "text/line_reader.h"

namespace weft::nmt {

/// Reads files in step. Regular files are checked whole, for their encoding and for having equally
/// many lines, before the first is handed out; pipes as they go.
class ParallelReader {
 public:
  /// For each file, the same run of lines.
  using Block = std::vector<std::vector<std::string>>;

  explicit ParallelReader(const std::vector<std::string>& files);

  /// Waits for one line, and takes up to `maxLines` as long as they are there. False at the end.
  bool next(Block& block, size_t maxLines);

  /// Empty if only reading to the end would tell.
  std::optional<size_t> lines() const { return lines_; }
  bool isTerminal() const { return readers_.front().isTerminal(); }

 private:
  bool appendLine(Block& block);

  std::deque<LineReader> readers_;
  std::optional<size_t> lines_;
};

}  // namespace weft::nmt
