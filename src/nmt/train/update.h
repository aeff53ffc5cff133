#pragma once

#include "data/examples.h"
#include "options/parsed/training.h"
#include "system/system.h"
#include "train/quantizer.h"
#include "train/training_state.h"
#include "weft/optim/optimizer.h"

namespace weft::nmt {

struct UpdateOutcome {
  /// Of this worker's share.
  double cost = 0;
  /// The most words that it had in one pass.
  size_t mostWords = 0;
  /// Of the whole batch.
  double count = 0;
  float gradientNorm = 0;
};

/// Takes this worker's share of the batch forward and backward, in at least `optimizer-delay`
/// parts, and has the optimizer step. From where the parameters may change, it sets `isHalfDone`.
UpdateOutcome runUpdate(const System& system, const UpdateOptions& options, const Team& team,
                        optim::Optimizer& optimizer, Quantizer& quantizer, const Examples& batch,
                        const TrainingState& state, bool& isHalfDone);

}  // namespace weft::nmt
