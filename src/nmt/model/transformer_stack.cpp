#include "model/transformer_stack.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/operators.h"

namespace weft::nmt {

TransformerStack::TransformerStack(Ptr<ExpressionGraph> graph, const TransformerConfig& config,
                                   const TransformerConfig::Side& side,
                                   std::vector<IndexType> positions, ParameterTrail* trail)
    : graph_(std::move(graph)),
      config_(config),
      side_(side),
      positions_(std::move(positions)),
      trail_(trail) {}

TransformerStack::Scope TransformerStack::Scope::operator+(const char* part) const {
  Scope longer = *this;
  *std::ranges::find(longer.parts, nullptr) = part;
  return longer;
}

std::string TransformerStack::nameOf(const Scope& scope) const {
  std::string name = side_.name;
  if (scope.number > 0) name.append("_l").append(std::to_string(scope.number));
  for (const char* part : scope.parts) name += part ? part : "";
  return name;
}

TransformerStack::Scope TransformerStack::layerScope(size_t layer) const {
  const float scale = config_.depthScaling ? 1 / std::sqrt(static_cast<float>(layer + 1)) : 1;
  return {side_.layers[layer], {}, scale};
}

Expr TransformerStack::positionVectors() const {
  std::vector<IndexType> offsets = positions_;
  if (const int count = config_.traits.positionRows; count > 0) {
    for (IndexType& offset : offsets) offset = std::min<IndexType>(offset, count - 1);
    const std::string name = config_.traits.sharesPositions ? "Wpos" : side_.name + "_Wpos";
    const bool areSinusoids = !config_.traits.sharesPositions;  // Hugging Face's
    return rows(graph_->param(name, {count, config_.width}, inits::glorotUniform(), areSinusoids),
                offsets);
  }
  const auto [first, last] = std::ranges::minmax(positions_);
  for (IndexType& offset : offsets) offset -= first;
  return rows(graph_->constant({static_cast<int>(last - first) + 1, config_.width},
                               inits::sinusoidalPositionEmbeddings(static_cast<int>(first))),
              offsets);
}

Expr TransformerStack::embed(std::vector<Word> words) const {
  const std::optional<Word> start = config_.traits.startWord;
  for (size_t i = 0; isDecoder() && start && i < words.size(); ++i) {
    if (positions_[i] == 0) words[i] = *start;
  }
  const bool scales = config_.positions && config_.traits.scalesEmbeddings;
  const Expr x = embedWords(
      graph_, isDecoder() ? config_.lexicon.target : config_.lexicon.source, words, positions_,
      scales ? std::sqrt(static_cast<float>(config_.width)) : 1, isDecoder() && !start);
  return config_.positions ? x + positionVectors() : x;
}

Expr TransformerStack::dense(const Scope& scope, const std::string& name, const Expr& x,
                             int width) const {
  const Expr matrix = parameter([&] {
    return graph_->param(nameOf(scope + "_W").append(name), {x->shape()[-1], width},
                         inits::glorotUniform(false, false, scope.initScale));
  });
  return affine(x, matrix, parameter([&] {
                  return graph_->param(nameOf(scope + "_b").append(name), {1, width},
                                       inits::zeros());
                }));
}

Expr TransformerStack::process(const Scope& scope, const std::string& steps, Expr y,
                               const Expr& input) const {
  const float epsilon = config_.traits.normEpsilon;
  const auto row = [&](const char* name, Ptr<inits::NodeInitializer> (*init)()) {
    return parameter([&] {
      return graph_->param(nameOf(scope).append(name).append(input ? "" : "_pre"),
                           {1, y->shape()[-1]}, init());
    });
  };
  for (const char step : steps) {
    if (step == 'd') y = dropShared(y, config_.dropout, positions_, config_.width);
    if (step == 'n') {
      const Expr scale = row("_ln_scale", inits::ones);
      y = layerNorm(y, scale, row("_ln_bias", inits::zeros), epsilon);
    }
    if (step == 'r') y = rmsNorm(y, row("_rms_scale", inits::ones), nullptr, epsilon);
    if (step == 'a') y = y + input;
    if (step == 'h') y = highway(y, input, dense(scope, "h", input, config_.width));
  }
  return y;
}

KeysAndValues TransformerStack::project(const Scope& scope, const Expr& x) const {
  return {dense(scope, "k", x, config_.width), dense(scope, "v", x, config_.width)};
}

Expr TransformerStack::attend(
    const Scope& scope, const Expr& x, const AttentionLayout& layout, bool causal,
    const std::function<KeysAndValues(const Expr&, const Expr&)>& memory) const {
  const Expr prepared = process(scope + "_Wo", config_.beforeSublayer, x);
  const Expr queries = dense(scope, "q", prepared, config_.width);
  const auto [keys, values] = memory(prepared, queries);
  const float dropout = graph_->isTraining() ? config_.attentionDropout : 0;
  Expr y = packedAttention(queries, keys, values, layout,
                           {.heads = config_.heads, .causal = causal, .dropout = dropout});
  if (config_.projection) y = dense(scope, "o", y, config_.width);
  return process(scope + "_Wo", config_.afterSublayer, y, x);
}

Expr TransformerStack::average(size_t layer, const Expr& x, const Attended& attended) const {
  const Scope scope = layerScope(layer) + "_aan";
  const Expr sums = attended.recur(layer, {x}, [](const RnnInputs& inputs, const RnnState& state) {
    const Expr sum = state.cell + inputs[0];
    return RnnState{sum, sum};
  });
  const Expr counts =
      graph_->constant({static_cast<int>(positions_.size()), 1}, inits::fromVector(positions_)) + 1;
  Expr y = process(scope + "_ffn", config_.beforeSublayer, sums / counts);
  const auto& [width, depth, activation, isGated] = config_.average;
  for (int i = 1; i < depth; ++i)
    y = dropShared(activation(dense(scope, std::to_string(i), y, width)), config_.ffnDropout,
                   positions_, width);
  if (y->shape()[-1] != config_.width) y = dense(scope, std::to_string(depth), y, config_.width);
  if (isGated) {
    const Expr kept = sigmoid(dense(scope, "i", x, config_.width)) * x;
    y = kept + sigmoid(dense(scope, "f", y, config_.width)) * y;
  }
  return process(scope + "_ffn", config_.afterSublayer, y, x);
}

Expr TransformerStack::recur(size_t layer, const Expr& x, const Attended& attended) const {
  const Scope scope = layerScope(layer) + "_rnn";
  const RnnCell cell(graph_, config_.cell, nameOf(scope), config_.width);
  Expr y = attended.recur(
      layer, cell.read(process(scope, config_.beforeSublayer, x)),
      [&](const RnnInputs& inputs, const RnnState& state) { return cell.step(inputs, state); });
  if (config_.projectsCell) y = dense(scope, "o", y, config_.width);
  return process(scope + "_ffn", config_.afterSublayer, y, x);
}

Expr TransformerStack::lookBack(size_t layer, const Expr& x, const Attended& attended) const {
  if (isDecoder() && config_.autoregression == Autoregression::average)
    return average(layer, x, attended);
  if (isDecoder() && config_.autoregression == Autoregression::rnn)
    return recur(layer, x, attended);
  const Scope scope = layerScope(layer) + "_self";
  return attend(scope, x, *attended.self, isDecoder(), [&](const Expr& prepared, const Expr&) {
    const KeysAndValues own = project(scope, prepared);
    return attended.remember ? attended.remember(layer, own) : own;
  });
}

Expr TransformerStack::feedForward(const Scope& scope, const Expr& x) const {
  Expr y = process(scope + "_ffn", config_.beforeSublayer, x);
  for (int i = 1; i < side_.ffnDepth; ++i) {
    y = config_.activation(dense(scope, std::to_string(i), y, side_.ffnWidth));
    y = dropShared(y, config_.ffnDropout, positions_, side_.ffnWidth);
  }
  y = dense(scope, std::to_string(side_.ffnDepth), y, config_.width);
  return process(scope + "_ffn", config_.afterSublayer, y, x);
}

Expr TransformerStack::run(const std::vector<Word>& words, const Attended& attended) const {
  if (trail_) trail_->rewind();
  const Expr input = embed(words);
  Expr x = process(Scope() + "_emb", config_.afterEmbeddings, input);
  for (size_t layer = 0; layer < side_.layers.size(); ++layer) {
    const Scope scope = layerScope(layer);
    x = lookBack(layer, x, attended);
    if (attended.source) {
      x = attend(scope + "_context", x, *attended.source, false,
                 [&](const Expr&, const Expr& queries) { return attended.memory(layer, queries); });
    }
    x = checkpointed(feedForward(scope + "_ffn", x));
  }
  return process(Scope() + "_top", config_.afterLayers, x, input);
}

KeysAndValues TransformerStack::memoryOf(size_t layer, const Expr& encoded) const {
  return project(layerScope(layer) + "_context", encoded);
}

}  // namespace weft::nmt
