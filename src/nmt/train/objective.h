#pragma once

#include "data/examples.h"
#include "options/parsed/training.h"
#include "system/system.h"

namespace weft::nmt {

/// What an update minimizes: the weighted cross-entropy of a batch, and its guided alignment.
class Objective {
 public:
  Objective(const System& system, const UpdateOptions& options, const Examples& batch);

  /// Builds the terms, one for each target word, that a part of the batch adds.
  Expr termsOf(const Examples& part) const;
  /// What the log divides their sum by, for a cost per word.
  double count() const { return count_; }

 private:
  const System& system_;
  float labelSmoothing_;
  float entropyFactor_ = 1;
  float alignmentFactor_;
  double count_;
};

}  // namespace weft::nmt
