#pragma once

#include "data/epoch.h"
#include "log/log.h"
#include "options/parsed/training.h"
#include "train/training_state.h"

namespace weft::nmt {

/// The batches of a run, epoch after epoch, with what the log says about the corpus.
class Feed {
 public:
  /// `corpus` is empty for a pipe. `whileWaiting` may throw.
  Feed(const System& system, const TrainingOptions& options, size_t workers,
       std::optional<CorpusSummary> corpus, TrainingState& state, Log& log,
       std::function<void()> whileWaiting);

  /// Empty at the end of an epoch, or of the pipe.
  Examples next();
  /// For the batch that came last, if it could not be trained on: it comes again.
  void takeBack(const Examples& batch);
  /// Whether that was the end of the pipe, after which nothing comes.
  bool hasRunDry() const { return hasRunDry_; }
  /// Says what has been left out, unless that has been said.
  void reportCounts();
  /// 0 for a pipe.
  double fractionOfEpoch() const;

 private:
  /// False if the position is in the middle of another corpus.
  bool start();
  void closeEpoch();

  const System& system_;
  /// With the batches of the whole team.
  DataOptions data_;
  std::optional<CorpusSummary> corpus_;
  TrainingState& state_;
  Log& log_;
  std::function<void()> whileWaiting_;
  UPtr<Epoch> epoch_;
  bool hasStarted_ = false;
  bool hasRunDry_ = false;
  uint64_t linesReported_ = 0;
};

}  // namespace weft::nmt
