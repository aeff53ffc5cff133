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
  Validator(const System& system, const TrainingOptions& options, const ProtectedFiles& inputs,
            Team& team, Quantizer& quantizer, const std::function<void()>& checkStop);

  /// False if the options ask for no validation.
  bool enabled() const { return !options_.metrics.empty(); }
  /// Logs each metric of the smoothed parameters, updates `state`, and returns those by which they
  /// are the best so far.
  std::vector<std::string> validate(optim::Optimizer& optimizer, TrainingState& state, Log& log);
  bool stopsEarly(const TrainingState& state) const;

 private:
  std::vector<double> measure(optim::Optimizer& optimizer, const TrainingState& state);
  uint64_t stalled(const TrainingState& state) const;

  const System& system_;
  Team& team_;
  Quantizer& quantizer_;
  const ValidationOptions& options_;
  /// Rank 0's.
  UPtr<ValidationSet> set_;
};

}  // namespace weft::nmt
