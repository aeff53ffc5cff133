#include "model/row_decoder.h"

#include <algorithm>
#include <cmath>

#include "model/padded_rows.h"
#include "weft/operators.h"

namespace weft::nmt {

void requirePairs(const SentencePairs& batch) {
  if (batch.source.size() != batch.target.size())
    throwError("the batch has {} sources and {} targets", batch.source.size(), batch.target.size());
  if (batch.size() == 0) throwError("the batch is empty");
}

RowDecoder::RowDecoder(Ptr<ExpressionGraph> owner, const DecodingRequest& request,
                       OutputLayer output)
    : graph(std::move(owner)),
      output_(std::move(output)),
      sourceRows_(request.sourceWords),
      ownRows_(request.targetWords) {
  if (!graph->isInference()) throwError("decoding needs an inference graph");
}

Expr RowDecoder::step(const std::vector<IndexType>& parents, const std::vector<Word>& words,
                      const Arrivals& arrivals) {
  if (parents.size() != words.size() ||
      (!parents.empty() && std::ranges::max(parents) >= sources_.size()))
    throwError("decoder: each new word needs a parent among the {} hypotheses", sources_.size());
  if (parents.empty() && arrivals.sources.size() == 0)
    throwError("decoder: there is no hypothesis");
  std::vector<Ptr<const Source>> inherited;
  std::vector<IndexType> advanced;
  for (const IndexType parent : parents) {
    inherited.push_back(sources_[parent]);
    advanced.push_back(positions[parent] + 1);
  }
  sources_ = std::move(inherited);
  positions = std::move(advanced);
  if (arrivals.sources.size() > 0) admit(arrivals);

  std::vector<Word> previous = words;
  previous.resize(positions.size());
  return logitsOf(hidden(parents, previous, arrivals.sources));
}

void RowDecoder::admit(const Arrivals& arrivals) {
  const bool hasShortlists = !arrivals.shortlists.empty();
  if (hasShortlists && arrivals.shortlists.size() != arrivals.sources.size())
    throwError("decoder: {} sources have {} shortlists", arrivals.sources.size(),
               arrivals.shortlists.size());
  for (const Ptr<const Source>& source : sources_) {
    for (const IndexType row : source->rows) sourceRows_.hold(row);
  }
  const std::vector<IndexType> rows = sourceRows_.take(arrivals.sources.words().size());
  arrivalPlaces = {graph->indices(rows), sourceRows_.capacity()};
  auto next = rows.begin();
  for (size_t i = 0; i < arrivals.sources.size(); ++i) {
    const auto first = std::exchange(next, next + std::ssize(arrivals.sources[i]));
    const bool isRestricted = hasShortlists && !arrivals.shortlists[i].empty();
    sources_.push_back(New<const Source>(Source{
        {first, next}, isRestricted ? output_.restrictedTo(arrivals.shortlists[i]) : output_}));
    positions.push_back(0);
  }
}

// Neighbours with the same output layer share a product.
Expr RowDecoder::logitsOf(const Expr& top) const {
  std::vector<Expr> parts;
  for (size_t first = 0, end = 1; end <= sources_.size(); ++end) {
    const OutputLayer& output = sources_[first]->output;
    if (end < sources_.size() && sources_[end]->output.matrix == output.matrix) continue;
    parts.push_back(
        output.logits(end - first == sources_.size() ? top : narrow(top, 0, first, end - first)));
    first = end;
  }
  return stackedWithFiller(std::move(parts), -INFINITY);
}

// The rows of hypotheses that have ended or dropped out of the beam are used again.
AttentionLayout RowDecoder::selfLayout(const std::vector<IndexType>& parents) {
  std::vector<IndexType> ancestors;
  std::vector<size_t> firsts;
  std::vector<IndexType> lengths;
  ancestors.reserve(ancestors_.size() + positions.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    firsts.push_back(ancestors.size());
    lengths.push_back(positions[i] + 1);
    for (size_t back = 0; back < positions[i]; ++back)
      ownRows_.hold(ancestors.emplace_back(ancestors_[firstAncestors_[parents[i]] + back]));
    ancestors.push_back(0);
  }
  const std::vector<IndexType> rows = ownRows_.take(positions.size());
  for (size_t i = 0; i < rows.size(); ++i) ancestors[firsts[i] + positions[i]] = rows[i];
  ownPlaces = {graph->indices(rows), ownRows_.capacity()};
  ancestors_ = std::move(ancestors);
  firstAncestors_ = std::move(firsts);
  return {graph, std::vector<IndexType>(lengths.size(), 1), lengths, ancestors_};
}

// Neighbours with the same source form one sequence of queries, which reads its keys once.
AttentionLayout RowDecoder::sourceLayout() const {
  std::vector<IndexType> queries;
  std::vector<IndexType> keys;
  std::vector<IndexType> keyRows;
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (i == 0 || sources_[i] != sources_[i - 1]) {
      queries.push_back(0);
      keys.push_back(sources_[i]->rows.size());
      keyRows.insert(keyRows.end(), sources_[i]->rows.begin(), sources_[i]->rows.end());
    }
    ++queries.back();
  }
  return {graph, queries, keys, keyRows};
}

Expr RowDecoder::firstHeadWeights(const Expr& queries, const Expr& keys, int headWidth,
                                  float scale) const {
  PaddedRows padded;
  for (const Ptr<const Source>& source : sources_) padded.sentences.push_back(source->rows);
  const Expr query =
      reshape(narrow(queries, -1, 0, headWidth), {queries->shape()[0], 1, headWidth});
  const Expr scores = bdot(query, narrow(padded.of(keys), -1, 0, headWidth), false, true, scale);
  return softmax(flatten_2d(scores) + padded.mask(graph, 0, -INFINITY));
}

}  // namespace weft::nmt
