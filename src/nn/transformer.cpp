#include "weft/nn/transformer.h"

#include <algorithm>
#include <cmath>

#include "parameters.h"
#include "transformer_stepping.h"
#include "weft/nn/mixed_precision.h"

namespace weft::nn {
namespace {

using Block = WeightRole::Block;
using Part = WeightRole::Part;
using Stage = TransformerConfig::Stage;
using Positions = TransformerConfig::Positions;

}  // namespace

struct Transformer::Weights {
  /// A linear map, or the scale and the bias of a norm.
  struct Affine {
    Expr operator()(const Expr& x) const {
      return bias ? affine(x, weight, bias, false, isTransposed)
                  : dot(x, weight, false, isTransposed);
    }
    /// For the maps around a wide layer. Around attention, which reads and gives float32, the
    /// conversions would cost more time than the bytes that they save.
    Expr inMixedPrecision(const Expr& x) const {
      return mixedPrecisionAffine(x, weight, bias, isTransposed);
    }

    Expr weight, bias;
    bool isTransposed = false;
  };

  using Stages = std::vector<std::pair<Stage, Affine>>;

  /// Self-attention, cross-attention or a feed-forward block, with what goes around it.
  struct Sublayer {
    Block block;
    int layer;
    Stages before, after;
    Affine query, key, value, gate, output;
    std::vector<Affine> hidden;
    Mixer mixer;
    RowCache keys, values;
  };

  Weights(ExpressionGraph& owner, TransformerConfig given)
      : graph(owner), config(std::move(given)) {
    if (!config.nameOf) throwError("Transformer: the config has no `nameOf`");
    if (config.heads < 1 || (config.headWidth == 0 && config.width % config.heads != 0))
      throwError("Transformer: {} heads do not divide the width {}", config.heads, config.width);
    if (config.headWidth == 0) config.headWidth = config.width / config.heads;
    if (config.keyHeads == 0) config.keyHeads = config.heads;
    if (config.positions != Positions::none && config.positions != Positions::sinusoids) {
      const WeightRole role{Block::embeddings, Part::positions};
      const Shape shape{config.positionRows,
                        config.positions == Positions::relative ? config.heads : config.width};
      positions = config.positions == Positions::frozen
                      ? graph.param(config.nameOf(role), shape, inits::glorotUniform(), true)
                      : bind(role, shape, inits::glorotUniform());
    }
    first = bindStages({.block = Block::embeddings, .isBefore = true}, config.afterEmbeddings);
    for (int layer = 0; layer < config.layers; ++layer) {
      bindSublayer(Block::selfAttention, layer);
      if (config.hasCrossAttention) bindSublayer(Block::crossAttention, layer);
      bindSublayer(Block::feedForward, layer);
    }
    last = bindStages({Block::top}, config.afterLayers);
  }

  Expr bind(const WeightRole& role, const Shape& shape, const Ptr<inits::NodeInitializer>& init) {
    return widenedIfFrozen(graph.ensureParam(config.nameOf(role), shape, init),
                           graph.getDefaultElementType());
  }

  Shape rowOf(int size) const { return config.hasPyTorchLayout ? Shape{size} : Shape{1, size}; }

  Expr bindBias(WeightRole role, int size) {
    role.isBias = true;
    return bind(role, rowOf(size), inits::zeros());
  }

  Affine bindMap(const WeightRole& role, int inputs, int outputs) {
    const float scale =
        config.scalesByDepth ? 1 / std::sqrt(static_cast<float>(role.layer + 1)) : 1;
    const Shape shape = config.hasPyTorchLayout ? Shape{outputs, inputs} : Shape{inputs, outputs};
    return {bind(role, shape, inits::glorotUniform(false, false, scale)),
            config.hasBiases ? bindBias(role, outputs) : nullptr, config.hasPyTorchLayout};
  }

  Stages bindStages(WeightRole role, const std::vector<Stage>& stages) {
    Stages bound;
    for (const Stage stage : stages) {
      role.part = stage == Stage::layerNorm ? Part::layerNorm
                  : stage == Stage::rmsNorm ? Part::rmsNorm
                                            : Part::highway;
      Affine& own = bound.emplace_back(stage, Affine()).second;
      if (role.part != Part::highway) own.weight = bind(role, rowOf(config.width), inits::ones());
      if (stage == Stage::layerNorm) own.bias = bindBias(role, config.width);
      if (stage == Stage::highway) own = bindMap(role, config.width, config.width);
    }
    return bound;
  }

  void bindSublayer(Block block, int layer) {
    Sublayer& own = sublayers.emplace_back(Sublayer{block, layer});
    own.before =
        bindStages({.block = block, .layer = layer, .isBefore = true}, config.beforeSublayer);
    int width = config.width;
    if (block == Block::feedForward) {
      if (config.isGated) own.gate = bindMap({block, Part::gate, layer}, width, config.ffnWidth);
      for (int i = 0; i + 1 < config.ffnDepth; ++i, width = config.ffnWidth)
        own.hidden.push_back(bindMap({block, Part::hidden, layer, i}, width, config.ffnWidth));
    } else if (block == Block::selfAttention && config.mixerOf) {
      own.mixer = config.mixerOf(graph.shared_from_this(), layer);
    } else {
      own.query = bindMap({block, Part::query, layer}, width, config.heads * config.headWidth);
      own.key = bindMap({block, Part::key, layer}, width, config.keyHeads * config.headWidth);
      own.value = bindMap({block, Part::value, layer}, width, config.keyHeads * config.headWidth);
      width = config.heads * config.headWidth;
    }
    if (block == Block::feedForward || (!own.mixer && config.projectsAttention))
      own.output = bindMap({block, Part::output, layer}, width, config.width);
    own.after = bindStages({.block = block, .layer = layer}, config.afterSublayer);
  }

  Expr apply(const Stages& stages, Expr y, const Expr& input, const TransformerStep& step) const {
    for (const auto& [stage, own] : stages) {
      if (stage == Stage::dropout) y = step.dropout(y, config.dropout);
      if (stage == Stage::layerNorm) y = layerNorm(y, own.weight, own.bias, config.normEpsilon);
      if (stage == Stage::rmsNorm) y = rmsNorm(y, own.weight, nullptr, config.normEpsilon);
      if (stage == Stage::residual) y = y + input;
      if (stage == Stage::highway) y = highway(y, input, own(input));
    }
    return y;
  }

  Expr feedForward(const Sublayer& own, const Expr& x, const TransformerStep& step) const {
    Expr y = x;
    for (const Affine& hidden : own.hidden) {
      y = config.activation(hidden.inMixedPrecision(y));
      if (config.isGated && &hidden == own.hidden.data()) y = y * own.gate.inMixedPrecision(x);
      y = step.dropout(y, config.ffnDropout);
    }
    return own.output.inMixedPrecision(y);
  }

  /// `memory` has the rows that are new to the keys and values, if there are any.
  Expr attend(Sublayer& own, const Expr& x, const Expr& memory, const TransformerStep& step,
              const Expr& bias, std::vector<Probe>* probes) const {
    const bool isSelf = own.block == Block::selfAttention;
    const Expr queries = own.query(x);
    const auto project = [&](const Affine& map, RowCache& cache) -> Expr {
      if (!memory) return cache.contents();
      if (!step.slots) return map(memory);
      return cache.write(isSelf ? *step.slots : step.sourceSlots, map(memory));
    };
    const Expr keys = project(own.key, own.keys);
    const Expr values = project(own.value, own.values);
    if (probes) probes->push_back({queries, keys});
    const Expr y = packedAttention(queries, keys, values, isSelf ? step.self : step.source.value(),
                                   {.heads = config.heads,
                                    .causal = isSelf && config.isCausal,
                                    .scale = config.attentionScale,
                                    .dropout = graph.isTraining() ? config.attentionDropout : 0,
                                    .keyHeads = config.keyHeads,
                                    .mask = bias});
    return own.output.weight ? own.output(y) : y;
  }

  ExpressionGraph& graph;
  TransformerConfig config;
  /// Sinusoids are computed as they are needed.
  Expr positions;
  Stages first, last;
  std::vector<Sublayer> sublayers;
};

Expr TransformerStep::dropout(const Expr& x, float rate) const {
  if (rate == 0 || !x->graph()->isTraining()) return x;
  return x * rows(x->graph()->dropoutMask(rate, {positionRows, x->shape()[-1]}), positions);
}

Transformer::Transformer(Ptr<ExpressionGraph> graph, TransformerConfig config, size_t capacity,
                         size_t sourceCapacity)
    : graph_(std::move(graph)),
      own_(capacity),
      sources_(sourceCapacity),
      stepping_(std::make_unique<Stepping>()) {
  if (!graph_) throwError("Transformer: the graph is null");
  weights_ = std::make_unique<Weights>(*graph_, std::move(config));
}

Transformer::Transformer(Transformer&&) noexcept = default;
Transformer::~Transformer() = default;

const TransformerConfig& Transformer::config() const { return weights_->config; }

Expr Transformer::operator()(const Expr& embeddings, const TransformerStep& step,
                             const Expr& source, std::vector<Probe>* probes) {
  Weights& all = *weights_;
  const TransformerConfig& config = all.config;
  if (config.positions == Positions::sinusoids &&
      (!all.positions || all.positions->shape()[0] < step.positionRows)) {
    all.positions = graph_->constant({step.positionRows * (step.slots ? 2 : 1), config.width},
                                     inits::sinusoidalPositionEmbeddings(0));
  }
  Expr input = embeddings;
  Expr bias;
  if (step.buckets) {
    const Shape& shape = step.buckets->shape();
    bias = transpose(reshape(rows(all.positions, flatten(step.buckets)),
                             {shape[0], shape[1], shape[2], config.heads}),
                     {0, 3, 1, 2});
  } else if (all.positions) {
    input = input + rows(all.positions, step.positions);
  }

  Expr x = all.apply(all.first, input, nullptr, step);
  for (Weights::Sublayer& own : all.sublayers) {
    const auto prepare = [&](const Expr& y) { return all.apply(own.before, y, nullptr, step); };
    Expr y = own.mixer ? own.mixer(x, prepare, step) : prepare(x);
    if (own.block == Block::feedForward) {
      y = all.feedForward(own, y, step);
    } else if (own.block == Block::crossAttention) {
      y = all.attend(own, y, source, step, nullptr, probes);
    } else if (!own.mixer) {
      y = all.attend(own, y, y, step, bias, nullptr);
    }
    x = all.apply(own.after, std::move(y), x, step);
    if (own.block == Block::feedForward && graph_->isCheckpointing()) x = checkpoint(x);
  }
  return all.apply(all.last, x, input, step);
}

}  // namespace weft::nn
