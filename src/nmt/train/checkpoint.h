// The files that training leaves beside `model`.
#pragma once

#include <string>
#include <vector>

#include "log/log.h"
#include "options/parsed/training.h"
#include "options/protected_files.h"
#include "system/system.h"
#include "train/model_folder.h"
#include "train/quantizer.h"
#include "train/training_state.h"
#include "weft/optim/optimizer.h"

namespace weft::nmt {

/// Copies of the model that later checkpoints leave alone.
struct ModelCopies {
  bool isNumbered = false;
  /// The metrics by which it is the best so far.
  std::vector<std::string> bestBy;
};

/// The model, its configs, the optimizer's memory, the state and the curves, as one set. A model
/// that is better than the present one stays. All of a team call it, and the one that has the
/// `folder` writes.
void saveCheckpoint(const ModelFolder* folder, const ProtectedFiles& inputs, const System& system,
                    const TrainingOptions& options, optim::Optimizer& optimizer,
                    Quantizer& quantizer, TrainingState& state, const ModelCopies& copies,
                    Log& log);
/// Brings the page of curves up to date between checkpoints, if it can.
void refreshCurves(const ModelFolder& folder, const TrainingState& state, Log& log);

/// Reads the state and the optimizer's memory, as far as they exist and the options allow. It is an
/// Error if the system's model is not the one that was saved with them. `validationKey` is the
/// validator's.
void resume(const System& system, const CheckpointOptions& options, uint64_t validationKey,
            optim::Optimizer& optimizer, TrainingState& state, Log& log);

}  // namespace weft::nmt
