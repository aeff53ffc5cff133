#pragma once

#include <functional>
#include <optional>

#include "weft/graph.h"
#include "weft/nmt/corpus.h"
#include "weft/nmt/options.h"
#include "weft/optim/schedule.h"
#include "weft/team.h"

namespace weft::nmt {

/// What one update saw, before it changed the parameters.
struct Update {
  SentencePairs batch;
  /// Summed over the batch's target words, with their weights and guided alignment.
  double cost = 0;
  /// If it is not finite, the parameters stay as they were.
  float gradientNorm = 0;
  float rate = 0;
};

/// A training run with the options of `weft train`.
class Trainer {
 public:
  /// Checks every file, creates missing vocabularies, and resumes from `model` if that exists.
  /// In a `team` each worker has a Trainer, and all make the same calls.
  explicit Trainer(const Options& options, Ptr<Team> team = nullptr);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Trains on one batch, then logs, validates and saves if that is due. Empty once a limit is
  /// reached.
  std::optional<Update> step();
  /// Writes a checkpoint. With `save-best-only`, as in fine-tuning, it validates first.
  void save();
  /// Steps until a limit is reached, then validates and saves. If `stop`, which is asked often,
  /// says so first, it saves and returns false. It also saves before it throws, unless the error
  /// has ruined the parameters, or has struck only some workers of a team.
  bool run(const std::function<bool()>& stop = {});

  const optim::Progress& progress() const;
  /// Holds the unsmoothed parameters and, until a validation, the last batch's gradients.
  Ptr<ExpressionGraph> graph() const;

 private:
  struct State;
  UPtr<State> state_;
};

/// `weft train`: runs a Trainer for each of `devices`, in one team with the other processes of
/// `mpirun`. Any of their threads may call `stop`.
bool train(const Options& options, const std::function<bool()>& stop = {});

}  // namespace weft::nmt
