// GPT-2, of whatever size the graph has loaded, decoding with a key/value cache.
#pragma once

#include <weft/nn.h>

#include <numeric>

namespace gpt2 {

using namespace weft;

constexpr int kHeadWidth = 64;

inline Expr loaded(const Ptr<ExpressionGraph>& graph, const std::string& name) {
  Expr parameter = graph->get(name);
  if (!parameter) throwError("the model has no parameter '{}'", name);
  return parameter;
}

inline std::string blockName(size_t number) { return "transformer.h." + std::to_string(number); }

inline Expr block(const std::string& name, Expr x, nn::KeyValueCache& cache) {
  // GPT-2 stores its weights as {inputs, outputs}, unlike nn::Linear.
  const auto dense = [&](const std::string& part, const Expr& in) {
    return affine(in, loaded(in->graph(), name + part + ".weight"),
                  loaded(in->graph(), name + part + ".bias"));
  };
  const std::vector<Expr> qkv =
      split(dense(".attn.c_attn", nn::LayerNorm{name + ".ln_1"}(x)), -1, 3);
  const AttentionOptions options{.heads = x->shape().back() / kHeadWidth, .causal = true};
  x = x + dense(".attn.c_proj", cache.attend(qkv[0], qkv[1], qkv[2], options));
  return x + dense(".mlp.c_proj", geluTanh(dense(".mlp.c_fc", nn::LayerNorm{name + ".ln_2"}(x))));
}

/// The likeliest token after `tokens`, which follow those that the caches hold.
inline Expr next(const Ptr<ExpressionGraph>& graph, const std::vector<IndexType>& tokens,
                 std::vector<nn::KeyValueCache>& caches) {
  std::vector<IndexType> positions(tokens.size());
  std::iota(positions.begin(), positions.end(), caches.at(0).length());
  const Expr table = loaded(graph, "transformer.wte.weight");
  Expr x =
      atleast_3d(rows(table, tokens) + rows(loaded(graph, "transformer.wpe.weight"), positions));
  for (size_t i = 0; i < caches.size(); ++i) x = block(blockName(i), x, caches[i]);
  const Expr last = nn::LayerNorm{"transformer.ln_f"}(slice(x, 1, -1));
  return topkIndices(dot(last, table, false, true), 1, -1);
}

/// The greedy continuation of `prompt`.
inline std::vector<IndexType> generate(const Ptr<ExpressionGraph>& graph,
                                       const std::vector<IndexType>& prompt, size_t count) {
  graph->clear();
  std::vector<nn::KeyValueCache> caches(1);
  while (graph->get(blockName(caches.size()) + ".ln_1.weight")) caches.emplace_back();
  std::vector<IndexType> tokens;
  while (tokens.size() < count) {
    const Expr best = next(graph, tokens.empty() ? prompt : std::vector{tokens.back()}, caches);
    graph->forward();
    tokens.push_back(best->val()->scalar<IndexType>());
  }
  return tokens;
}

}  // namespace gpt2
