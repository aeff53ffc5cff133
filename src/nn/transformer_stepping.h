#pragma once

#include <array>
#include <map>

#include "weft/nn/transformer.h"

namespace weft::nn {

/// What a Transformer keeps from one step to the next, so that making a step allocates nothing.
struct Transformer::Stepping {
  /// For each sequence, its place among the sources.
  std::vector<IndexType> sourceOf;
  /// The lists of the last step, and what it took to make them.
  std::vector<IndexType> starts, positions, buckets, sourceQueries;
  std::vector<IndexType> ones, keptSources, addedRows, nextSourceOf, bucketOfDistance;

  /// The steps that are rewritten in place, by their rows and their bounds. They belong to
  /// caches of those capacities.
  std::map<std::array<int, 4>, TransformerStep> reusable;
  std::array<int, 2> capacities{};
  size_t generation = 0;
};

}  // namespace weft::nn
