#include "text/parallel_reader.h"

#include <algorithm>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

ParallelReader::ParallelReader(const std::vector<std::string>& files, size_t fields)
    : fields_(fields) {
  if (std::ranges::count(files, "stdin") > 1) throwError("only one file can be stdin");
  for (const std::string& file : files) readers_.emplace_back(file);
}

std::optional<size_t> ParallelReader::countLines() {
  if (!std::ranges::all_of(readers_, &LineReader::isRegularFile)) return std::nullopt;
  size_t lines = 0;
  for (Row row; next(row);) ++lines;
  for (LineReader& reader : readers_) reader.rewind();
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

bool ParallelReader::next(Row& row) {
  row.resize(readers_.size());
  const bool isRead = readers_[0].next(row[0]);
  for (size_t i = 1; i < readers_.size(); ++i) {
    if (readers_[i].next(row[i]) != isRead) refuseUnequal(readers_[0], readers_[i]);
  }
  if (!isRead || fields_ == 1) return isRead;

  const std::string line = isBlank(row[0]) ? std::string(fields_ - 1, '\t') : std::move(row[0]);
  if (const size_t found = std::ranges::count(line, '\t') + 1; found != fields_) {
    throwError("{}:{}: expected {} tab-separated fields, but the line has {}", readers_[0].name(),
               readers_[0].linesRead(), fields_, found);
  }
  row.clear();
  for (size_t start = 0; row.size() < fields_; start += row.back().size() + 1)
    row.push_back(line.substr(start, line.find('\t', start) - start));
  return true;
}

bool ParallelReader::ready(std::chrono::milliseconds patience) {
  return std::ranges::all_of(readers_, [&](LineReader& reader) { return reader.ready(patience); });
}

bool ParallelReader::next(Block& block, size_t maxLines) {
  constexpr size_t kMaxBlockBytes = size_t{16} << 20;
  block.assign(readers_.size() * fields_, {});
  size_t bytes = 0;
  for (Row row; next(row);) {
    for (size_t i = 0; i < row.size(); ++i)
      bytes += sizeof(std::string) + block[i].emplace_back(std::move(row[i])).size();
    if (block[0].size() >= maxLines || bytes >= kMaxBlockBytes || !ready()) break;
  }
  return !block[0].empty();
}

}  // namespace weft::nmt
