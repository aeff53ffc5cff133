// The tensors that tell a Transformer where its tokens stand.
#include "transformer_stepping.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::nn {
namespace {

using PositionKind = TransformerConfig::Positions;

/// Near distances have a bucket each, and far ones share them on a logarithmic scale.
IndexType bucketOf(int distance, int buckets, int maxDistance) {
  const int exact = buckets / 2;
  if (distance < exact) return distance;
  // In float32, as at training time: some distances lie right on a boundary.
  const float share = std::log(static_cast<float>(distance) / static_cast<float>(exact)) /
                      static_cast<float>(std::log(static_cast<double>(maxDistance) / exact));
  return std::min(exact + static_cast<int>(share * static_cast<float>(buckets - exact)),
                  buckets - 1);
}

IndexType lastPositionOf(const TransformerConfig& config) {
  const bool hasTable =
      config.positions == PositionKind::learned || config.positions == PositionKind::frozen;
  return hasTable ? config.positionRows - 1 : UINT32_MAX;
}

/// A bound on the sequences' rows. It has few values, so that few forms serve all steps.
int boundOnLengths(const SequenceRows& sequences) {
  size_t longest = 64;
  for (size_t i = 0; i < sequences.size(); ++i) longest = std::max(longest, sequences[i].size());
  return static_cast<int>(std::bit_ceil(longest));
}

}  // namespace

void Transformer::listPositions(const std::vector<IndexType>& starts,
                                const std::vector<IndexType>& counts) {
  std::vector<IndexType>& positions = stepping_->positions;
  positions.clear();
  for (size_t s = 0; s < starts.size(); ++s) {
    if (counts[s] == 0) throwError("Transformer: sequence {} has no new token", s);
    for (IndexType i = 0; i < counts[s]; ++i)
      positions.push_back(
          std::min(config().firstPosition + starts[s] + i, lastPositionOf(config())));
  }
  if (positions.empty()) throwError("Transformer: there is no sequence");
}

void Transformer::listBuckets(std::span<const IndexType> starts, int queries, int keys) {
  const bool isCausal = config().isCausal;
  const int each = isCausal ? config().positionRows : config().positionRows / 2;
  std::vector<IndexType>& ofDistance = stepping_->bucketOfDistance;
  for (auto i = static_cast<int>(ofDistance.size()); i < keys + queries; ++i)
    ofDistance.push_back(bucketOf(i, each, config().maxDistance));
  std::vector<IndexType>& buckets = stepping_->buckets;
  buckets.clear();
  for (int row = 0; row < std::ssize(starts) * queries; ++row) {
    const int query = static_cast<int>(starts[row / queries]) + row % queries;
    for (int key = 0; key < keys; ++key)
      buckets.push_back((key > query && !isCausal ? each : 0) + ofDistance[std::abs(query - key)]);
  }
}

void Transformer::place(TransformerStep& step, const std::vector<IndexType>& starts) {
  listPositions(starts, step.counts);
  step.positions = graph_->indices(stepping_->positions);
  step.positionRows = static_cast<int>(std::ranges::max(stepping_->positions)) + 1;
  if (config().positions != PositionKind::relative) return;

  const int keys = step.positionRows - config().firstPosition;
  const auto queries = static_cast<int>(std::ranges::max(step.counts));
  // Sequences that all start at 0 share their buckets.
  const auto sequences = static_cast<int>(std::ranges::max(starts) == 0 ? 1 : starts.size());
  listBuckets(std::span(starts).first(sequences), queries, keys);
  step.buckets = graph_->constant({sequences, queries, keys},
                                  inits::fromVector(std::move(stepping_->buckets)), Type::uint32);
}

TransformerStep Transformer::whole(const std::vector<IndexType>& lengths,
                                   const std::vector<IndexType>& sourceLengths) {
  TransformerStep step{
      .self = {graph_, lengths, lengths}, .counts = lengths, .sourceQueries = lengths};
  if (config().hasCrossAttention) {
    step.source.emplace(graph_, lengths, sourceLengths);
    sources_.advance({}, sourceLengths);
  }
  place(step, std::vector<IndexType>(lengths.size()));
  return step;
}

TransformerStep Transformer::wholeWithCommonStart(const std::vector<IndexType>& lengths,
                                                  IndexType common) {
  if (!config().isCausal || config().hasCrossAttention || config().mixerOf)
    throwError("Transformer: only causal self-attention lets sequences share their start");
  std::vector<IndexType> starts, counts, keyTokens;
  IndexType next = 0;
  for (const IndexType length : lengths) {
    if (length <= common)
      throwError("Transformer: a sequence of {} tokens ends within the {} common ones", length,
                 common);
    starts.push_back(starts.empty() ? 0 : common);
    counts.push_back(length - starts.back());
    for (IndexType i = 0; i < length; ++i) keyTokens.push_back(i < starts.back() ? i : next++);
  }
  TransformerStep step{
      .self = {graph_, counts, lengths}, .counts = counts, .keyTokens = graph_->indices(keyTokens)};
  place(step, starts);
  return step;
}

void Transformer::requireDecoding() const {
  if (!graph_->isInference()) throwError("decoding needs an inference graph");
  if (graph_->getBackend()->isCapturing())
    throwError(
        "capture: no run would advance the Transformer; call advanceInPlace between the runs");
}

void Transformer::listStarts(const std::vector<IndexType>& counts) {
  stepping_->starts.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) stepping_->starts[i] = own_[i].size() - counts[i];
}

TransformerStep Transformer::stepOfOwn(const std::vector<IndexType>& parents,
                                       const std::vector<IndexType>& counts) {
  listStarts(counts);
  TransformerStep step{.self = own_.layout(graph_, counts),
                       .slots = own_.slots(graph_),
                       .parents = parents,
                       .counts = counts};
  place(step, stepping_->starts);
  return step;
}

// Neighbours with the same source form one sequence of queries, which reads its keys once.
void Transformer::advanceSources(const std::vector<IndexType>& parents,
                                 const std::vector<IndexType>& counts,
                                 const std::vector<IndexType>& sourceLengths) {
  Stepping& s = *stepping_;
  for (auto* list : {&s.keptSources, &s.nextSourceOf, &s.sourceQueries}) list->clear();
  for (size_t i = 0; i < counts.size(); ++i) {
    const bool isOld = i < parents.size();
    if (!isOld || s.keptSources.empty() || s.keptSources.back() != s.sourceOf[parents[i]]) {
      if (isOld) s.keptSources.push_back(s.sourceOf[parents[i]]);
      s.sourceQueries.push_back(0);
    }
    s.sourceQueries.back() += counts[i];
    s.nextSourceOf.push_back(s.sourceQueries.size() - 1);
  }
  s.sourceOf.swap(s.nextSourceOf);
  s.addedRows.assign(s.keptSources.size(), 0);
  s.addedRows.insert(s.addedRows.end(), sourceLengths.begin(), sourceLengths.end());
  sources_.advance(s.keptSources, s.addedRows);
}

TransformerStep Transformer::advance(const std::vector<IndexType>& parents,
                                     const std::vector<IndexType>& counts,
                                     const std::vector<IndexType>& sourceLengths) {
  requireDecoding();
  own_.advance(parents, counts);
  TransformerStep step = stepOfOwn(parents, counts);
  if (!config().hasCrossAttention) return step;
  advanceSources(parents, counts, sourceLengths);
  step.sourceQueries = stepping_->sourceQueries;
  step.sourceSlots = sources_.slots(graph_);
  step.source = sources_.layout(graph_, step.sourceQueries);
  return step;
}

TransformerStep Transformer::advanceToPrompts(const std::vector<IndexType>& parents,
                                              std::span<const SequenceRows::Prompt> prompts) {
  requireDecoding();
  if (!config().isCausal || config().hasCrossAttention || config().mixerOf)
    throwError("Transformer: prompts can share rows only in causal self-attention with no source");
  return stepOfOwn(parents, own_.advanceToPrompts(parents, prompts));
}

TransformerStep& Transformer::reusableStep(int rows, int mostKeys, int mostSourceKeys,
                                           int mostSourceQueries) {
  constexpr size_t kMostForms = 256;
  Stepping& s = *stepping_;
  const std::array capacities{own_.capacity(), sources_.capacity()};
  const std::array key{rows, mostKeys, mostSourceKeys, mostSourceQueries};
  if (std::exchange(s.capacities, capacities) != capacities ||
      (s.reusable.size() == kMostForms && !s.reusable.contains(key))) {
    s.reusable.clear();
    ++s.generation;
  }
  if (const auto found = s.reusable.find(key); found != s.reusable.end()) return found->second;

  const auto layout = [&](size_t longestQuery, size_t longestKeys) {
    const size_t count = rows;
    return AttentionLayout(graph_,
                           {count, count, count * longestKeys, longestQuery, longestKeys, true});
  };
  const auto input = [&](const Shape& shape) { return graph_->zeros(shape, Type::uint32); };
  TransformerStep step{.self = layout(1, mostKeys),
                       .positions = input({rows}),
                       .positionRows = config().firstPosition + mostKeys,
                       .slots = CacheSlots{input({rows}), own_.capacity()},
                       .form = {s.generation, s.reusable.size()}};
  if (config().hasCrossAttention) step.source = layout(mostSourceQueries, mostSourceKeys);
  if (config().positions == PositionKind::relative) step.buckets = input({rows, 1, mostKeys});
  graph_->forward();
  return s.reusable.emplace(key, std::move(step)).first->second;
}

const TransformerStep* Transformer::advanceInPlace(const std::vector<IndexType>& parents) {
  if (config().mixerOf || parents.empty() || !own_.hasCapacityFor(parents.size())) return nullptr;
  Stepping& s = *stepping_;
  s.ones.assign(parents.size(), 1);
  requireDecoding();
  own_.advance(parents, s.ones);
  listStarts(s.ones);
  if (config().hasCrossAttention) advanceSources(parents, s.ones, {});

  const int mostKeys = boundOnLengths(own_);
  const auto rows = static_cast<int>(parents.size());
  // A GPU needs a kernel less if it knows that each source has no more queries than a usual beam.
  constexpr int kUsualBeam = 8;
  const bool hasUsualBeams =
      std::ranges::all_of(s.sourceQueries, [](IndexType own) { return own <= kUsualBeam; });
  TransformerStep& step =
      reusableStep(rows, mostKeys, boundOnLengths(sources_), hasUsualBeams ? kUsualBeam : rows);
  own_.setLayout(step.self, s.ones);
  if (step.source) sources_.setLayout(*step.source, s.sourceQueries);
  if (step.slots) step.slots->rows->val()->set(own_.newRows());
  listPositions(s.starts, s.ones);
  step.positions->val()->set(s.positions);
  if (step.buckets) {
    listBuckets(s.starts, 1, mostKeys);
    step.buckets->val()->set(s.buckets);
  }
  return &step;
}

}  // namespace weft::nn
