// Tab-separated tables. Each cell of the chosen columns is a segment.
#include <algorithm>
#include <charconv>
#include <set>

#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "text/delimited.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool isBlankRow(const std::vector<Cell>& row) {
  return std::ranges::all_of(row, [](const Cell& cell) { return trimmed(cell.text).empty(); });
}

bool hasQuotedCr(const Cell& cell) {
  return cell.isQuoted && cell.text.find('\r') != std::string::npos;
}

bool isColumnNumber(std::string_view column) {
  return skipAny(column, 0, kAsciiDigits) == column.size();
}

class TsvDocument : public LinedDocument {
 public:
  TsvDocument(std::string bytes, const DocumentOptions& options)
      : LinedDocument(std::move(bytes), options.name, LoneCr::text) {
    survey(options.columns);
    if (firstRow_.empty()) return;
    // A CR in a cell is text, but without an LF in the table, only quotes show that it is meant so.
    const bool hasFeed = body().find('\n') != std::string_view::npos;
    if (!hasFeed && std::ranges::none_of(firstRow_, hasQuotedCr)) requireNoLoneCr(body());
    std::set<size_t> columns;
    for (const std::string& column : options.columns) columns.insert(indexOf(column));
    DelimitedReader reader(body(), '\t');
    for (std::vector<Cell> row; reader.next(row);) {
      if (hasHeader_ && row[0].source.data() <= firstRow_[0].source.data()) continue;
      for (size_t i = 0; i < row.size(); ++i) {
        if (columns.empty() || columns.contains(i)) addCell(row[i]);
      }
    }
  }

 private:
  /// Finds the header or else the first row, the width, and whether any cell is quoted.
  void survey(const std::vector<std::string>& columns) {
    // A title and notes may stand above the header.
    constexpr size_t kLastHeaderLine = 10;
    const auto hasHeading = [&](const Cell& cell) {
      return std::ranges::any_of(columns, [&](const std::string& column) {
        return !isColumnNumber(column) &&
               lowerCase(std::string(trimmed(cell.text))) == lowerCase(column);
      });
    };
    DelimitedReader reader(body(), '\t');
    for (std::vector<Cell> row; reader.next(row);) {
      const bool isHeader =
          !hasHeader_ && reader.line() <= kLastHeaderLine && std::ranges::any_of(row, hasHeading);
      if (isHeader || (firstRow_.empty() && !isBlankRow(row))) firstRow_ = row;
      hasHeader_ = hasHeader_ || isHeader;
      width_ = std::max(width_, row.size());
      usesQuoting_ = usesQuoting_ || std::ranges::any_of(row, &Cell::isQuoted);
    }
  }

  size_t indexOf(const std::string& column) {
    size_t number = 0;
    const bool isNumber = isColumnNumber(column);
    if (isNumber) std::from_chars(column.data(), column.data() + column.size(), number);
    if (number >= 1 && number <= width_) return number - 1;

    std::vector<size_t> exact;
    std::vector<size_t> caseless;
    std::string headings;
    for (size_t i = 0; i < firstRow_.size(); ++i) {
      const std::string heading(trimmed(firstRow_[i].text));
      if (heading == column) exact.push_back(i);
      if (lowerCase(heading) == lowerCase(column)) caseless.push_back(i);
      headings += (i > 0 ? ", '" : "'") + heading + "'";
    }
    const std::vector<size_t>& found = exact.empty() ? caseless : exact;
    hasHeader_ = true;
    if (found.size() == 1) return found[0];
    const std::string_view row = firstRow_[0].source;
    if (!found.empty()) reject(row, "several columns are headed '{}'; give a number", column);
    if (isNumber) reject(row, "there is no column {}; tabs make columns 1 to {}", column, width_);
    reject(row, "no column is headed '{}'; this row has {}", column, headings);
  }

  void addCell(const Cell& cell) {
    const std::string_view text = trimmed(cell.text);
    const bool isFormula = text.starts_with('=');
    if (text.empty() || isFormula) return;
    translate(startOf(cell.source), endOf(cell.source), {Segment{cell.text, {}}},
              [this, first = text[0], wasQuoted = cell.isQuoted](std::span<const Segment> own) {
                return written(own[0].text, first, wasQuoted);
              });
  }

  /// `first` is what the source's text starts with.
  std::string written(std::string text, char first, bool wasQuoted) const {
    // A spreadsheet would take these for the start of a formula.
    const char start = byteAt(trimmed(text), 0);
    if (start != first && std::string_view("=+-@").find(start) != std::string_view::npos)
      text.insert(0, "'");
    if (!wasQuoted) {
      std::ranges::replace_if(
          text, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
      // A table without quoting gets none for `"Yes," he said`, which cannot be taken for it.
      const bool looksQuoted =
          text.starts_with('"') && (first != '"' || closingQuote(text, 1) >= text.size() - 1);
      if (usesQuoting_ ? text.find('"') == std::string::npos : !looksQuoted) return text;
    }
    return '"' + replaced(std::move(text), "\"", "\"\"") + '"';
  }

  /// The header, if there is one.
  std::vector<Cell> firstRow_;
  size_t width_ = 0;
  bool usesQuoting_ = false;
  bool hasHeader_ = false;
};

}  // namespace

std::unique_ptr<Document> readTsv(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<TsvDocument>(std::move(bytes), options);
}

}  // namespace weft::nmt
