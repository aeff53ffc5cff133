#include "text/glossary_file.h"

#include <unicode/locid.h>

#include <algorithm>
#include <map>
#include <set>

#include "text/characters.h"
#include "text/delimited.h"
#include "text/line_reader.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr size_t kMaxGlossaryBytes = size_t{64} << 20;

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

char glossaryDelimiter(std::string_view table, const std::string& file) {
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

/// The code of the language that `de`, `pt-BR`, `German` or `Deutsch` stands for, or nothing.
std::string languageOfHeading(const std::string& heading) {
  const std::string word(
      trimmed(std::string_view(heading).substr(0, heading.find_first_of("-_("))));
  const auto wanted = icu::UnicodeString::fromUTF8(word);
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    // Among the three-letter codes and their names are too many common words.
    if (std::string_view(*code).size() != 2) continue;
    const icu::Locale language(*code);
    if (lowerCase(word) == *code || word == language.getISO3Language()) return *code;
    for (const char* reader : {"en", "de", "es", "fr", *code}) {
      icu::UnicodeString name;
      if (language.getDisplayLanguage(reader, name).caseCompare(wanted, 0) == 0) return *code;
    }
  }
  return {};
}

struct GlossaryColumns {
  /// Whether the row is a header. If it names the columns, those are taken.
  bool readHeader(const std::vector<Cell>& row) {
    const auto find = [&](const std::set<std::string>& words) {
      for (size_t i = 0; i < row.size(); ++i) {
        std::string heading = replaced(lowerCase(termIn(row, i)), "_", " ");
        for (const char* filler : {" term", " text", " language"})
          heading = replaced(heading, filler, "");
        if (words.contains(heading)) return i;
      }
      return row.size();
    };
    const size_t from = find({"source", "src", "term", "terms", "original", "word"});
    const size_t to = find({"target", "tgt", "trg", "translation", "translations", "translated"});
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
  const std::string table = readText(file, kMaxGlossaryBytes);
  // Excel's own way to name the delimiter.
  const bool namesDelimiter = table.starts_with("sep=") && table.find('\n') == 5;
  const char delimiter = namesDelimiter ? table[4] : glossaryDelimiter(table, file);
  DelimitedReader reader(table, delimiter);
  std::vector<Cell> row;
  if (namesDelimiter) reader.next(row);

  GlossaryColumns columns;
  std::vector<Term> terms;
  std::map<std::string, std::pair<std::string, size_t>> targetsAndLines;
  for (bool mayBeHeader = true; reader.next(row);) {
    if (delimiter != '\t' && std::ranges::any_of(row, hasStrayQuote))
      throwError("{}:{}: a quote opens a cell, but does not close it", file, reader.line());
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
