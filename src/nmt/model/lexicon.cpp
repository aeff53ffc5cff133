#include "model/lexicon.h"

#include <algorithm>
#include <cmath>

#include "model/padded_rows.h"
#include "weft/nn/mixed_precision.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

Expr rowsOf(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
            const EmbeddingTable& output, const Expr& words) {
  // Reading a product's form is slower. That pays where a second copy of the output layer would
  // count, or any copy in float32.
  const int64_t large = table.name == output.name ? 1 << 22 : 1 << 24;
  return int64_t{table.words} * table.width > large ? packedRows(table.matrix(graph), words)
                                                    : rows(table.matrix(graph), words);
}

}  // namespace

Expr AligningModel::logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const {
  return cast(build(graph, batch, nullptr), graph->getDefaultElementType());
}

Expr AligningModel::alignedLogits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                                  Expr& alignment) const {
  return cast(build(graph, batch, &alignment), graph->getDefaultElementType());
}

Expr AligningModel::costs(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                          float labelSmoothing) const {
  const Expr scores = build(graph, batch, nullptr);
  return cross_entropy(scores, graph->indices(batch.target.words()), labelSmoothing);
}

Expr EmbeddingTable::matrix(const Ptr<ExpressionGraph>& graph) const {
  return graph->ensureParam(name, {words, width}, inits::glorotUniform(false, true));
}

Expr OutputLayer::logits(const Expr& hidden) const {
  const bool staysNarrow = cap == 0 && !hidden->graph()->isInference();
  const Type narrow = nn::activationType(hidden);
  const Expr added = nn::biasFor(narrow, bias);
  const Expr input = staysNarrow ? cast(hidden, narrow) : hidden;
  const Expr plain = nn::mixedPrecisionAffine(input, matrix, added, true);
  return cap == 0 ? plain : tanh(plain / cap) * cap;
}

OutputLayer Lexicon::outputLayer(const Ptr<ExpressionGraph>& graph) const {
  const Expr matrix = output.matrix(graph);
  return {matrix,
          bias.empty() ? nullptr : graph->ensureParam(bias, {1, output.words}, inits::zeros()),
          logitCap};
}

Expr Lexicon::embed(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
                    const Expr& words) const {
  const Expr x = rowsOf(graph, table, output, words);
  return scale == 1 ? x : x * scale;
}

Expr Lexicon::embed(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
                    const std::vector<Word>& words, const std::vector<IndexType>& positions,
                    bool startsBlank) const {
  const bool drops = table.dropout > 0 && graph->isTraining();
  if (!drops && !startsBlank) return embed(graph, table, graph->indices(words));

  const Expr x = rowsOf(graph, table, output, graph->indices(words));
  std::vector<float> scales(words.size());
  for (size_t i = 0; i < words.size(); ++i)
    scales[i] = startsBlank && positions[i] == 0 ? 0 : scale;
  const Expr column = graph->constant({x->shape()[0], 1}, inits::fromVector(std::move(scales)));
  if (!drops) return x * column;
  const int longest = static_cast<int>(std::ranges::max(positions)) + 1;
  return x * (column * rows(graph->dropoutMask(table.dropout, {longest, 1}), positions));
}

void OutputLayers::advance(const std::vector<IndexType>& parents, const std::vector<Word>& words,
                           const Arrivals& arrivals) {
  const size_t count = arrivals.sources.size();
  if (!whole_.matrix->graph()->isInference()) throwError("decoding needs an inference graph");
  if (parents.size() != words.size() ||
      (!parents.empty() && std::ranges::max(parents) >= own_.size()))
    throwError("decoder: each new word needs a parent among the {} hypotheses", own_.size());
  if (parents.empty() && count == 0) throwError("decoder: there is no hypothesis");
  for (const size_t given : {arrivals.shortlists.size(), arrivals.prompts.size()}) {
    if (given != 0 && given != count)
      throwError("decoder: {} sources have {} shortlists or prompts", count, given);
  }
  std::vector<Restricted>& own = next_;
  own.assign(parents.size() + count, {whole_});
  for (size_t i = 0; i < parents.size(); ++i) own[i] = own_[parents[i]];
  for (size_t i = 0; i < arrivals.shortlists.size(); ++i) {
    if (!arrivals.shortlists[i].empty())
      own[parents.size() + i] = restrictedTo(arrivals.shortlists[i]);
  }
  own_.swap(own);
  own.clear();
}

OutputLayers::Restricted OutputLayers::restrictedTo(const std::vector<Word>& shortlist) const {
  // Copying and packing a word's weights for one sentence takes about as long as that sentence's
  // share of a batch's products with this many words.
  constexpr size_t kWordsForOneCopied = 24;
  if (shortlist.size() * kWordsForOneCopied > static_cast<size_t>(whole_.matrix->shape()[0]))
    return {whole_, New<const std::vector<Word>>(shortlist)};
  const Expr chosen = rows(whole_.matrix, shortlist);
  chosen->setMemoize(true);  // so that it is packed once, in the precision of the other weights
  return {{chosen, whole_.bias ? cols(whole_.bias, shortlist) : nullptr, whole_.cap}};
}

bool OutputLayers::hasShortlists() const {
  return std::ranges::any_of(own_, [&](const Restricted& own) {
    return own.columns || own.layer.matrix != whole_.matrix;
  });
}

Expr OutputLayers::pickedLogits(const Expr& hidden,
                                const std::vector<IndexType>& hypotheses) const {
  size_t longest = 0;
  for (const IndexType i : hypotheses) longest = std::max(longest, own_[i].columns->size());
  std::vector<IndexType> columns(hypotheses.size() * longest);
  std::vector<float> filler(columns.size(), -INFINITY);
  for (size_t row = 0; row < hypotheses.size(); ++row) {
    const std::vector<Word>& own = *own_[hypotheses[row]].columns;
    std::ranges::copy(own, &columns[row * longest]);
    std::fill_n(&filler[row * longest], own.size(), 0.f);
  }
  const Ptr<ExpressionGraph> graph = hidden->graph();
  const Shape shape{static_cast<int>(hypotheses.size()), static_cast<int>(longest)};
  const Expr all =
      whole_.logits(hypotheses.size() == own_.size() ? hidden : rows(hidden, hypotheses));
  return gather(all, 1,
                graph->constant(shape, inits::fromVector(std::move(columns)), Type::uint32)) +
         graph->constant(shape, inits::fromVector(std::move(filler)));
}

// Neighbours with the same output layer share a product, and so do all that pick their columns.
Expr OutputLayers::logits(const Expr& hidden) const {
  std::vector<Expr> parts;
  std::vector<IndexType> picking, stacked;
  for (size_t first = 0, end = 1; end <= own_.size(); ++end) {
    const Restricted& own = own_[first];
    if (end < own_.size() && own_[end].layer.matrix == own.layer.matrix &&
        own_[end].columns == own.columns)
      continue;
    if (!own.columns) {
      parts.push_back(own.layer.logits(
          end - first == own_.size() ? hidden : narrow(hidden, 0, first, end - first)));
    }
    while (first < end) (own.columns ? picking : stacked).push_back(first++);
  }
  if (!picking.empty()) parts.push_back(pickedLogits(hidden, picking));
  Expr all = stackedWithFiller(std::move(parts), -INFINITY);
  if (picking.empty() || stacked.empty()) return all;
  stacked.insert(stacked.end(), picking.begin(), picking.end());
  std::vector<IndexType> places(stacked.size());
  for (size_t row = 0; row < stacked.size(); ++row) places[stacked[row]] = row;
  return rows(all, places);
}

std::vector<IndexType> positionsOf(const std::vector<IndexType>& lengths) {
  std::vector<IndexType> positions;
  for (const IndexType length : lengths) {
    for (IndexType position = 0; position < length; ++position) positions.push_back(position);
  }
  return positions;
}

Sentences decoderInputs(const SentencePairs& batch, Word start, bool readsSources) {
  if (batch.source.size() != batch.target.size())
    throwError("the batch has {} sources and {} targets", batch.source.size(), batch.target.size());
  if (batch.size() == 0) throwError("the batch is empty");
  const Sentences& prompts = readsSources ? batch.source : batch.prompts;
  Sentences inputs;
  for (size_t i = 0; i < batch.size(); ++i) {
    Sentence own{start};
    if (prompts.size() > 0) own.assign(prompts[i].begin(), prompts[i].end());
    own.insert(own.end(), batch.target[i].begin(), batch.target[i].end() - 1);
    inputs.add(own);
  }
  return inputs;
}

}  // namespace weft::nmt
