#include "text/parallel_reader.h"

#include <algorithm>

#include "weft/error.h"

namespace weft::nmt {

ParallelReader::ParallelReader(const std::vector<std::string>& files) {
  if (std::ranges::count(files, "stdin") > 1) throwError("only one file can be stdin");
  for (const std::string& file : files) readers_.emplace_back(file);
  const LineReader* counted = nullptr;
  for (LineReader& reader : readers_) {
    const std::optional<size_t> count = reader.countLines();
    if (!count) continue;
    if (counted && count != lines_) {
      throwError("{} has {} lines, but {} has {}; the sides of a corpus must match line by line",
                 counted->name(), lines_.value_or(0), reader.name(), *count);
    }
    counted = &reader;
    lines_ = count;
  }
}

bool ParallelReader::appendLine(Block& block) {
  const LineReader* ended = nullptr;
  const LineReader* longer = nullptr;
  for (size_t i = 0; i < readers_.size(); ++i) {
    std::string line;
    const bool read = readers_[i].next(line);
    (read ? longer : ended) = &readers_[i];
    if (read) block[i].push_back(std::move(line));
  }
  if (ended && longer) {
    throwError("{} has {} lines, but {} has more; the sides of a corpus must match line by line",
               ended->name(), ended->linesRead(), longer->name());
  }
  return !ended;
}

bool ParallelReader::next(Block& block, size_t maxLines) {
  constexpr size_t kMaxBlockBytes = size_t{16} << 20;
  block.assign(readers_.size(), {});
  size_t bytes = 0;
  while (appendLine(block)) {
    for (const auto& lines : block) bytes += sizeof(std::string) + lines.back().size();
    if (block[0].size() >= maxLines || bytes >= kMaxBlockBytes) break;
    if (!std::ranges::all_of(readers_, &LineReader::ready)) break;
  }
  return !block[0].empty();
}

}  // namespace weft::nmt
