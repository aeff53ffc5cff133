#include <numeric>

#include "weft/nmt/search.h"

namespace weft::nmt {

std::vector<Alignment> align(const Model& model, const Ptr<ExpressionGraph>& graph,
                             const SentencePairs& batch) {
  graph->clear();
  const UPtr<Decoder> decoder =
      model.startDecoding(graph, {true, batch.source.words().size(), batch.target.words().size()});
  std::vector<Alignment> alignments(batch.size());
  std::vector<size_t> going(batch.size());
  std::iota(going.begin(), going.end(), 0);
  decoder->step({}, {}, {batch.source});
  for (size_t length = 1; !going.empty(); ++length) {
    const Expr weights = decoder->alignment();
    graph->forward();
    std::vector<float> values;
    weights->val()->get(values);
    std::vector<IndexType> parents;
    std::vector<Word> words;
    for (IndexType row = 0; row < going.size(); ++row) {
      const size_t sentence = going[row];
      const float* first = values.data() + row * weights->shape()[-1];
      alignments[sentence].emplace_back(first, first + batch.source[sentence].size());
      if (length == batch.target[sentence].size()) continue;
      going[parents.size()] = sentence;
      parents.push_back(row);
      words.push_back(batch.target[sentence][length - 1]);
    }
    going.resize(parents.size());
    if (!going.empty()) decoder->step(parents, words, {});
  }
  graph->clear();
  return alignments;
}

}  // namespace weft::nmt
