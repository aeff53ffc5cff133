#pragma once

#include <vector>

#include "search/word_rules.h"

namespace weft::nmt {

/// The nodes that find the candidates of all beams in one step's scores.
///
/// One fused top-k gives each row's best words, and the scores of those that have rules. Only a
/// beam that is very wide, or that samples from the whole vocabulary, needs more than that.
class Selection {
 public:
  /// `scores` are logits or, if `areFinal`, what an ensemble has made of them. `bans` is null or a
  /// row to add to them.
  Selection(const Expr& scores, bool areFinal, const Expr& bans, const std::vector<Beam>& beams,
            WordRules& rules);

  /// After `forward()`: the candidates that each beam has chosen.
  std::vector<std::vector<Candidate>> choose(std::vector<Beam>& beams) const;

 private:
  /// More scores of one beam: the best over all its rows, laid end to end, or else all of them.
  struct Extra {
    Expr scores, places;
  };

  bool areFinal_;
  size_t columns_;
  size_t best_ = 1;
  /// Of each row, and of each beam.
  std::vector<std::vector<Rule>> rules_;
  std::vector<Extra> extras_;
  Expr values_, places_;
};

/// With the very bits that `topkLogSoftmax` gives, whatever filler follows in a row.
Expr logProbabilities(const Expr& logits);

}  // namespace weft::nmt
