// The files that training leaves beside `model`.
#pragma once

#include <string>
#include <vector>

#include "log/log.h"
#include "model/system.h"
#include "train/training_state.h"
#include "weft/optim/optimizer.h"

namespace weft::nmt {

/// The model, its configs, the optimizer's memory and the state; with `numbered` also a copy of the
/// model that later checkpoints leave alone.
void saveCheckpoint(const System& system, optim::Optimizer& optimizer, const TrainingState& state,
                    bool numbered, Log& log);
/// The model that is best so far by `metric`.
void saveBest(const System& system, const std::vector<io::Item>& parameters,
              const std::string& metric, Log& log);

/// Reads the state and the optimizer's memory, as far as they exist and the options allow.
void resume(const Options& options, optim::Optimizer& optimizer, TrainingState& state);

}  // namespace weft::nmt
