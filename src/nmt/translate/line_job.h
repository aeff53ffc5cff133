#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "log/log.h"
#include "options/parsed/translation.h"
#include "prose/alphabet.h"
#include "search/scheduler.h"
#include "system/system.h"
#include "text/parallel_reader.h"

namespace weft::nmt {

/// What translating and scoring share: a loaded model, its scheduler, and the way from lines to its
/// words. Any number of threads may use it, but only one may stream.
class LineJob {
 public:
  using Block = ParallelReader::Block;

  explicit LineJob(System system);

  const System& system() const { return system_; }
  const BatchOptions& batches() const { return options_.batches; }
  Scheduler& scheduler() { return scheduler_; }
  const Alphabet& alphabet() const { return alphabet_; }
  Log& log() { return log_; }
  /// How many lines of the stream came before the block in hand.
  size_t linesBefore() const { return linesBefore_; }

  /// Its errors name that line of the block.
  Framing::Source framed(const Framing& framing, std::string_view text, size_t line) const;
  /// Text of that line of the block. A source without words is its `</s>` alone.
  Sentence encodeSource(const Framing& framing, std::string_view text, size_t line,
                        bool mayCrop = true);
  Sentence encodeTarget(const Framing& framing, std::string_view text, size_t line);

  void warnOnce(const std::string& warning);
  /// Logs them. What follows a colon is the user's text, which is left out unless it `logsText`.
  void warnOfLine(size_t line, const std::vector<std::string>& warnings, bool logsText);
  /// Notes that so many more lines, with so many target words, are done.
  void progress(double lines, size_t words);
  /// Writes to the output what `answer` says to each block, and to an empty one at the end.
  void stream(ParallelReader reader, const std::function<std::string(const Block&)>& answer);
  /// Writes to the output what `make` returns, which tells its argument how many lines it has to
  /// do.
  void writeWhole(const std::function<std::string(const std::function<void(size_t)>&)>& make);

 private:
  void logTimeSince(std::chrono::steady_clock::time_point start);
  Sentence encode(std::string_view text, const Vocabulary& vocabulary, const char* side,
                  size_t line, bool mayCrop = true);

  System system_;
  JobOptions options_;
  Alphabet alphabet_;
  Log log_;
  std::mutex logging_;
  std::set<std::string> warned_;
  double linesDone_ = 0;
  size_t linesBefore_ = 0;
  std::optional<size_t> linesInAll_;
  Scheduler scheduler_;
};

}  // namespace weft::nmt
