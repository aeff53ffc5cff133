#pragma once

#include <climits>
#include <vector>

#include "search/word_rules.h"

namespace weft::nmt {

/// Finds the candidates of all beams in one step's scores. Reusing one allocates nothing.
///
/// One fused top-k gives each row's best words, and the scores of those that have rules. Only a
/// beam that is very wide, or that samples from the whole vocabulary, needs more than that.
class Selection {
 public:
  /// More scores of one beam: the best over all its rows, laid end to end, or else all of them.
  struct Extra {
    Expr scores, places;
  };
  struct Nodes {
    /// The columns that have rules, or null, and what the top-k gives.
    Expr asked, values, places;
    /// Empty, or one for each beam.
    std::vector<Extra> extras;
    size_t columns = 0;
  };

  /// Starts a step. Its scores will be logits or, if `areFinal`, what an ensemble has made of them.
  void prepare(const std::vector<Beam>& beams, WordRules& rules, bool areFinal, bool hasBans);
  /// The scores will have so many rows, of which those after the beams' own are ignored.
  void padTo(size_t rows) { askedColumns_.resize(rows * asked_, INT_MAX); }
  /// `bans` is null or a row to add to the scores.
  Nodes build(const Expr& scores, const Expr& bans, const std::vector<Beam>& beams) const;

  /// Whether the nodes depend on nothing but the rows and `form()`. If so, `update` makes those of
  /// an earlier step serve this one.
  bool isRepeatable() const { return !hasExtras_; }
  std::pair<size_t, size_t> form() const { return {best_, asked_}; }
  void update(const Nodes& nodes) const;

  /// Once the nodes have run, has each beam choose its candidates.
  void choose(const Nodes& nodes, std::vector<Beam>& beams);
  const std::vector<Candidate>& chosenBy(size_t beam) const { return chosen_[beam]; }

 private:
  std::span<const Rule> rulesOf(size_t row) const {
    return std::span(rules_).subspan(firstRules_[row], firstRules_[row + 1] - firstRules_[row]);
  }
  Extra buildExtra(const Expr& scores, const Expr& bans, const Beam& beam, size_t firstRow) const;

  bool areFinal_ = false;
  bool hasExtras_ = false;
  /// How many of each row's best words, and how many columns with rules, the top-k gives.
  size_t best_ = 1, asked_ = 0;
  /// Row after row.
  std::vector<Rule> rules_;
  std::vector<size_t> firstRules_;
  std::vector<IndexType> askedColumns_;

  std::vector<float> values_, moreScores_;
  std::vector<IndexType> places_, morePlaces_;
  std::vector<Candidate> ofRow_;
  std::vector<std::vector<Candidate>> chosen_;
};

/// With the very bits that `topkLogSoftmax` gives, whatever filler follows in a row.
Expr logProbabilities(const Expr& logits);

}  // namespace weft::nmt
