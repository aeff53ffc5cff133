#include "train/objective.h"

#include <algorithm>

#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// The points of a target word share a weight of 1.
Expr alignmentCosts(const Expr& attention, const Examples& part) {
  const size_t width = attention->shape()[-1];
  std::vector<float> weights(attention->shape().elements<size_t>());
  float* first = weights.data();
  for (size_t i = 0; i < part.size(); first += part.pairs.target[i++].size() * width) {
    std::vector<float> counts(part.pairs.target[i].size());
    for (const AlignmentPoint point : part.alignments[i]) ++counts[point.target];
    for (const auto [source, target] : part.alignments[i])
      first[target * width + source] -= 1 / counts[target];
  }
  return sum(
      log(attention + 1e-6f) *
          attention->graph()->constant(attention->shape(), inits::fromVector(std::move(weights))),
      -1);
}

}  // namespace

Objective::Objective(const System& system, const UpdateOptions& options, const Examples& batch)
    : system_(system),
      labelSmoothing_(options.labelSmoothing),
      alignmentFactor_(options.alignmentWeight) {
  using enum UpdateOptions::MultiLoss;
  const auto labels = static_cast<float>(batch.pairs.target.words().size());
  float points = 0;
  for (const auto& alignment : batch.alignments) points += static_cast<float>(alignment.size());
  const auto kind = options.multiLoss;
  count_ = kind == sum ? labels + double{alignmentFactor_} * points : kind == scaled ? labels : 1;
  if (kind == mean) entropyFactor_ /= labels;
  if (kind != sum && points > 0) alignmentFactor_ *= labels * entropyFactor_ / points;
}

Expr Objective::termsOf(const Examples& part) const {
  const Ptr<ExpressionGraph>& graph = system_.graph;
  Expr attention;
  Expr terms;
  if (part.alignments.empty()) {
    terms = system_.model->costs(graph, part.pairs, labelSmoothing_);
  } else {
    const Expr logits = system_.model->alignedLogits(graph, part.pairs, attention);
    terms = cross_entropy(logits, graph->indices(part.pairs.target.words()), labelSmoothing_);
  }
  if (!part.weights.empty()) {
    std::vector<float> weights;
    for (const std::vector<float>& own : part.weights)
      weights.insert(weights.end(), own.begin(), own.end());
    terms = terms * graph->constant(terms->shape(), inits::fromVector(std::move(weights)));
  }
  if (entropyFactor_ != 1) terms = terms * entropyFactor_;
  return attention ? terms + alignmentFactor_ * alignmentCosts(attention, part) : terms;
}

}  // namespace weft::nmt
