// The sentence encoder all-MiniLM-L6-v2. Sentences lie back to back, so no padding is computed.
#pragma once

#include <weft/nn.h>

namespace minilm {

using namespace weft;

constexpr int kWidth = 384;
constexpr int kLayers = 6;
constexpr int kHeads = 12;
constexpr float kEps = 1e-12f;

inline Expr layer(const std::string& name, Expr x, const AttentionLayout& layout) {
  const auto linear = [&](const char* part, const Expr& in, int width = kWidth) {
    return nn::Linear{name + part, width}(in);
  };
  const Expr mixed =
      packedAttention(linear(".attention.self.query", x), linear(".attention.self.key", x),
                      linear(".attention.self.value", x), layout, {.heads = kHeads});
  x = nn::LayerNorm{name + ".attention.output.LayerNorm",
                    kEps}(x + linear(".attention.output.dense", mixed));
  const Expr hidden = geluErf(linear(".intermediate.dense", x, 4 * kWidth));
  return nn::LayerNorm{name + ".output.LayerNorm", kEps}(x + linear(".output.dense", hidden));
}

/// A unit vector for each sentence. Sentence `s` has the next `lengths[s]` of the token `ids`.
inline Expr embed(const Ptr<ExpressionGraph>& graph, const std::vector<IndexType>& ids,
                  const std::vector<IndexType>& lengths) {
  std::vector<IndexType> positions;
  std::vector<IndexType> starts{0};
  for (const IndexType length : lengths) {
    for (IndexType i = 0; i < length; ++i) positions.push_back(i);
    starts.push_back(starts.back() + length);
  }
  const auto lookUp = [&](const std::string& table, int count, const std::vector<IndexType>& keys) {
    return nn::Embedding{"embeddings." + table + "_embeddings", count,
                         kWidth}(graph->indices(keys));
  };
  Expr x = lookUp("word", 30522, ids) + lookUp("position", 512, positions) +
           lookUp("token_type", 2, {0});
  x = nn::LayerNorm{"embeddings.LayerNorm", kEps}(x);
  const AttentionLayout layout(graph, lengths, lengths);
  for (int i = 0; i < kLayers; ++i) x = layer("encoder.layer." + std::to_string(i), x, layout);

  // A sparse matrix of ones sums each sentence's rows.
  const int tokens = x->shape()[0];
  const Expr columns = graph->constant({tokens}, inits::range<IndexType>(0, tokens), Type::uint32);
  const Expr sums = csr_dot({static_cast<int>(lengths.size()), tokens}, graph->ones({tokens}),
                            columns, graph->indices(starts), x);
  return sums / sqrt(sum(square(sums), -1));
}

}  // namespace minilm
