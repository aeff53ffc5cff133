#include "search/selection.h"

#include <algorithm>
#include <cmath>

#include "weft/operators.h"

namespace weft::nmt {
namespace {

// Beyond this, the best of each row would be as many as the square of the beam.
constexpr size_t kMostOfRow = 32;

/// How many of each row's best words a beam may need.
size_t needOf(const SearchOptions& options) {
  using Method = Sampling::Method;
  if (options.sampling.method == Method::none) return options.beamSize;
  return options.sampling.method == Method::topk && options.sampling.parameter <= kMostOfRow
             ? static_cast<size_t>(std::ceil(options.sampling.parameter))
             : SIZE_MAX;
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

Selection::Selection(const Expr& scores, bool areFinal, const Expr& bans,
                     const std::vector<Beam>& beams, WordRules& rules)
    : areFinal_(areFinal), columns_(scores->shape()[-1]) {
  const Ptr<ExpressionGraph> graph = scores->graph();
  size_t asked = 0;
  for (const Beam& beam : beams) {
    if (const size_t need = needOf(beam.options()); need <= kMostOfRow)
      best_ = std::max(best_, std::min(need, columns_));
    for (size_t i = 0; i < beam.live(); ++i) {
      const size_t own = rules_.emplace_back(rules.rulesOf(beam, i, !bans)).size();
      // The last column is out of range, and so tells what the softmax adds.
      if (own > 0 || areFinal || beam.options().skipSoftmax) asked = std::max(asked, own + 1);
    }
  }
  std::vector<IndexType> list(rules_.size() * asked, columns_);
  for (size_t row = 0; row < rules_.size(); ++row)
    std::ranges::transform(rules_[row], list.data() + row * asked, &Rule::column);
  std::tie(values_, places_) = topkLogSoftmax(
      scores, static_cast<int>(best_), bans,
      asked == 0 ? nullptr
                 : graph->constant({scores->shape()[0], static_cast<int>(asked)},
                                   inits::fromVector(std::move(list)), Type::uint32));

  size_t row = 0;
  for (const Beam& beam : beams) {
    const size_t first = std::exchange(row, row + beam.live());
    Extra& extra = extras_.emplace_back();
    if (needOf(beam.options()) <= kMostOfRow) continue;
    Expr own = narrow(scores, 0, first, beam.live());
    if (!areFinal && !beam.options().skipSoftmax) own = logProbabilities(own);
    extra.scores = bans ? own + bans : own;
    if (needOf(beam.options()) == SIZE_MAX) continue;
    std::vector<float> sums(beam.live());
    size_t count = beam.options().beamSize;
    for (size_t i = 0; i < beam.live(); ++i) {
      const std::vector<Rule>& ofRow = rules_[first + i];
      sums[i] = !ofRow.empty() && ofRow[0].kind == Rule::Kind::forced ? -INFINITY : beam.sumOf(i);
      count += ofRow.size();  // these may be among the best, and are dropped
    }
    const Expr totals =
        extra.scores + graph->constant({own->shape()[0], 1}, inits::fromVector(std::move(sums)));
    extra.places =
        topkIndices(flatten(totals), static_cast<int>(std::min(count, beam.live() * columns_)), 0);
    extra.scores = gather(flatten(extra.scores), 0, extra.places);
  }
}

std::vector<std::vector<Candidate>> Selection::choose(std::vector<Beam>& beams) const {
  const auto read = [](const Expr& x, auto values) {
    if (x) x->val()->get(values);
    return values;
  };
  const auto values = read(values_, std::vector<float>());
  const auto places = read(places_, std::vector<IndexType>());
  const size_t width = values.size() / rules_.size();
  std::vector<std::vector<Candidate>> chosen(beams.size());
  std::vector<Candidate> ofRow;
  for (size_t b = 0, row = 0; b < beams.size(); ++b) {
    Beam& beam = beams[b];
    const SearchOptions& options = beam.options();
    const auto moreScores = read(extras_[b].scores, std::vector<float>());
    const auto morePlaces = read(extras_[b].places, std::vector<IndexType>());
    const size_t first = row;
    const auto offer = [&](std::vector<Candidate>& list, size_t hypothesis, size_t column,
                           float score) {
      const std::vector<Rule>& rules = rules_[first + hypothesis];
      const bool isRuled =
          !rules.empty() && (rules[0].kind == Rule::Kind::forced ||
                             std::ranges::binary_search(rules, column, {}, &Rule::column));
      if (!isRuled && std::isfinite(score))
        list.push_back(
            {static_cast<IndexType>(hypothesis), static_cast<IndexType>(column), score, score});
    };
    for (size_t i = 0; i < morePlaces.size(); ++i)
      offer(chosen[b], morePlaces[i] / columns_, morePlaces[i] % columns_, moreScores[i]);
    for (IndexType i = 0; i < beam.live(); ++i, ++row) {
      const float* own = &values[row * width];
      const float shift = areFinal_ || options.skipSoftmax ? own[width - 1] : 0;
      ofRow.clear();
      for (size_t j = 0; moreScores.empty() && j < best_; ++j)
        offer(ofRow, i, places[row * width + j], own[j] - shift);
      for (size_t j = 0; !moreScores.empty() && morePlaces.empty() && j < columns_; ++j)
        offer(ofRow, i, j, moreScores[i * columns_ + j]);
      for (size_t j = 0; j < rules_[row].size(); ++j) {
        const float score = own[best_ + j] - shift;
        const float ruled = ruledScore(options, rules_[row][j].kind, score, own[width - 1] - shift);
        if (std::isfinite(ruled)) ofRow.push_back({i, rules_[row][j].column, ruled, score});
      }
      if (options.sampling.method != Sampling::Method::none &&
          beam.length() >= beam.task().guidance.prefix.size())
        sample(ofRow, options.sampling, beam.random());
      chosen[b].insert(chosen[b].end(), ofRow.begin(), ofRow.end());
    }
    beam.choose(chosen[b]);
  }
  return chosen;
}

}  // namespace weft::nmt
