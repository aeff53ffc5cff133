#include "search/selection.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// How many of each row's best words a beam may need, or SIZE_MAX for all.
size_t needOf(const SearchOptions& options) {
  using Method = Sampling::Method;
  // Beyond this, the top-k costs more than a pass over all the scores.
  constexpr size_t kMostToDrawFrom = 128;
  const Sampling& sampling = options.sampling;
  if (sampling.method == Method::none) return options.beamSize;
  if (sampling.method == Method::filtered && sampling.topK <= kMostToDrawFrom) return sampling.topK;
  return sampling.method == Method::topk && sampling.parameter <= kMostToDrawFrom
             ? static_cast<size_t>(std::ceil(sampling.parameter))
             : SIZE_MAX;
}

/// Whether a beam needs more scores than the best of each row.
bool needsExtra(const SearchOptions& options) {
  // Beyond this, the best of each row would be as many as the square of the beam.
  constexpr size_t kWidestBeam = 32;
  return options.sampling.method == Sampling::Method::none ? options.beamSize > kWidestBeam
                                                           : needOf(options) == SIZE_MAX;
}

/// `added` is what the softmax has added to the logit to give the score.
float ruledScore(const SearchOptions& options, Rule::Kind kind, float score, float added) {
  if (kind != Rule::Kind::penalized) return kind == Rule::Kind::forced ? score : -INFINITY;
  const float origin = options.penalizesLogits && options.beamSize == 1 ? added : 0;
  const float own = score - origin;
  return origin + (own < 0 ? own * options.repetitionPenalty : own / options.repetitionPenalty);
}

}  // namespace

Expr logProbabilities(const Expr& logits) {
  const Expr ofBest = std::get<0>(topkLogSoftmax(logits, 1));
  return logits - max(logits, -1) + ofBest;
}

void Selection::prepare(const std::vector<Beam>& beams, WordRules& rules, bool areFinal,
                        bool hasBans) {
  areFinal_ = areFinal;
  hasExtras_ = false;
  best_ = 1;
  asked_ = 0;
  rules_.clear();
  firstRules_.assign(1, 0);
  for (const Beam& beam : beams) {
    hasExtras_ = hasExtras_ || needsExtra(beam.options());
    if (!needsExtra(beam.options())) best_ = std::max(best_, needOf(beam.options()));
    for (size_t i = 0; i < beam.live(); ++i) {
      const std::span<const Rule> own = rules.rulesOf(beam, i, !hasBans);
      rules_.insert(rules_.end(), own.begin(), own.end());
      firstRules_.push_back(rules_.size());
      // The last column is out of range, and so tells what the softmax adds. A few sizes serve all
      // steps, so that those can share their plans.
      if (!own.empty() || areFinal || beam.options().skipSoftmax)
        asked_ = std::max(asked_, std::bit_ceil(own.size() + 1));
    }
  }
  const size_t rows = firstRules_.size() - 1;
  askedColumns_.assign(rows * asked_, INT_MAX);
  for (size_t row = 0; row < rows; ++row)
    std::ranges::transform(rulesOf(row), askedColumns_.data() + row * asked_, &Rule::column);
}

Selection::Nodes Selection::build(const Expr& scores, const Expr& bans,
                                  const std::vector<Beam>& beams) const {
  Nodes nodes{.columns = static_cast<size_t>(scores->shape()[-1])};
  if (asked_ > 0) {
    nodes.asked = scores->graph()->constant({scores->shape()[0], static_cast<int>(asked_)},
                                            inits::fromVector(askedColumns_), Type::uint32);
  }
  std::tie(nodes.values, nodes.places) =
      topkLogSoftmax(scores, static_cast<int>(std::min(best_, nodes.columns)), bans, nodes.asked);
  for (size_t b = 0, row = 0; hasExtras_ && b < beams.size(); row += beams[b++].live())
    nodes.extras.push_back(buildExtra(scores, bans, beams[b], row));
  return nodes;
}

Selection::Extra Selection::buildExtra(const Expr& scores, const Expr& bans, const Beam& beam,
                                       size_t firstRow) const {
  if (!needsExtra(beam.options())) return {};
  Expr own = narrow(scores, 0, firstRow, beam.live());
  if (!areFinal_ && !beam.options().skipSoftmax) own = logProbabilities(own);
  if (bans) own = own + bans;
  if (needOf(beam.options()) == SIZE_MAX) return {own};
  std::vector<float> sums(beam.live());
  size_t count = beam.options().beamSize;
  for (size_t i = 0; i < beam.live(); ++i) {
    const std::span<const Rule> ofRow = rulesOf(firstRow + i);
    sums[i] = !ofRow.empty() && ofRow[0].kind == Rule::Kind::forced ? -INFINITY : beam.sumOf(i);
    count += ofRow.size();  // these may be among the best, and are dropped
  }
  const Expr totals = flatten(
      own + own->graph()->constant({own->shape()[0], 1}, inits::fromVector(std::move(sums))));
  const Expr places =
      topkIndices(totals, static_cast<int>(std::min<size_t>(count, totals->shape()[0])), 0);
  return {gather(flatten(own), 0, places), places};
}

void Selection::update(const Nodes& nodes) const {
  if (nodes.asked) nodes.asked->val()->set(askedColumns_);
}

void Selection::choose(const Nodes& nodes, std::vector<Beam>& beams) {
  const auto read = [](const Expr& x, auto& values) { x ? x->val()->get(values) : values.clear(); };
  getTogether({{nodes.values->val(), values_}, {nodes.places->val(), places_}});
  const size_t width = nodes.values->shape()[-1];
  const size_t best = width - asked_;
  const size_t columns = nodes.columns;
  if (chosen_.size() < beams.size()) chosen_.resize(beams.size());
  for (size_t b = 0, row = 0; b < beams.size(); ++b) {
    Beam& beam = beams[b];
    const SearchOptions& options = beam.options();
    std::vector<Candidate>& chosen = chosen_[b];
    chosen.clear();
    read(hasExtras_ ? nodes.extras[b].scores : nullptr, moreScores_);
    read(hasExtras_ ? nodes.extras[b].places : nullptr, morePlaces_);
    const size_t first = row;
    const auto offer = [&](std::vector<Candidate>& list, size_t hypothesis, size_t column,
                           float score) {
      const std::span<const Rule> rules = rulesOf(first + hypothesis);
      const bool isRuled =
          !rules.empty() && (rules[0].kind == Rule::Kind::forced ||
                             std::ranges::binary_search(rules, column, {}, &Rule::column));
      if (!isRuled && std::isfinite(score))
        list.push_back(
            {static_cast<IndexType>(hypothesis), static_cast<IndexType>(column), score, score});
    };
    for (size_t i = 0; i < morePlaces_.size(); ++i)
      offer(chosen, morePlaces_[i] / columns, morePlaces_[i] % columns, moreScores_[i]);
    for (IndexType i = 0; i < beam.live(); ++i, ++row) {
      const float* own = &values_[row * width];
      const float shift = areFinal_ || options.skipSoftmax ? own[width - 1] : 0;
      ofRow_.clear();
      for (size_t j = 0; moreScores_.empty() && j < best; ++j)
        offer(ofRow_, i, places_[row * width + j], own[j] - shift);
      for (size_t j = 0; !moreScores_.empty() && morePlaces_.empty() && j < columns; ++j)
        offer(ofRow_, i, j, moreScores_[i * columns + j]);
      for (size_t j = 0; j < rulesOf(row).size(); ++j) {
        const float score = own[best + j] - shift;
        const float ruled =
            ruledScore(options, rulesOf(row)[j].kind, score, own[width - 1] - shift);
        if (std::isfinite(ruled)) ofRow_.push_back({i, rulesOf(row)[j].column, ruled, score});
      }
      if (options.sampling.method != Sampling::Method::none &&
          beam.length() >= beam.task().guidance.prefix.size())
        sample(ofRow_, options.sampling, beam.random());
      chosen.insert(chosen.end(), ofRow_.begin(), ofRow_.end());
    }
    beam.choose(chosen);
  }
}

}  // namespace weft::nmt
