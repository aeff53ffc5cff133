#include "model/transformer_stack.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/nn/layers.h"

namespace weft::nmt {

TransformerStack::TransformerStack(Ptr<ExpressionGraph> graph, const TransformerConfig& config,
                                   const TransformerConfig::Side& side,
                                   std::vector<IndexType> positions)
    : graph_(std::move(graph)), config_(config), side_(side), positions_(std::move(positions)) {}

TransformerStack::Scope TransformerStack::layerScope(size_t layer) const {
  const float scale = config_.depthScaling ? 1 / std::sqrt(static_cast<float>(layer + 1)) : 1;
  return {side_.name + "_l" + std::to_string(side_.layers[layer]), scale};
}

Expr TransformerStack::table(const std::string& name) const {
  return graph_->param(name, {side_.words, config_.width}, inits::glorotUniform(false, true));
}

// All sentences share one mask over positions and `width` features.
Expr TransformerStack::dropShared(const Expr& x, float rate, int width) const {
  if (rate == 0 || graph_->isInference()) return x;
  const int longest = static_cast<int>(std::ranges::max(positions_)) + 1;
  return x * rows(graph_->dropoutMask(rate, {longest, width}), positions_);
}

Expr TransformerStack::embed(const std::vector<Word>& words) const {
  // A scale of 0 gives the decoder its zero vector before the first word.
  const float scale = config_.positions ? std::sqrt(static_cast<float>(config_.width)) : 1;
  std::vector<float> scales;
  scales.reserve(positions_.size());
  for (const IndexType position : positions_) {
    scales.push_back(isDecoder() && position == 0 ? 0 : scale);
  }
  const Expr column = graph_->constant({static_cast<int>(positions_.size()), 1},
                                       inits::fromVector(std::move(scales)));
  Expr x = rows(table(side_.embeddings), words) * dropShared(column, side_.wordDropout, 1);
  if (!config_.positions) return x;

  const auto [first, last] = std::ranges::minmax(positions_);
  const Expr sinusoids =
      graph_->constant({static_cast<int>(last - first) + 1, config_.width},
                       inits::sinusoidalPositionEmbeddings(static_cast<int>(first)));
  std::vector<IndexType> offsets = positions_;
  for (IndexType& offset : offsets) offset -= first;
  return x + rows(sinusoids, offsets);
}

Expr TransformerStack::dense(const Scope& scope, const std::string& name, const Expr& x,
                             int width) {
  return nn::dense(x, scope.prefix + "_W" + name, scope.prefix + "_b" + name, width,
                   scope.initScale);
}

Expr TransformerStack::process(const Scope& scope, const std::string& steps, Expr y,
                               const Expr& input) const {
  constexpr float kEpsilon = 1e-6f;
  const auto named = [&](const char* name) { return scope.prefix + name + (input ? "" : "_pre"); };
  for (const char step : steps) {
    if (step == 'd') y = dropShared(y, config_.dropout, config_.width);
    if (step == 'n') y = nn::learnedLayerNorm(y, named("_ln_scale"), named("_ln_bias"), kEpsilon);
    if (step == 'r') y = nn::learnedRmsNorm(y, named("_rms_scale"), kEpsilon);
    if (step == 'a') y = y + input;
    if (step == 'h') y = highway(y, input, dense(scope, "h", input, config_.width));
  }
  return y;
}

KeysAndValues TransformerStack::project(const Scope& scope, const Expr& x) const {
  return {dense(scope, "k", x, config_.width), dense(scope, "v", x, config_.width)};
}

Expr TransformerStack::attend(const Scope& scope, const Expr& x, const AttentionLayout& layout,
                              bool causal,
                              const std::function<KeysAndValues(const Expr&)>& memory) const {
  const Expr prepared = process(scope + "_Wo", config_.beforeSublayer, x);
  const Expr queries = dense(scope, "q", prepared, config_.width);
  const auto [keys, values] = memory(prepared);
  const float dropout = graph_->isInference() ? 0 : config_.attentionDropout;
  Expr y = packedAttention(queries, keys, values, layout,
                           {.heads = config_.heads, .causal = causal, .dropout = dropout});
  if (config_.projection) y = dense(scope, "o", y, config_.width);
  return process(scope + "_Wo", config_.afterSublayer, y, x);
}

Expr TransformerStack::feedForward(const Scope& scope, const Expr& x) const {
  Expr y = process(scope + "_ffn", config_.beforeSublayer, x);
  for (int i = 1; i < side_.ffnDepth; ++i) {
    y = config_.activation(dense(scope, std::to_string(i), y, side_.ffnWidth));
    y = dropShared(y, config_.ffnDropout, side_.ffnWidth);
  }
  y = dense(scope, std::to_string(side_.ffnDepth), y, config_.width);
  return process(scope + "_ffn", config_.afterSublayer, y, x);
}

Expr TransformerStack::run(const std::vector<Word>& words, const Attended& attended) const {
  const Expr input = embed(words);
  Expr x = process({side_.name + "_emb"}, config_.afterEmbeddings, input);
  for (size_t layer = 0; layer < side_.layers.size(); ++layer) {
    const Scope scope = layerScope(layer);
    x = attend(scope + "_self", x, attended.self, isDecoder(), [&](const Expr& prepared) {
      const KeysAndValues own = project(scope + "_self", prepared);
      return attended.remember ? attended.remember(layer, own) : own;
    });
    if (attended.source) {
      x = attend(scope + "_context", x, *attended.source, false,
                 [&](const Expr&) { return attended.memory[layer]; });
    }
    x = feedForward(scope + "_ffn", x);
  }
  return process({side_.name + "_top"}, config_.afterLayers, x, input);
}

std::vector<KeysAndValues> TransformerStack::memoryOf(const Expr& encoded) const {
  std::vector<KeysAndValues> memory;
  memory.reserve(side_.layers.size());
  for (size_t layer = 0; layer < side_.layers.size(); ++layer) {
    memory.push_back(project(layerScope(layer) + "_context", encoded));
  }
  return memory;
}

Expr TransformerStack::logits(const Expr& output) const {
  const Expr matrix = table(config_.outputMatrix);
  if (!config_.outputBias) return dot(output, matrix, false, true);
  const Expr bias = graph_->param("decoder_ff_logit_out_b", {1, side_.words}, inits::zeros());
  return affine(output, matrix, bias, false, true);
}

}  // namespace weft::nmt
