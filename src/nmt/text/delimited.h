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

/// A table whose cells lie between tabs, commas or semicolons, whichever its name and text show.
class SavedTable {
 public:
  /// The text must outlast it.
  SavedTable(std::string_view text, std::string file);

  DelimitedReader reader() const;
  /// In CSV, a quote that opens a cell must close it.
  void requireClosedQuotes(const std::vector<Cell>& row, size_t line) const;

 private:
  std::string_view text_;
  std::string file_;
  /// With a first line such as `sep=;`, which is Excel's own way.
  bool namesDelimiter_;
  char delimiter_;
};

}  // namespace weft::nmt
