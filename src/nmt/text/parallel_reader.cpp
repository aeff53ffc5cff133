#include "text/parallel_reader.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

ParallelReader::ParallelReader(const std::vector<std::string>& files, size_t fields, Form form)
    : fields_(fields), form_(form) {
  if (std::ranges::count(files, "stdin") > 1) throwError("only one file can be stdin");
  for (const std::string& file : files)
    readers_.emplace_back(LineReader(file), fields, form == Form::corpus || fields > 1);
}

ParallelReader::ParallelReader(std::string name, std::string text, size_t fields, Form form)
    : ParallelReader(std::vector<std::string>(), fields, form) {
  readers_.emplace_back(LineReader(std::move(name), std::move(text)), fields,
                        form == Form::corpus || fields > 1);
}

std::optional<size_t> ParallelReader::countLines() {
  const auto isRegular = [](RecordReader& reader) { return reader.lines().isRegularFile(); };
  if (!std::ranges::all_of(readers_, isRegular)) return std::nullopt;
  size_t lines = 0;
  for (Row row; next(row);) ++lines;
  for (RecordReader& reader : readers_) reader.lines().rewind();
  blankRows_ = 0;
  hasEnded_ = false;
  return lines;
}

void ParallelReader::refuseUnequal(LineReader& first, LineReader& second) {
  constexpr const char* kRule = "the sides of a corpus must match line by line";
  const bool isFirstLonger = first.linesRead() > second.linesRead();
  LineReader& longer = isFirstLonger ? first : second;
  const LineReader& shorter = isFirstLonger ? second : first;
  if (!longer.isRegularFile()) {
    throwError("{} has {} lines, but {} has more; {}", shorter.name(), shorter.linesRead(),
               longer.name(), kRule);
  }
  for (std::string line; longer.next(line);) {
  }
  throwError("{} has {} lines, but {} has {}; {}", first.name(), first.linesRead(), second.name(),
             second.linesRead(), kRule);
}

bool ParallelReader::readRow(Row& row) {
  for (bool hasMore = true; hasMore; row.clear()) {
    std::optional<size_t> ended, withText;
    hasMore = false;
    RecordReader::Record record;
    for (size_t i = 0; i < readers_.size(); ++i) {
      if (!readers_[i].next(record)) {
        ended = i;
        continue;
      }
      hasMore = true;
      if (!withText && !std::ranges::all_of(record, isBlank)) withText = i;
      std::ranges::move(record, std::back_inserter(row));
    }
    if (!ended) return true;
    if (withText)
      refuseUnequal(readers_[std::min(*ended, *withText)].lines(),
                    readers_[std::max(*ended, *withText)].lines());
  }
  return false;
}

void ParallelReader::advance() {
  Row row;
  try {
    hasEnded_ = !readRow(row);
  } catch (const Error&) {
    hasEnded_ = true;
    error_ = std::current_exception();
  }
  const bool hasText = !hasEnded_ && !std::ranges::all_of(row, isBlank);
  if (form_ == Form::wrapped && hasText) {
    paragraph_.append(paragraph_.empty() ? "" : " ").append(trimmed(row[0]));
    if (paragraph_.size() <= LineReader::kMaxLineBytes) return;
  }
  if (!paragraph_.empty()) rows_.push_back({std::exchange(paragraph_, {})});
  if (hasEnded_ || (form_ == Form::wrapped && hasText)) return;
  if (form_ == Form::corpus && !hasText) {
    ++blankRows_;
  } else {
    rows_.push_back(std::move(row));
  }
}

bool ParallelReader::next(Row& row) {
  while (!hasAnswer()) advance();
  if (rows_.empty()) {
    if (error_) std::rethrow_exception(error_);
    return false;
  }
  if (blankRows_ > 0) {
    --blankRows_;
    row.assign(rows_.front().size(), {});
  } else {
    row = std::move(rows_.front());
    rows_.pop_front();
  }
  return true;
}

bool ParallelReader::ready(std::chrono::milliseconds patience) {
  const auto isReady = [&](RecordReader& reader) { return reader.lines().ready(patience); };
  try {
    while (!hasAnswer() && std::ranges::all_of(readers_, isReady)) advance();
  } catch (const Error&) {
    hasEnded_ = true;
    error_ = std::current_exception();
  }
  return hasAnswer();
}

bool ParallelReader::next(Block& block, size_t maxLines) {
  constexpr size_t kMaxBlockBytes = size_t{16} << 20;
  block.assign(readers_.size() * fields_, {});
  size_t bytes = 0;
  for (Row row; next(row);) {
    for (size_t i = 0; i < row.size(); ++i)
      bytes += sizeof(std::string) + block[i].emplace_back(std::move(row[i])).size();
    if (block[0].size() >= maxLines || bytes >= kMaxBlockBytes || !ready() || rows_.empty()) break;
  }
  return !block[0].empty();
}

}  // namespace weft::nmt
