#pragma once

#include <span>
#include <vector>

#include "decode/beam.h"

namespace weft::nmt {

/// What the search does to a step's scores after the softmax: bans, prefixes, penalties, sampling.
class WordRules {
 public:
  WordRules(Vocabulary target, const SearchOptions& options);

  /// 0 or minus infinity for each word.
  const std::vector<float>& bans() const { return bans_; }
  /// Whether adding those is all that there is to do for the beam's next words.
  bool onlyBans(const Beam& beam) const;
  /// `scores` are those of the sentence's shortlist, if it has one.
  void apply(Beam& beam, size_t hypothesis, std::span<float> scores) const;

 private:
  void sample(std::span<float> scores, std::mt19937_64& random) const;

  Vocabulary target_;
  const SearchOptions& options_;
  std::vector<float> bans_;
};

}  // namespace weft::nmt
