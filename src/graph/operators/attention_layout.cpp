// Checks the lengths of sequences, and writes them into the tensors that attention reads.
#include "graph/operators/attention_layout.h"

#include <algorithm>
#include <climits>

#include "core/memory_space.h"

namespace weft {
namespace {

using Lengths = std::span<const IndexType>;

/// The tightest bounds on these sequences.
AttentionBounds boundsOf(Lengths queryLengths, Lengths keyLengths) {
  if (queryLengths.size() != keyLengths.size()) {
    throwError("AttentionLayout: {} query lengths but {} key lengths", queryLengths.size(),
               keyLengths.size());
  }
  AttentionBounds bounds{.sequences = queryLengths.size()};
  for (size_t s = 0; s < bounds.sequences; ++s) {
    if (keyLengths[s] == 0) throwError("AttentionLayout: sequence {} has no keys", s);
    bounds.queries += queryLengths[s];
    bounds.keys += keyLengths[s];
    bounds.longestQuery = std::max<size_t>(bounds.longestQuery, queryLengths[s]);
    bounds.longestKeys = std::max<size_t>(bounds.longestKeys, keyLengths[s]);
  }
  return bounds;
}

size_t wordsOfStarts(size_t sequences) { return 1 + 2 * (sequences + 1); }

void requireUsable(const Ptr<ExpressionGraph>& graph, const AttentionBounds& bounds) {
  if (!graph) throwError("AttentionLayout: the graph is null");
  if (std::max({bounds.queries, bounds.keys, bounds.longestQuery, bounds.longestKeys}) > INT_MAX)
    throwError("AttentionLayout: more than 2^31 - 1 queries or keys");
  if (bounds.sequences > INT_MAX / 2 - 1)
    throwError("AttentionLayout: more than 2^30 - 2 sequences");
}

void requireRowForEachKey(size_t keys, Lengths keyRows) {
  if (keyRows.size() != keys)
    throwError("AttentionLayout: {} keys but {} key rows", keys, keyRows.size());
}

bool queriesHavePositions(Lengths queryLengths, Lengths keyLengths) {
  return std::ranges::equal(queryLengths, keyLengths, std::less_equal());
}

size_t cacheRowsUsedBy(Lengths keyRows) {
  return keyRows.empty() ? 0 : size_t{std::ranges::max(keyRows)} + 1;
}

void layOutStarts(Lengths queryLengths, Lengths keyLengths, std::span<IndexType> starts) {
  starts[0] = static_cast<IndexType>(queryLengths.size());
  starts[1] = starts[2] = 0;
  for (size_t s = 0; s < queryLengths.size(); ++s) {
    starts[2 * s + 3] = starts[2 * s + 1] + queryLengths[s];
    starts[2 * s + 4] = starts[2 * s + 2] + keyLengths[s];
  }
}

Expr writableIndices(ExpressionGraph& graph, size_t count) {
  Expr indices = graph.constant({static_cast<int>(count)}, inits::dummy(), Type::uint32);
  graph.allocateForward(indices);
  return indices;
}

void uploadToFront(const Tensor& tensor, Lengths words) {
  if (words.empty()) return;
  MemorySpace::of(*tensor).upload(outputOf<IndexType>(tensor), words.data(), words.size_bytes());
}

}  // namespace

AttentionLayout::AttentionLayout(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& queryLengths,
                                 const std::vector<IndexType>& keyLengths)
    : state_(New<State>()) {
  state_->bounds = boundsOf(queryLengths, keyLengths);
  requireUsable(graph, state_->bounds);
  state_->hasPositions = queriesHavePositions(queryLengths, keyLengths);
  std::vector<IndexType> starts(wordsOfStarts(queryLengths.size()));
  layOutStarts(queryLengths, keyLengths, starts);
  state_->starts = graph->indices(starts);
}

AttentionLayout::AttentionLayout(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& queryLengths,
                                 const std::vector<IndexType>& keyLengths,
                                 const std::vector<IndexType>& keyRows)
    : AttentionLayout(graph, queryLengths, keyLengths) {
  requireRowForEachKey(state_->bounds.keys, keyRows);
  state_->bounds.hasKeyRows = true;
  state_->cacheRowsUsed = cacheRowsUsedBy(keyRows);
  state_->keyRows = graph->indices(keyRows);
}

AttentionLayout::AttentionLayout(const Ptr<ExpressionGraph>& graph, const AttentionBounds& bounds)
    : state_(New<State>()) {
  requireUsable(graph, bounds);
  state_->bounds = bounds;
  if (bounds.longestQuery == 0) state_->bounds.longestQuery = bounds.queries;
  if (bounds.longestKeys == 0) state_->bounds.longestKeys = bounds.keys;
  state_->staging.resize(wordsOfStarts(bounds.sequences));
  state_->starts = writableIndices(*graph, state_->staging.size());
  if (bounds.hasKeyRows) state_->keyRows = writableIndices(*graph, bounds.keys);
  set({}, {});
}

AttentionLayout::State& AttentionLayout::state() const {
  if (!state_) throwError("AttentionLayout: it was moved from");
  return *state_;
}

void AttentionLayout::set(Lengths queryLengths, Lengths keyLengths, Lengths keyRows) {
  State& layout = state();
  if (layout.staging.empty())
    throwError("AttentionLayout: only a layout that was made with bounds can be set");
  const Tensor& starts = layout.starts->val();
  if (!starts) throwError("AttentionLayout: its graph was cleared");

  const AttentionBounds used = boundsOf(queryLengths, keyLengths);
  const auto requireWithin = [&](size_t AttentionBounds::* count, const char* what) {
    if (used.*count > layout.bounds.*count) {
      throwError("AttentionLayout: {} {} exceed the bound of {}", used.*count, what,
                 layout.bounds.*count);
    }
  };
  requireWithin(&AttentionBounds::sequences, "sequences");
  requireWithin(&AttentionBounds::queries, "queries");
  requireWithin(&AttentionBounds::keys, "keys");
  requireWithin(&AttentionBounds::longestQuery, "queries of one sequence");
  requireWithin(&AttentionBounds::longestKeys, "keys of one sequence");
  if (layout.bounds.hasKeyRows) {
    requireRowForEachKey(used.keys, keyRows);
  } else if (!keyRows.empty()) {
    throwError("AttentionLayout: key rows need bounds with hasKeyRows");
  }
  const bool hasPositions = queriesHavePositions(queryLengths, keyLengths);
  if (layout.needsPositions && !hasPositions)
    throwError("AttentionLayout: a causal or windowed sequence has more queries than keys");
  const size_t cacheRowsUsed = cacheRowsUsedBy(keyRows);
  if (cacheRowsUsed > layout.smallestCache) {
    throwError("AttentionLayout: key row {} is outside a cache of {} rows", cacheRowsUsed - 1,
               layout.smallestCache);
  }

  layout.queriesUsed = used.queries;
  layout.keysUsed = used.keys;
  layout.hasPositions = hasPositions;
  layout.cacheRowsUsed = cacheRowsUsed;
  const std::span words(layout.staging.data(), wordsOfStarts(used.sequences));
  layOutStarts(queryLengths, keyLengths, words);
  uploadToFront(starts, words);
  if (layout.keyRows) uploadToFront(layout.keyRows->val(), keyRows);
}

}  // namespace weft
