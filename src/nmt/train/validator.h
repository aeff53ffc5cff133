#pragma once

#include <string>
#include <vector>

#include "log/log.h"
#include "train/quantizer.h"
#include "train/validation_set.h"
#include "weft/optim/optimizer.h"

namespace weft::nmt {

/// Has a model in training measured, and keeps count of how long it has not improved. Each worker
/// of a team has one.
class Validator {
 public:
  /// Only rank 0 needs to have the pairs that are held out.
  Validator(const System& system, const TrainingOptions& options, const HeldOut& heldOut,
            const ProtectedFiles& inputs, Team& team, Quantizer& quantizer,
            const std::function<void()>& checkStop);

  /// False if the options ask for no validation, or the corpus has no pairs to spare for it.
  bool enabled() const { return pairs_ > 0; }
  /// A fingerprint of the metric and the text if only a better model replaces the saved one, or 0.
  uint64_t validationKey() const { return options_.savesBestOnly ? fingerprint_ : 0; }
  /// Whether the model that training starts from has yet to be measured, to compare others with.
  bool lacksBaseline(const TrainingState& state) const {
    return validationKey() != 0 && !state.metrics.contains(options_.metrics.front());
  }
  /// Logs each metric of the smoothed parameters, updates `state`, and returns those by which they
  /// are the best so far.
  std::vector<std::string> validate(optim::Optimizer& optimizer, TrainingState& state, Log& log);
  bool stopsEarly(const TrainingState& state) const;
  /// Logs the scores of the baseline and of the best model, which is in that file.
  void reportGain(const TrainingState& state, const std::string& model, Log& log) const;

 private:
  std::vector<double> measure(optim::Optimizer& optimizer, const TrainingState& state);
  uint64_t stalled(const TrainingState& state) const;

  const System& system_;
  Team& team_;
  Quantizer& quantizer_;
  const ValidationOptions& options_;
  /// Rank 0's.
  UPtr<ValidationSet> set_;
  size_t pairs_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace weft::nmt
