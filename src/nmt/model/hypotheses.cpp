#include "model/hypotheses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/recurrence.h"
#include "weft/operators.h"

namespace weft::nmt {

Expr PaddedRows::of(const Expr& matrix) const {
  const IndexType longest = std::ranges::max(lengths);
  std::vector<IndexType> chosen;
  chosen.reserve(firsts.size() * longest);
  for (size_t s = 0; s < firsts.size(); ++s) {
    for (IndexType i = 0; i < longest; ++i)
      chosen.push_back(firsts[s] + std::min(i, lengths[s] - 1));
  }
  return reshape(rows(matrix, chosen),
                 {static_cast<int>(firsts.size()), static_cast<int>(longest), matrix->shape()[-1]});
}

Expr PaddedRows::mask(const Ptr<ExpressionGraph>& graph, float real, float filler) const {
  const IndexType longest = std::ranges::max(lengths);
  std::vector<float> values(lengths.size() * longest, filler);
  for (size_t s = 0; s < lengths.size(); ++s) std::fill_n(&values[s * longest], lengths[s], real);
  return graph->constant({static_cast<int>(lengths.size()), static_cast<int>(longest)},
                         inits::fromVector(std::move(values)));
}

PaddedRows rowsOfSentences(const std::vector<IndexType>& lengths,
                           const std::vector<IndexType>& chosen) {
  std::vector<IndexType> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  PaddedRows result;
  for (const IndexType s : chosen) {
    result.firsts.push_back(starts[s]);
    result.lengths.push_back(lengths[s]);
  }
  return result;
}

void requirePairs(const SentencePairs& batch) {
  if (batch.source.size() != batch.target.size())
    throwError("the batch has {} sources and {} targets", batch.source.size(), batch.target.size());
  if (batch.size() == 0) throwError("the batch is empty");
}

RowDecoder::RowDecoder(Ptr<ExpressionGraph> owner, const Sentences& source)
    : graph(std::move(owner)),
      sources(rowsOfSentences(source.lengths(), firstRows(source.size()))) {
  if (!graph->isInference()) throwError("decoding needs an inference graph");
  if (source.size() == 0) throwError("the batch is empty");
}

Expr RowDecoder::first() {
  if (position > 0) throwError("decoder: first() comes only once");
  Expr logits = step({}, std::vector<Word>(sources.firsts.size()));
  ++position;
  return logits;
}

Expr RowDecoder::next(const std::vector<IndexType>& parents, const std::vector<Word>& words) {
  if (position == 0) throwError("decoder: first() must come before next()");
  if (parents.empty() || parents.size() != words.size() ||
      std::ranges::max(parents) >= sources.firsts.size()) {
    throwError("decoder: each new word needs a parent among the {} hypotheses",
               sources.firsts.size());
  }
  PaddedRows inherited;
  for (const IndexType parent : parents) {
    inherited.firsts.push_back(sources.firsts[parent]);
    inherited.lengths.push_back(sources.lengths[parent]);
  }
  sources = std::move(inherited);
  parents_ = parents;
  Expr logits = step(parents, words);
  ++position;
  return logits;
}

AttentionLayout RowDecoder::selfLayout() {
  const size_t count = sources.firsts.size();
  const size_t length = position + 1;
  std::vector<IndexType> ancestors(count * length);
  for (size_t i = 0; i < count; ++i) {
    if (position > 0)
      std::copy_n(&ancestors_[parents_[i] * position], position, &ancestors[i * length]);
    ancestors[i * length + position] = cachedRows_++;
  }
  ancestors_ = std::move(ancestors);
  return {graph, std::vector<IndexType>(count, 1), std::vector<IndexType>(count, length),
          ancestors_};
}

// Neighbours with the same source form one sequence of queries, which reads its keys once.
AttentionLayout RowDecoder::sourceLayout() const {
  std::vector<IndexType> queries;
  std::vector<IndexType> keys;
  std::vector<IndexType> keyRows;
  for (size_t i = 0; i < sources.firsts.size(); ++i) {
    if (i == 0 || sources.firsts[i] != sources.firsts[i - 1]) {
      queries.push_back(0);
      keys.push_back(sources.lengths[i]);
      for (IndexType row = 0; row < keys.back(); ++row) keyRows.push_back(sources.firsts[i] + row);
    }
    ++queries.back();
  }
  return {graph, queries, keys, keyRows};
}

Expr RowDecoder::firstHeadWeights(const Expr& queries, const Expr& keys, int headWidth,
                                  float scale) const {
  const Expr query =
      reshape(narrow(queries, -1, 0, headWidth), {queries->shape()[0], 1, headWidth});
  const Expr scores = bdot(query, sources.of(narrow(keys, -1, 0, headWidth)), false, true, scale);
  return softmax(flatten_2d(scores) + sources.mask(graph, 0, -INFINITY));
}

}  // namespace weft::nmt
