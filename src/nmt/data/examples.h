#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/annotations.h"
#include "weft/nmt/corpus.h"

namespace weft::nmt {

/// Pairs to train on. Each has its entry in the other two lists, or they are empty.
struct Examples {
  size_t size() const { return pairs.size(); }
  void add(const Examples& others, size_t position);
  Examples select(const std::vector<size_t>& positions) const;

  std::string packed() const;
  static Examples unpacked(std::string_view bytes);

  SentencePairs pairs;
  /// With the point that joins the two `</s>`.
  std::vector<std::vector<AlignmentPoint>> alignments;
  /// Of each target token.
  std::vector<std::vector<float>> weights;
};

}  // namespace weft::nmt
