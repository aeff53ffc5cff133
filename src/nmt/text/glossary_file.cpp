#include "text/glossary_file.h"

#include <algorithm>
#include <map>

#include "text/characters.h"
#include "text/delimited.h"
#include "text/headings.h"
#include "text/line_reader.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr size_t kMaxGlossaryBytes = size_t{64} << 20;

/// The text in that column, without padding and with single spaces.
std::string termIn(const std::vector<Cell>& row, size_t column) {
  if (column >= row.size()) return {};
  std::string_view text = row[column].text;
  text.remove_prefix(leadingWhiteSpace(text));
  text.remove_suffix(trailingWhiteSpace(text));
  std::string term;
  for (const char c : text) {
    const bool isSpace = c == ' ' || c == '\t' || c == '\n';
    if (!isSpace || !term.ends_with(' ')) term += isSpace ? ' ' : c;
  }
  return term;
}

struct GlossaryColumns {
  /// Whether the row is a header. If it names the columns, those are taken.
  bool readHeader(const std::vector<Cell>& row) {
    const auto find = [&](auto isHeading) {
      size_t column = 0;
      while (column < row.size() && !isHeading(termIn(row, column))) ++column;
      return column;
    };
    const size_t from = find(isSourceHeading);
    const size_t to = find(isTargetHeading);
    if (from < row.size() && to < row.size()) {
      *this = {from, to, true};
      return true;
    }
    if (termIn(row, 1).empty()) return from == 0;
    const std::string first = languageOfHeading(termIn(row, 0));
    const std::string second = languageOfHeading(termIn(row, 1));
    return (from == 0 || !first.empty()) && (to == 1 || !second.empty()) && first != second;
  }

  size_t source = 0;
  size_t target = 1;
  bool areNamed = false;
};

}  // namespace

std::vector<Term> readGlossary(const std::string& file) {
  const std::string text = readText(file, kMaxGlossaryBytes);
  const SavedTable table(text, file);
  DelimitedReader reader = table.reader();
  std::vector<Cell> row;

  GlossaryColumns columns;
  std::vector<Term> terms;
  std::map<std::string, std::pair<std::string, size_t>> targetsAndLines;
  for (bool mayBeHeader = true; reader.next(row);) {
    table.requireClosedQuotes(row, reader.line());
    Term term{termIn(row, columns.source), termIn(row, columns.target)};
    // The rows of one cell above a header are a title, or terms to keep.
    if (mayBeHeader && (terms.empty() || !term.target.empty())) {
      const bool isHeader = columns.readHeader(row);
      mayBeHeader = !isHeader && term.target.empty();
      if (columns.areNamed) {
        terms.clear();
        targetsAndLines.clear();
      }
      if (isHeader) continue;
    }
    if (term.source.empty() && term.target.empty()) continue;
    if (term.source.empty())
      throwError("{}:{}: the translation '{}' has no term", file, reader.line(), term.target);
    if (std::ranges::any_of(term.source + term.target, [](unsigned char c) { return c < ' '; }))
      throwError("{}:{}: the row has a control character", file, reader.line());
    const std::string& target = term.target.empty() ? term.source : term.target;
    const auto [known, isNew] = targetsAndLines.try_emplace(term.source, target, reader.line());
    if (const auto& [earlier, line] = known->second; earlier != target) {
      throwError("{}:{}: '{}' is translated as '{}' here, but as '{}' in line {}", file,
                 reader.line(), term.source, target, earlier, line);
    }
    if (isNew) terms.push_back(std::move(term));
  }
  return terms;
}

}  // namespace weft::nmt
