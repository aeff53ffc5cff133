#include "documents/markdown/tables.h"

#include <algorithm>

#include "documents/html/tags.h"
#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Such as `|:-|-:|`. Without a pipe or a colon, it would underline a heading.
bool isDelimiterRow(std::string_view row, std::string_view header) {
  if (header.empty() || row.find_first_of("|:") == std::string_view::npos) return false;
  if (!row.starts_with('|') && header.find('|') == std::string_view::npos) return false;
  const std::vector<std::string_view> cells = splitAt(row, '|');
  return !cells.empty() && std::ranges::all_of(cells, [](std::string_view cell) {
    cell = trimmed(cell);
    if (cell.starts_with(':')) cell.remove_prefix(1);
    if (cell.ends_with(':')) cell.remove_suffix(1);
    return !cell.empty() && skipAny(cell, 0, "-") == cell.size();
  });
}

/// A heading, a fence or a block of HTML, which md4c would take for one more row.
bool interruptsTable(std::string_view line) {
  if (line.starts_with('#')) return byteAt(line, skipAny(line, 0, "#")) == ' ';
  if (line.starts_with("```")) return line.find('`', skipAny(line, 0, "`")) == std::string::npos;
  const auto tag = htmlTagAt(line, 0);
  return line.starts_with("~~~") || line.starts_with("<!--") || line.starts_with("<script") ||
         line.starts_with("<style") || (tag && tag->kind == MarkupPiece::Kind::boundary);
}

}  // namespace

SpacedTables::SpacedTables(std::string_view source)
    : source_(source), anchors_{{0, 0, source.size()}} {
  // The last line, unless it is blank or a delimiter row. One of those may also be a row of
  // dashes in a table, which does no harm: its cells are then read as those of two tables.
  std::string_view header;
  bool isInTable = false;
  for (const std::string_view line : lineViews(source)) {
    const std::string_view prefix = line.substr(0, skipAny(line, 0, " \t>"));
    const std::string_view row = trimmed(line.substr(prefix.size()));
    const auto addBlankLineBefore = [&](std::string_view next) {
      replace(next.substr(0, 0), std::string(prefix) + '\n');
    };
    if (isDelimiterRow(row, header)) {
      addBlankLineBefore(header);
      // md4c drops the cells that have no column, and spare columns stay empty.
      std::string columns = "|---";
      for (auto n = std::max(std::ranges::count(row, '|'), std::ranges::count(header, '|')); n > 0;
           --n)
        columns += "|---";
      replace(row, columns);
      header = {};
      isInTable = true;
      continue;
    }
    const bool interrupts = isInTable && interruptsTable(row);
    if (interrupts) addBlankLineBefore(line);
    isInTable = isInTable && !interrupts && !row.empty();
    header = row.empty() ? row : line;
  }
  text_ += source.substr(anchors_.back().inSource);
}

void SpacedTables::replace(std::string_view part, std::string_view by) {
  Anchor& last = anchors_.back();
  const size_t start = last.endInSource = part.data() - source_.data();
  text_.append(source_, last.inSource, start - last.inSource) += by;
  anchors_.push_back({text_.size(), start + part.size(), source_.size()});
}

size_t SpacedTables::placeInSource(size_t place) const {
  const Anchor& anchor = std::ranges::upper_bound(anchors_, place, {}, &Anchor::inText)[-1];
  return std::min(anchor.inSource + place - anchor.inText, anchor.endInSource);
}

std::string_view SpacedTables::sourceOf(std::string_view part) const {
  const size_t place = part.data() - text_.data();
  const size_t start = placeInSource(place);
  return source_.substr(start, placeInSource(place + part.size()) - start);
}

}  // namespace weft::nmt
