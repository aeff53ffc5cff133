#pragma once

#include <tuple>
#include <vector>

#include "data/annotations.h"
#include "weft/nmt/corpus.h"

namespace weft::nmt {

/// Pairs to train on. Each has its entry in the other two lists, or they are empty.
struct Examples {
  size_t size() const { return pairs.size(); }
  void add(const Examples& others, size_t position);
  Examples select(const std::vector<size_t>& positions) const;

  /// For `pack`.
  static auto members(auto& self) {
    return std::tie(self.pairs.source, self.pairs.target, self.pairs.prompts, self.alignments,
                    self.weights);
  }

  SentencePairs pairs;
  /// With the point that joins the two `</s>`.
  std::vector<std::vector<AlignmentPoint>> alignments;
  /// Of each target token.
  std::vector<std::vector<float>> weights;
};

}  // namespace weft::nmt
