#pragma once

#include <chrono>
#include <string>

#include "log/log.h"
#include "options/parsed/training.h"
#include "train/training_state.h"
#include "weft/nmt/trainer.h"

namespace weft::nmt {

/// The `Ep. 1 : Up. 1000 : ...` lines of the log.
class Display {
 public:
  explicit Display(DisplayOptions options) : options_(std::move(options)) {}

  void startClock() { since_ = std::chrono::steady_clock::now(); }
  /// Adds an update, which `state.progress` already counts, and logs a line if one is due. A
  /// cost per word is divided by `count`.
  void add(const Update& update, double count, TrainingState& state, Log& log);
  /// Logs the updates since the last line, if a run has ended before it could say much.
  void finish(TrainingState& state, Log& log) const;
  /// For the progress bar, with the loss per word of the last few updates.
  std::string label(const optim::Progress& progress) const;

 private:
  bool isDue(const TrainingState& state) const;
  void show(TrainingState& state, Log& log) const;
  double cost(const TrainingState& state) const;

  DisplayOptions options_;
  std::chrono::steady_clock::time_point since_;
  /// Unlike the count in the state, without those from before a restart.
  size_t labelsTimed_ = 0;
  size_t lastLabels_ = 0;
  /// The sentences of the last update's epoch, up to that update.
  uint64_t lastSentences_ = 0;
  /// Sums in which each update counts for less than the one after it.
  double recentCost_ = 0;
  double recentCount_ = 0;
};

}  // namespace weft::nmt
