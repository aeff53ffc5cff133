#pragma once

#include <optional>

#include "weft/graph.h"
#include "weft/nmt/corpus.h"
#include "weft/nmt/options.h"
#include "weft/optim/schedule.h"

namespace weft::nmt {

/// What one update saw, before it changed the parameters.
struct Update {
  SentencePairs batch;
  /// Summed over the batch's target words.
  double cost = 0;
  /// If it is not finite, the parameters stay as they were.
  float gradientNorm = 0;
  float rate = 0;
};

/// A training run with the options of `weft train`.
class Trainer {
 public:
  /// Checks every file, creates missing vocabularies, and resumes from `model` if that exists.
  explicit Trainer(const Options& options);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Trains on one batch, then logs, validates and saves if that is due. Empty once a limit is
  /// reached.
  std::optional<Update> step();
  /// Writes a checkpoint.
  void save();
  /// Steps until a limit is reached, then validates and saves.
  void run();

  const optim::Progress& progress() const;
  /// Holds the unsmoothed parameters and the last batch's gradients.
  Ptr<ExpressionGraph> graph() const;

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::nmt
