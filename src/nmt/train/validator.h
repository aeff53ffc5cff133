#pragma once

#include <string>
#include <vector>

#include "log/log.h"
#include "model/system.h"
#include "train/training_state.h"

namespace weft::nmt {

/// Measures a model in training on `valid-sets`, and keeps count of how long it has not improved.
class Validator {
 public:
  explicit Validator(const System& system);

  /// False if the options ask for no validation.
  bool enabled() const { return corpus_.size() > 0; }
  /// Logs each metric of `parameters`, updates `state`, and saves them where they are the best.
  void validate(const std::vector<io::Item>& parameters, TrainingState& state, Log& log);
  bool stopsEarly(const TrainingState& state) const;

 private:
  uint64_t stalled(const TrainingState& state) const;

  const System& system_;
  std::vector<std::string> metrics_;
  std::string stalledOn_;
  size_t patience_;
  SentencePairs corpus_;
  Ptr<ExpressionGraph> graph_;
};

}  // namespace weft::nmt
