// Tables as spreadsheets save them: TSV and CSV.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// The place of the first quote from `at` on that is not doubled, or npos.
size_t closingQuote(std::string_view text, size_t at);

struct Cell {
  /// Its bytes in the table, quotes included.
  std::string_view source;
  std::string text;
  bool isQuoted = false;
};

/// Reads a table row by row. A quote that is not valid quoting is text.
class DelimitedReader {
 public:
  DelimitedReader(std::string_view table, char delimiter);

  /// False at the end. An empty line has one empty cell.
  bool next(std::vector<Cell>& row);
  /// Where that row starts, from 1.
  size_t line() const { return line_; }

 private:
  Cell nextCell() const;

  std::string_view rest_;
  /// The delimiter and LF.
  std::string separators_;
  bool cellsMaySpan_;
  size_t line_ = 0;
  size_t nextLine_ = 1;
};

}  // namespace weft::nmt
