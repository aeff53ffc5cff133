#pragma once

#include <random>
#include <span>
#include <vector>

#include "decode/beams.h"

namespace weft::nmt {

/// What the search does to a step's scores after the softmax: bans, prefixes, penalties, sampling.
class WordRules {
 public:
  WordRules(const Vocabulary& target, const SearchOptions& options,
            const std::vector<Guidance>& guidance);

  /// 0 or minus infinity for each word.
  const std::vector<float>& bans() const { return bans_; }
  /// Whether adding those is all that there is to do for hypotheses of that length.
  bool onlyBans(size_t length) const;
  /// `scores` are those of the sentence's shortlist, if it has one.
  void apply(const Beams& beams, const Beams::Live& hypothesis, std::span<float> scores);

 private:
  void sample(std::span<float> scores, std::mt19937_64& random) const;

  const Vocabulary& target_;
  const SearchOptions& options_;
  const std::vector<Guidance>& guidance_;
  std::vector<float> bans_;
  std::vector<std::mt19937_64> randoms_;
};

}  // namespace weft::nmt
