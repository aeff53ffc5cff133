#include "model/probed_attention.h"

#include <cmath>

#include "model/padded_rows.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

Expr chosenRows(const Expr& x, const std::vector<IndexType>& chosen) {
  return chosen.empty() ? x : rows(x, chosen);
}

Expr attentionScores(const Expr& queries, const Expr& keys, const nn::TransformerConfig& config) {
  const double scale =
      config.attentionScale != 0 ? config.attentionScale : 1 / std::sqrt(keys->shape()[-1]);
  const Type type = keys->graph()->getDefaultElementType();
  const Expr plain = bdot(cast(queries, type), cast(keys, type), false, true, scale);
  const float cap = config.attentionCap;
  return cap == 0 ? plain : tanh(plain / cap) * cap;
}

}  // namespace

Expr ProbedAttention::ofFirstHead(const std::vector<IndexType>& sourceQueries,
                                  const nn::SequenceRows& sources,
                                  const std::vector<IndexType>& wanted) const {
  const int width = probe.queries->shape()[-1] / config.heads;
  const PaddedRows queries =
      PaddedRows::ofSentences(sourceQueries, firstRows(sourceQueries.size()));
  PaddedRows keys;
  std::vector<IndexType> real;
  const size_t longest = queries.longest();
  for (size_t s = 0; s < sourceQueries.size(); ++s) {
    keys.sentences.emplace_back(sources[s].begin(), sources[s].end());
    for (size_t i = 0; i < sourceQueries[s]; ++i) real.push_back(s * longest + i);
  }
  const Expr scores = attentionScores(narrow(queries.of(probe.queries), -1, 0, width),
                                      narrow(keys.of(probe.keys), -1, 0, width), config);
  const Expr mask = reshape(keys.mask(scores->graph(), 0, -INFINITY),
                            {scores->shape()[0], 1, scores->shape()[2]});
  return softmax(chosenRows(rows(flatten_2d(scores + mask), real), wanted));
}

Expr ProbedAttention::meanOfHeads(const std::vector<IndexType>& queries,
                                  const std::vector<IndexType>& keys, bool isCausal) const {
  const int width = probe.queries->shape()[-1] / config.heads;
  const int keyHeads = probe.keys->shape()[-1] / width;
  // {key heads, heads that share one, rows, width}
  const auto byHead = [&](const Expr& x) {
    const Shape split{x->shape()[0], keyHeads, x->shape()[1] / width / keyHeads, width};
    return transpose(reshape(x, split), {1, 2, 0, 3});
  };
  Expr scores = attentionScores(byHead(chosenRows(probe.queries, queries)),
                                byHead(chosenRows(probe.keys, keys)), config);
  const int height = scores->shape()[-2];
  const int length = scores->shape()[-1];
  if (isCausal) {
    std::vector<float> mask;
    for (int position = length - height; position < length; ++position) {
      mask.insert(mask.end(), position + 1, 0);
      mask.insert(mask.end(), length - position - 1, -INFINITY);
    }
    scores = scores + scores->graph()->constant({height, length}, inits::fromVector(mask));
  }
  return flatten_2d(mean(reshape(softmax(scores), {config.heads, height, length}), 0));
}

Expr ProbedAttention::ofPrompts(const std::vector<PromptedRows>& sequences) const {
  std::vector<Expr> parts;
  parts.reserve(sequences.size());
  for (const auto& [queries, keys, promptLength] : sequences) {
    const Expr own = narrow(meanOfHeads(queries, keys, true), 1, 0, promptLength);
    parts.push_back(own / sum(own, 1));
  }
  return stackedWithFiller(std::move(parts), 0);
}

}  // namespace weft::nmt
