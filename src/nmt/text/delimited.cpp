#include "text/delimited.h"

#include <algorithm>

#include "text/byte_source.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// If so, a quotation that opens in one field and closes in a later one is no cell.
bool hasSameTabsInEachLine(std::string_view table) {
  std::ptrdiff_t tabs = 0;
  size_t lines = 0;
  for (const std::string_view line : splitAt(table, '\n')) {
    if (line == "\r") continue;
    const auto own = std::ranges::count(line, '\t');
    if (own == 0 || (lines++ > 0 && own != tabs)) return false;
    tabs = own;
  }
  return lines > 1;
}

bool hasStrayQuote(const Cell& cell) {
  return !cell.isQuoted && trimmed(cell.text).starts_with('"');
}

/// In how many rows the delimiter separates well-formed cells.
size_t rowsSplitBy(std::string_view table, char delimiter) {
  size_t rows = 0;
  DelimitedReader reader(table, delimiter);
  for (std::vector<Cell> row; reader.next(row);)
    rows += row.size() > 1 && std::ranges::none_of(row, hasStrayQuote) ? 1 : 0;
  return rows;
}

char delimiterOf(std::string_view table, const std::string& file) {
  const std::string name = lowerCase(unpackedName(file));
  const size_t tabs = rowsSplitBy(table, '\t');
  const size_t commas = rowsSplitBy(table, ',');
  const size_t semicolons = rowsSplitBy(table, ';');
  const size_t most = std::max(commas, semicolons);
  if (name.ends_with(".tsv") && tabs == 0 && most > 1 && most == splitAt(table, '\n').size())
    throwError("{}:1: it has commas or semicolons in the place of tabs; name it .csv", file);
  if (name.ends_with(".tsv") || tabs > (name.ends_with(".csv") ? most : 0)) return '\t';
  if (tabs > 0 && tabs == most) return '\t';
  // Terms hold commas more often than semicolons.
  return semicolons > 0 && semicolons >= commas ? ';' : ',';
}

}  // namespace

size_t closingQuote(std::string_view text, size_t at) {
  while ((at = text.find('"', at)) != std::string_view::npos && text.substr(at, 2) == "\"\"")
    at += 2;
  return at;
}

DelimitedReader::DelimitedReader(std::string_view table, char delimiter)
    : rest_(table),
      separators_{delimiter, '\n'},
      cellsMaySpan_(delimiter != '\t' || !hasSameTabsInEachLine(table)) {}

Cell DelimitedReader::nextCell() const {
  const auto upToSeparator = [&](size_t from) {
    std::string_view part = rest_.substr(0, rest_.find_first_of(separators_, from));
    while (part.ends_with('\r')) part.remove_suffix(1);
    return part;
  };
  const std::string_view plain = upToSeparator(0);
  // People who type CSV put spaces around the quotes. In TSV those make the quotes text.
  const bool mayBePadded = separators_[0] != '\t';
  const size_t open = mayBePadded ? plain.find_first_not_of(' ') : 0;
  if (open < plain.size() && plain[open] == '"') {
    const size_t close = closingQuote(cellsMaySpan_ ? rest_ : plain, open + 1);
    if (close != std::string_view::npos) {
      const std::string_view source = upToSeparator(close);
      const std::string inner(source.substr(open + 1, close - open - 1));
      if (source.size() == close + 1 || (mayBePadded && trimmed(source.substr(close)) == "\""))
        return {source, replaced(inner, "\"\"", "\""), true};
    }
  }
  return {plain, std::string(plain)};
}

bool DelimitedReader::next(std::vector<Cell>& row) {
  row.clear();
  if (rest_.empty()) return false;
  line_ = nextLine_++;
  for (bool hasMore = true; hasMore;) {
    const std::string_view source = row.emplace_back(nextCell()).source;
    nextLine_ += std::ranges::count(source, '\n');
    const size_t end = std::min(rest_.find_first_of(separators_, source.size()), rest_.size());
    hasMore = end < rest_.size() && rest_[end] != '\n';
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
  }
  return true;
}

SavedTable::SavedTable(std::string_view text, std::string file)
    : text_(text),
      file_(std::move(file)),
      namesDelimiter_(text.starts_with("sep=") && text.find_first_of("\r\n") == 5),
      delimiter_(namesDelimiter_ ? text[4] : delimiterOf(text, file_)) {}

DelimitedReader SavedTable::reader() const {
  DelimitedReader reader(text_, delimiter_);
  if (std::vector<Cell> row; namesDelimiter_) reader.next(row);
  return reader;
}

void SavedTable::requireClosedQuotes(const std::vector<Cell>& row, size_t line) const {
  if (delimiter_ != '\t' && std::ranges::any_of(row, hasStrayQuote))
    throwError("{}:{}: a quote opens a cell, but does not close it", file_, line);
}

}  // namespace weft::nmt
