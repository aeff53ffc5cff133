#include "weft/nn/transformer.h"

#include <algorithm>
#include <cmath>

#include "narrow_maps.h"
#include "parameters.h"
#include "transformer_stepping.h"
#include "weft/nn/low_rank.h"
#include "weft/nn/mixed_precision.h"

namespace weft::nn {
namespace {

using Block = WeightRole::Block;
using Part = WeightRole::Part;
using Stage = TransformerConfig::Stage;
using Positions = TransformerConfig::Positions;

/// Rotary positions for the tokens of one step.
class Rotary {
 public:
  /// `frequencies` has each one negated, and then as it is.
  Rotary(const Expr& positions, const Expr& frequencies, float scale, Expr halves)
      : halves_(std::move(halves)) {
    // In float32, as at training time.
    const Expr angles =
        reshape(cast(positions, Type::float32), {positions->shape()[0], 1, 1, 1}) * frequencies;
    cosines_ = cos(angles) * scale;
    sines_ = sin(angles) * scale;
  }

  Expr operator()(const Expr& x) const {
    const int pairs = sines_->shape()[-1];
    const Expr paired = reshape(x, {x->shape()[0], x->shape()[1] / (2 * pairs), 2, pairs});
    const Expr swapped = index_select(paired, 2, halves_);
    return reshape(paired * cosines_ + swapped * sines_, x->shape());
  }

 private:
  Expr halves_, cosines_, sines_;
};

}  // namespace

struct Transformer::Weights {
  /// A linear map, or the scale and the bias of a norm.
  struct Affine {
    Expr operator()(const Expr& x) const {
      return bias ? affine(x, weight, biasFor(x->value_type(), bias), false, isTransposed)
                  : dot(x, weight, false, isTransposed);
    }

    Expr weight, bias;
    bool isTransposed = false;
    LowRank adapter;
  };

  using Stages = std::vector<std::pair<Stage, Affine>>;

  /// Self-attention, cross-attention or a feed-forward block, with what goes around it.
  struct Sublayer {
    Block block;
    int layer;
    Stages before, after;
    Affine query, key, value, gate, output;
    Expr queryNorm, keyNorm;
    int window = 0;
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
    if (!config.windows.empty() && std::ssize(config.windows) != config.layers)
      throwError("Transformer: {} layers have {} windows", config.layers, config.windows.size());
    if (config.positions == Positions::rotary) {
      halves = graph.indices({1, 0});
      frequencies[0] = bindFrequencies(config.rotation);
      if (std::ranges::any_of(config.windows, std::identity()))
        frequencies[1] = bindFrequencies(config.rotationInWindow);
    } else if (config.positions != Positions::none && config.positions != Positions::sinusoids) {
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
    const std::string name = config.nameOf(role);
    return role.isBias && name.empty() ? nullptr : bind(name, shape, init);
  }

  Expr bind(const std::string& name, const Shape& shape, const Ptr<inits::NodeInitializer>& init) {
    return widenedIfFrozen(graph.ensureParam(name, shape, init), graph.getDefaultElementType());
  }

  Shape rowOf(int size) const { return config.hasPyTorchLayout ? Shape{size} : Shape{1, size}; }

  Expr bindBias(WeightRole role, int size) {
    role.isBias = true;
    return bind(role, rowOf(size), inits::zeros());
  }

  Expr bindNormScale(const WeightRole& role, int size) {
    const Expr own = bind(role, rowOf(size), inits::fromValue(1 - config.normOffset));
    return config.normOffset == 0 ? own : own + config.normOffset;
  }

  Expr bindFrequencies(const TransformerConfig::Rotation& rotation) {
    const std::vector<float>& own = rotation.frequencies;
    if (2 * std::ssize(own) != config.headWidth)
      throwError("Transformer: heads of width {} have {} rotary frequencies", config.headWidth,
                 own.size());
    std::vector<float> both(own.size());
    std::ranges::transform(own, both.begin(), std::negate<>());
    both.insert(both.end(), own.begin(), own.end());
    return graph.constant({1, 1, 2, config.headWidth / 2}, inits::fromVector(std::move(both)));
  }

  Affine bindMap(const WeightRole& role, int inputs, int outputs) {
    const float scale =
        config.scalesByDepth ? 1 / std::sqrt(static_cast<float>(role.layer + 1)) : 1;
    const Shape shape = config.hasPyTorchLayout ? Shape{outputs, inputs} : Shape{inputs, outputs};
    const std::string name = config.nameOf(role);
    return {bind(name, shape, inits::glorotUniform(false, false, scale)),
            config.hasBiases ? bindBias(role, outputs) : nullptr, config.hasPyTorchLayout,
            LowRank::find(graph, name)};
  }

  Stages bindStages(WeightRole role, const std::vector<Stage>& stages) {
    Stages bound;
    for (const Stage stage : stages) {
      role.part = stage == Stage::layerNorm ? Part::layerNorm
                  : stage == Stage::rmsNorm ? Part::rmsNorm
                                            : Part::highway;
      Affine& own = bound.emplace_back(stage, Affine()).second;
      if (role.part != Part::highway) own.weight = bindNormScale(role, config.width);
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
      if (config.normalizesHeads) {
        own.queryNorm = bindNormScale({block, Part::queryNorm, layer}, config.headWidth);
        own.keyNorm = bindNormScale({block, Part::keyNorm, layer}, config.headWidth);
      }
      if (block == Block::selfAttention && !config.windows.empty())
        own.window = config.windows[layer];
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

  /// The map with its adapter. The source's rows have no positions in the step, and so all share
  /// one mask of dropout.
  Expr mapped(const Affine& map, const Expr& x, const TransformerStep& step,
              bool isOfSource = false) const {
    Expr y = map(x);
    if (!map.adapter) return y;
    const float rate = graph.isTraining() ? config.adapterDropout : 0;
    if (rate == 0) return y + map.adapter(x, config.adapterScale);
    const Expr wide = cast(x, graph.getDefaultElementType());
    const Expr read =
        isOfSource ? dropout(wide, rate, {1, x->shape()[-1]}) : step.dropout(wide, rate);
    return y + map.adapter(cast(read, x->value_type()), config.adapterScale);
  }

  /// Builds the casts that the sublayer's maps will find. Side by side they are one kernel, and in
  /// the backward pass none comes between a product and the rounding of its result.
  static void castBiases(const Sublayer& own, Type narrow) {
    for (const Affine* map : {&own.query, &own.key, &own.value, &own.output, &own.gate})
      biasFor(narrow, map->bias);
    for (const Affine& hidden : own.hidden) biasFor(narrow, hidden.bias);
  }

  Expr feedForward(const Sublayer& own, const Expr& x, const TransformerStep& step) const {
    const auto narrowly = [&](const Affine& map, const Expr& y) {
      return inMixedPrecision(y, [&](const Expr& input) { return mapped(map, input, step); });
    };
    Expr y = x;
    for (const Affine& hidden : own.hidden) {
      y = narrowly(hidden, y);
      const bool isGated = config.isGated && &hidden == own.hidden.data();
      const Expr gate = isGated ? narrowly(own.gate, x) : nullptr;
      y = config.activation(y);
      y = step.dropout(isGated ? y * gate : y, config.ffnDropout);
    }
    return narrowly(own.output, y);
  }

  /// Queries or keys as attention takes them.
  Expr placed(Expr x, const Expr& norm, const Rotary* rotary) const {
    if (norm) {
      const Shape byHead{x->shape().elements() / config.headWidth, config.headWidth};
      x = reshape(rmsNorm(reshape(x, byHead), norm, nullptr, config.normEpsilon), x->shape());
    }
    return rotary ? (*rotary)(x) : x;
  }

  /// The CPU's attention reads and gives float32, so conversions around it would cost more time
  /// than the bytes that they save.
  Type attentionType(const Expr& x) const {
    return graph.getDeviceId().type == DeviceType::gpu ? activationType(x) : x->value_type();
  }

  /// `memory` has the rows that are new to the keys and values, if there are any.
  Expr attend(Sublayer& own, const Expr& x, const Expr& memory, const TransformerStep& step,
              const Expr& bias, const Rotary* rotary, std::vector<Probe>* probes) const {
    const bool isSelf = own.block == Block::selfAttention;
    const Type wide = x->value_type();
    const Type narrow = attentionType(x);
    const auto project = [&](const Affine& map, const Expr& in, Type result, bool isOfSource) {
      const auto apply = [&](const Expr& input) { return mapped(map, input, step, isOfSource); };
      return narrow == wide ? apply(in) : mapThrough(narrow, in, result, apply);
    };
    // The products follow each other, and so do the writes, so that a GPU launches each kind once.
    const Type toPlace = own.queryNorm || rotary ? wide : narrow;
    Expr queries = project(own.query, x, toPlace, false);
    Expr keys = memory ? project(own.key, memory, toPlace, !isSelf) : nullptr;
    Expr values = memory ? project(own.value, memory, narrow, !isSelf) : nullptr;
    queries = cast(placed(queries, own.queryNorm, rotary), narrow);
    if (keys) keys = cast(placed(keys, own.keyNorm, rotary), narrow);
    const auto cached = [&](const Expr& added, RowCache& cache) -> Expr {
      if (!added) return cache.contents();
      if (step.keyTokens) return rows(added, step.keyTokens);
      return step.slots ? cache.write(isSelf ? *step.slots : step.sourceSlots, added) : added;
    };
    keys = cached(keys, own.keys);
    values = cached(values, own.values);
    if (probes) probes->push_back({queries, keys});
    const Expr y = packedAttention(queries, keys, values, isSelf ? step.self : step.source.value(),
                                   {.heads = config.heads,
                                    .causal = isSelf && config.isCausal,
                                    .scale = config.attentionScale,
                                    .dropout = graph.isTraining() ? config.attentionDropout : 0,
                                    .keyHeads = config.keyHeads,
                                    .mask = bias,
                                    .window = own.window,
                                    .cap = config.attentionCap});
    return own.output.weight ? project(own.output, y, wide, false) : cast(y, wide);
  }

  ExpressionGraph& graph;
  TransformerConfig config;
  /// Sinusoids are computed as they are needed.
  Expr positions;
  /// For rotary positions outside a window and inside one, and the order that swaps two halves.
  Expr frequencies[2], halves;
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

  std::optional<Rotary> rotaries[2];
  for (int i = 0; i < 2 && all.frequencies[i]; ++i)
    rotaries[i].emplace(step.positions, all.frequencies[i],
                        (i == 0 ? config.rotation : config.rotationInWindow).scale, all.halves);

  // Every layer reads it, so on a GPU it is rounded once for all.
  const Expr memory = source ? cast(source, all.attentionType(source)) : nullptr;
  Expr x = all.apply(all.first, input, nullptr, step);
  // Dropout goes by the positions of the rows that are left.
  std::optional<TransformerStep> ofWanted;
  for (Weights::Sublayer& own : all.sublayers) {
    if (step.wanted && &own == &all.sublayers.back()) {
      x = rows(x, step.wanted);
      input = rows(input, step.wanted);
      if (graph_->isTraining())
        ofWanted.emplace(step).positions = index_select(step.positions, 0, step.wanted);
    }
    const TransformerStep& current = ofWanted ? *ofWanted : step;
    Weights::castBiases(own, activationType(x));
    const auto prepare = [&](const Expr& y) { return all.apply(own.before, y, nullptr, current); };
    Expr y = own.mixer ? own.mixer(x, prepare, current) : prepare(x);
    if (own.block == Block::feedForward) {
      y = all.feedForward(own, y, current);
    } else if (own.block == Block::crossAttention) {
      y = all.attend(own, y, memory, current, nullptr, nullptr, probes);
    } else if (!own.mixer) {
      const std::optional<Rotary>& rotary = rotaries[own.window > 0 ? 1 : 0];
      y = all.attend(own, y, y, current, bias, rotary ? &*rotary : nullptr,
                     config.hasCrossAttention ? nullptr : probes);
    }
    x = all.apply(own.after, std::move(y), x, current);
    if (own.block == Block::feedForward && graph_->isCheckpointing()) x = checkpoint(x);
  }
  return all.apply(all.last, x, input, ofWanted ? *ofWanted : step);
}

}  // namespace weft::nn
