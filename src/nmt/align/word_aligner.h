#pragma once

#include <functional>
#include <span>
#include <vector>

#include "align/ibm_model.h"
#include "data/annotations.h"

namespace weft::nmt {

/// Learns from pairs of sentences which of their tokens translate each other.
class WordAligner {
 public:
  /// `onProgress` is often told the fraction that is done. It may throw.
  explicit WordAligner(
      const SentencePairs& pairs, const std::function<void(double)>& onProgress = [](double) {});

  /// For any pair, whose sentences end in their end tokens. Those get no points.
  std::vector<AlignmentPoint> align(std::span<const Word> source,
                                    std::span<const Word> target) const;

 private:
  IbmModel ofTargets_, ofSources_;
};

/// Joins the links of each target word and of each source word by Koehn's grow-diag-final-and. The
/// points are in the order of their source words, and then of their target words.
std::vector<AlignmentPoint> symmetrized(const std::vector<uint32_t>& ofTargets,
                                        const std::vector<uint32_t>& ofSources);

}  // namespace weft::nmt
