#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "log/log.h"
#include "model/system.h"
#include "text/parallel_reader.h"

namespace weft::nmt {

/// What translating and scoring share: a loaded model, and the way from lines to its batches.
class LineJob {
 public:
  using Block = ParallelReader::Block;
  /// Deals with a batch, made of these lines of a block, and returns how many target words it had.
  using BatchWork = std::function<size_t(const SentencePairs&, const std::vector<size_t>& lines)>;

  LineJob(const Options& options, const std::string& model);

  const System& system() const { return system_; }
  Log& log() { return log_; }
  /// How many lines of the stream came before the block in hand.
  size_t linesBefore() const { return linesBefore_; }

  /// `block` holds source lines, or those and target lines.
  void forEachBatch(const Block& block, const BatchWork& work);
  /// Writes to `output` what `answer` says to each block of `files`, and to an empty one at the
  /// end.
  void stream(const std::vector<std::string>& files,
              const std::function<std::string(const Block&)>& answer);

 private:
  Sentences encode(const std::vector<std::string>& lines, const Vocabulary& vocabulary,
                   const char* side);

  System system_;
  Log log_;
  BatchOptions batches_;
  size_t linesBefore_ = 0;
  std::optional<size_t> linesInAll_;
};

/// The field ` ||| WordScores= ...` of an output line.
std::string wordScoresField(const std::vector<float>& scores);

}  // namespace weft::nmt
