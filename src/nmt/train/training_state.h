#pragma once

#include <limits>
#include <map>
#include <string>

#include "weft/nmt/model.h"
#include "weft/optim/loss_scale.h"
#include "weft/optim/schedule.h"

namespace weft::nmt {

/// An exponentially weighted mean and variance.
struct RunningMoments {
  void add(double value, uint64_t earlierValues);
  double mean = 0;
  double variance = 0;
};

/// How a validation metric has fared. Lower is better.
struct MetricHistory {
  double best = std::numeric_limits<float>::max();
  uint64_t stalled = 0;
};

/// All that a resumed run needs besides parameters and the optimizer's memory.
struct TrainingState {
  /// As Marian's `progress.yml`, plus the random state under keys of weft's own.
  void read(const std::string& yaml, const std::string& origin);
  std::string toYaml() const;

  optim::Schedule schedule;
  /// Only for float16.
  optim::LossScale lossScale;
  /// The updates in a row that were skipped although the loss could not be scaled down.
  uint64_t divergent = 0;
  optim::Progress progress;
  /// Before the last update.
  optim::Progress previous;
  uint64_t batchesInEpoch = 0;
  uint64_t sentencesInEpoch = 0;

  /// Since the last line of the log.
  CostTotal shown;
  uint64_t updatesShown = 0;
  RunningMoments gradientNorm;
  RunningMoments logGradientNorm;

  /// The metric whose stalls `progress` counts.
  std::string firstMetric;
  std::map<std::string, MetricHistory> metrics;

  /// With the epoch's number it decides the batches.
  uint64_t seed = 0;
  /// The graph's, which draws the dropout masks.
  uint64_t randomState = 0;
};

}  // namespace weft::nmt
