// Two columns of CSV or TSV, as spreadsheets save them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "documents/encoded_document.h"
#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "memories/formats.h"
#include "memories/language_choice.h"
#include "memories/plain_text.h"
#include "text/delimited.h"
#include "text/headings.h"
#include "text/tokens.h"
#include "tokens/languages.h"

namespace weft::nmt {
namespace {

using Headings = std::vector<std::string>;
/// The source's and the target's, from 0.
using ColumnPair = std::array<size_t, 2>;

/// Up to the last cell that has text.
Headings textsOfCells(const std::vector<Cell>& row) {
  Headings texts;
  texts.reserve(row.size());
  for (const Cell& cell : row) texts.push_back(plainLineOf(std::string_view(cell.text)));
  while (!texts.empty() && texts.back().empty()) texts.pop_back();
  return texts;
}

/// What a row says about its columns, if it is a header.
struct TableHeader {
  TableHeader(const Headings& row, const MemoryOptions& options) {
    std::vector<std::string> tags;
    std::set<std::string> all;
    std::string first;
    for (const std::string& heading : row) {
      const std::string language = languageOfHeading(heading);
      const bool isCode = looksLikeLanguage(lowerCase(heading));
      const bool isAskedFor =
          isCode && (heading == options.sourceLanguage || heading == options.targetLanguage);
      tags.push_back(isAskedFor || (isCode && !language.empty()) ? heading : language);
      if (tags.back().empty()) continue;
      all.insert(tags.back());
      if (first.empty()) first = tags.back();
    }
    if (all.size() > 1) choose(tags, LanguageChoice(all, all.size() == 2 ? first : "", options));
    const auto find = [&](auto isHeading) -> size_t {
      return std::ranges::find_if(row, isHeading) - row.begin();
    };
    const ColumnPair sides{find(isSourceHeading), find(isTargetHeading)};
    if (!columns && std::ranges::max(sides) < row.size()) columns = sides;
  }

  void choose(const std::vector<std::string>& tags, const LanguageChoice& choice) {
    obstacle = choice.obstacle();
    if (!choice.isMade()) return;
    ColumnPair found{};
    for (size_t side = 0; side < found.size(); ++side) {
      const LanguageChoice::Ranks& ranks = side == 0 ? choice.source : choice.target;
      std::vector<int> ofColumns;
      ofColumns.reserve(tags.size());
      for (const std::string& tag : tags)
        ofColumns.push_back(ranks.contains(tag) ? ranks.at(tag) : 0);
      const auto best = std::ranges::max_element(ofColumns);
      found[side] = best - ofColumns.begin();
      if (std::ranges::count(ofColumns, *best) == 1) continue;
      obstacle = fmt::format("several columns are in {}", tags[found[side]]);
      return;
    }
    columns = found;
  }

  std::optional<ColumnPair> columns;
  /// Why there are none, if the row does name languages.
  std::string obstacle;
};

class PairTable {
 public:
  PairTable(std::string text, const std::string& name, const MemoryOptions& options)
      : document_(std::move(text), name), options_(options), table_(document_.body(), name) {
    // A title and notes may stand above the header.
    constexpr size_t kMostRowsAbove = 10;
    forEachRow([&](size_t line, Headings row) {
      top_.emplace_back(line, std::move(row));
      return top_.size() < kMostRowsAbove;
    });
    if (top_.empty()) reject(1, "it is empty");
    options.columns.empty() ? findColumns() : findNamedColumns();
  }

  PairsOfFile pairs() {
    const auto nameOf = [&](size_t column) {
      return column < header_.size() ? fmt::format("'{}'", excerpt(header_[column]))
                                     : std::to_string(column + 1);
    };
    PairsOfFile result{.direction = fmt::format("from column {} into column {}",
                                                nameOf(columns_[0]), nameOf(columns_[1]))};
    size_t singleCells = 0;
    forEachRow([&](size_t line, Headings row) {
      // Files that have been joined repeat their header.
      if (line <= headerLine_ || row == header_) return true;
      if (row.size() > width_) {
        reject(line, "the row has {} cells, not {}; {}", row.size(), width_,
               header_.empty() ? "name the source and the target with --columns"
                               : "put quotes around a cell that holds the separator");
      }
      if (row.size() == 1) ++singleCells;
      row.resize(std::max(row.size(), std::ranges::max(columns_) + 1));
      MemoryPair pair{std::move(row[columns_[0]]), std::move(row[columns_[1]])};
      if (isBlank(pair.source) || isBlank(pair.target)) {
        ++result.leftOut;
      } else {
        result.pairs.push_back(std::move(pair));
      }
      return true;
    });
    // Some lines of plain text have a comma too.
    if (header_.empty() && options_.columns.empty() && singleCells > result.pairs.size())
      rejectOneColumn();
    return result;
  }

 private:
  template <class... Args>
  [[noreturn]] void reject(size_t line, std::string_view cause, const Args&... arguments) const {
    rejectDocument(document_.name(), line, cause, arguments...);
  }

  [[noreturn]] void rejectOneColumn() const {
    reject(top_[0].first,
           "most rows have only one cell; give the source's and the target's file, or a table with "
           "a header");
  }

  /// Those that are not blank, for as long as `use` returns true.
  template <class Use>
  void forEachRow(const Use& use) {
    DelimitedReader reader = table_.reader();
    for (std::vector<Cell> row; reader.next(row);) {
      table_.requireClosedQuotes(row, reader.line());
      cells_ = row.size();
      if (Headings texts = textsOfCells(row);
          !texts.empty() && !use(reader.line(), std::move(texts)))
        return;
    }
  }

  void takeHeader(size_t line, const Headings& row) {
    headerLine_ = line;
    header_ = row;
    // A spreadsheet gives each row all its cells, also under a heading that is empty.
    forEachRow([&](size_t own, const Headings& /*row*/) { return own < line; });
    width_ = cells_;
  }

  /// `ID` and `No` are also the codes of languages, but not above a column of numbers.
  Headings headingsOfText(size_t line, Headings row) const {
    for (size_t column = 0; row.size() > 2 && column < row.size(); ++column) {
      bool isFilled = false;
      bool hasText = false;
      for (const auto& [own, below] : top_) {
        if (own <= line || column >= below.size()) continue;
        isFilled = isFilled || !isBlank(below[column]);
        hasText = hasText || below[column].find_first_not_of("0123456789.,- ") != std::string::npos;
      }
      if (isFilled && !hasText) row[column].clear();
    }
    return row;
  }

  void findColumns() {
    const bool hasLanguages = !options_.sourceLanguage.empty() && !options_.targetLanguage.empty();
    std::optional<size_t> firstWide;
    std::string obstacle;
    for (const auto& [line, row] : top_) {
      if (std::ranges::count(row, "") + 1 >= std::ssize(row)) continue;
      const TableHeader header(headingsOfText(line, row), options_);
      // Further down, two words that happen to be codes are more likely a pair.
      const bool isCertain = hasLanguages || std::ranges::any_of(row, isSourceHeading);
      if (header.columns && (!firstWide || isCertain)) {
        columns_ = *header.columns;
        return takeHeader(line, row);
      }
      if (!firstWide) obstacle = header.obstacle;
      if (!firstWide) firstWide = line;
    }
    if (!firstWide) rejectOneColumn();
    if (!obstacle.empty()) reject(*firstWide, "{}; --columns names two columns", obstacle);
    columns_ = {0, 1};
    width_ = 2;
  }

  void findNamedColumns() {
    const std::vector<std::string>& names = options_.columns;
    const auto isNumber = [](const std::string& name) {
      return skipAny(name, 0, kAsciiDigits) == name.size();
    };
    const auto columnIn = [&](const Headings& row, const std::string& name) -> size_t {
      size_t number = 0;
      std::from_chars(name.data(), name.data() + name.size(), number);
      if (isNumber(name)) return number - 1;
      const auto exact = std::ranges::find(row, name);
      if (exact != row.end()) return exact - row.begin();
      return std::ranges::find(row, lowerCase(name), lowerCase) - row.begin();
    };
    const bool areNumbers = std::ranges::all_of(names, isNumber);
    bool isFound = false;
    for (const auto& [line, row] : top_) {
      const ColumnPair own{columnIn(row, names[0]), columnIn(row, names[1])};
      if (std::ranges::max(own) >= row.size()) continue;
      if (own[0] == own[1]) reject(line, "--columns names one column twice");
      columns_ = own;
      isFound = true;
      if (!areNumbers || TableHeader({row[own[0]], row[own[1]]}, options_).columns)
        return takeHeader(line, row);
    }
    if (isFound) return;
    const auto& [line, widest] =
        *std::ranges::max_element(top_, {}, [](const auto& entry) { return entry.second.size(); });
    reject(line, "it lacks the column '{}' or '{}'; this row has '{}'", names[0], names[1],
           excerpt(fmt::to_string(fmt::join(widest, "', '")), 400));
  }

  LinedDocument document_;
  const MemoryOptions& options_;
  SavedTable table_;
  /// The first rows, with their lines.
  std::vector<std::pair<size_t, Headings>> top_;
  /// Of the row that was read last, blank ones included.
  size_t cells_ = 0;
  Headings header_;
  size_t headerLine_ = 0;
  ColumnPair columns_{};
  size_t width_ = SIZE_MAX;
};

}  // namespace

PairsOfFile readTablePairs(const std::string& bytes, const std::string& name,
                           const MemoryOptions& options) {
  if (!options.columns.empty() && options.columns.size() != 2)
    throwError("option 'columns' takes two, the source's and the target's, not {}",
               options.columns.size());
  // Excel saves "Unicode text" in UTF-16, with a byte-order mark.
  return PairTable(EncodedDocument(bytes, "", name).source(), name, options).pairs();
}

bool namesLanguages(std::string_view line, const MemoryOptions& options) {
  if (options.sourceLanguage.empty() || options.targetLanguage.empty() || !isUtf8(line))
    return false;
  return std::ranges::any_of(std::string_view("\t,;"), [&](char delimiter) {
    std::vector<Cell> row;
    DelimitedReader(line, delimiter).next(row);
    return TableHeader(textsOfCells(row), options).columns.has_value();
  });
}

}  // namespace weft::nmt
