#include "text/record_reader.h"

#include <algorithm>

#include "text/delimited.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// Drops surplus empty fields at the end, fills a blank record up, and says whether it then fits.
bool fitFields(RecordReader::Record& record, size_t fields) {
  while (record.size() > fields && record.back().empty()) record.pop_back();
  if (std::ranges::all_of(record, isBlank) && fields > 1) record.assign(fields, {});
  return record.size() == fields;
}

RecordReader::Record plainFields(std::string_view line, size_t fields) {
  if (fields == 1) return {std::string(line.substr(0, line.find_last_not_of('\t') + 1))};
  RecordReader::Record record;
  for (size_t start = 0; start <= line.size(); start += record.back().size() + 1)
    record.emplace_back(line.substr(start, line.find('\t', start) - start));
  return record;
}

/// The record that starts with `line`, as a spreadsheet writes it.
struct QuotedRecord {
  QuotedRecord(std::string line, LineReader& rest) {
    for (size_t at = 0;; ++at) {
      std::string& field = fields.emplace_back();
      if (line[at] == '"') {
        if (!readQuoted(line, ++at, rest, field)) return;
      } else {
        field = line.substr(at, line.find('\t', at) - at);
        at += field.size();
        if (field.find('"') != std::string::npos) return;
      }
      isValid = at == line.size();
      if (isValid || line[at] != '\t') return;
    }
  }

  /// Leaves `at` behind the closing quote. Line breaks and tabs in a cell become spaces.
  bool readQuoted(std::string& line, size_t& at, LineReader& rest, std::string& field) {
    for (; field.size() <= LineReader::kMaxLineBytes; at = 0) {
      const size_t close = closingQuote(line, at);
      const std::string part = line.substr(at, close - at);
      hasInnerQuote = hasInnerQuote || part.find('"') != std::string::npos;
      spansSeparators = spansSeparators || part.find('\t') != std::string::npos;
      field += replaced(replaced(part, "\"\"", "\""), "\t", " ");
      if (close != std::string::npos) {
        at = close + 1;
        return field.size() <= LineReader::kMaxLineBytes;
      }
      if (!rest.next(line)) return false;
      spansSeparators = true;
      field += ' ';
    }
    return false;
  }

  RecordReader::Record fields;
  bool isValid = false;
  bool spansSeparators = false;
  bool hasInnerQuote = false;
};

}  // namespace

bool RecordReader::wholeFileIsQuoted() const {
  const std::string file = lines_.name() == "stdin" ? "/dev/stdin" : lines_.name();
  bool spansSeparators = false;
  bool hasInnerQuote = false;
  LineReader reader(file);
  for (std::string line; reader.next(line);) {
    if (line.find('"') == std::string::npos) continue;
    QuotedRecord record(line, reader);
    if (!record.isValid || !fitFields(record.fields, fields_)) return false;
    spansSeparators = spansSeparators || record.spansSeparators;
    hasInnerQuote = hasInnerQuote || record.hasInnerQuote;
  }
  // Without tabs, lines of direct speech look the same, unless a quote is doubled.
  if (fields_ == 1) return hasInnerQuote && !spansSeparators;
  if (!spansSeparators) return true;
  // A quotation that opens in one line and closes in a later one is no cell, if each line is whole.
  reader.rewind();
  for (std::string line; reader.next(line);) {
    if (Record record = plainFields(line, fields_); !fitFields(record, fields_)) return true;
  }
  return false;
}

bool RecordReader::next(Record& record) {
  std::string line;
  if (!lines_.next(line)) return false;
  if (!isQuoted_ && line.find('"') != std::string::npos) isQuoted_ = wholeFileIsQuoted();
  const bool isQuoted = isQuoted_.value_or(false) && line.find('"') != std::string::npos;
  record = isQuoted ? QuotedRecord(std::move(line), lines_).fields : plainFields(line, fields_);
  if (!fitFields(record, fields_)) {
    throwError("{}:{}: expected {} tab-separated fields, but the line has {}", lines_.name(),
               lines_.linesRead(), fields_, record.size());
  }
  return true;
}

}  // namespace weft::nmt
