#pragma once

#include <cmath>
#include <map>
#include <string>

#include "data/epoch.h"
#include "data/seeds.h"
#include "train/curves.h"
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

/// How a validation metric has fared.
struct MetricHistory {
  double best = 0;
  uint64_t stalled = 0;
  /// At the first validation, and at the one that was best by the first metric.
  double first = NAN;
  double ofBestModel = NAN;
};

enum class Purpose { parameters, corpus, dropout };

/// All that a resumed run needs besides parameters and the optimizer's memory.
struct TrainingState {
  /// As Marian's `progress.yml`, with further keys of weft's own. The curves are not in it.
  void read(const std::string& yaml, const std::string& origin);
  std::string toYaml() const;
  uint64_t seedFor(Purpose purpose) const { return seedOf(seed, static_cast<uint64_t>(purpose)); }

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
  CorpusPosition position;
  /// The most target words that one pass has had.
  size_t mostWords = 0;

  /// Since the last line of the log.
  CostTotal shown;
  /// What its cost is divided by, for one per word.
  double countShown = 0;
  uint64_t updatesShown = 0;
  RunningMoments gradientNorm;
  RunningMoments logGradientNorm;

  /// The metric whose stalls `progress` counts.
  std::string firstMetric;
  std::map<std::string, MetricHistory> metrics;
  /// The updates at the last validation, and at the best one by the first metric.
  uint64_t validatedAt = 0;
  uint64_t bestAt = 0;
  /// A fingerprint of the metric and the text by which the saved model is the best one so far, or 0
  /// if the saved model is simply the latest.
  uint64_t validationKey = 0;
  Curves curves;
  /// Of the model that was saved last, if that differs from the checkpoint's parameters; else 0.
  uint64_t modelChecksum = 0;

  uint64_t seed = 0;
};

}  // namespace weft::nmt
