#include "weft/nn/modules.h"

#include "parameters.h"
#include "weft/functional.h"

namespace weft::nn {
namespace {

int widthOf(const std::string& layer, const Expr& x) {
  graphOf(layer, x);
  return x->shape().back();
}

int channelsOf(const std::string& layer, const Expr& x, Channels channels) {
  const int last = widthOf(layer, x);
  if (x->shape().size() < 2)
    throwError("layer '{}': the input needs a batch axis, but has {}", layer, x->shape());
  return channels == Channels::last ? last : x->shape()[1];
}

struct Weights {
  /// `shape` starts with the outputs.
  Weights(const std::string& layer, const Expr& x, const Shape& shape, bool hasBias)
      : Weights(layer, x, shape, hasBias, shape[0]) {}
  Weights(const std::string& layer, const Expr& x, const Shape& shape, bool hasBias, int outputs) {
    const auto init = uniformForFanIn(shape.stride(0));
    weight = parameterOf(layer, "weight", x, shape, init);
    if (hasBias) bias = parameterOf(layer, "bias", x, {outputs}, init);
  }
  Expr weight, bias;
};

template <class Conv>
int perGroup(const Conv& layer, int channels) {
  if (layer.options.groups < 1 || channels % layer.options.groups != 0)
    throwError("layer '{}': cannot make {} groups of {} channels", layer.name, layer.options.groups,
               channels);
  return channels / layer.options.groups;
}

template <class Conv>
int inputsPerGroup(const Conv& layer, const Expr& x) {
  return perGroup(layer, channelsOf(layer.name, x, layer.options.channels));
}

void moveToward(const Expr& running, const Expr& moment, double factor, double share) {
  lambda({running, moment}, {0}, Type::float32, [=](const Expr&, const std::vector<Expr>& in) {
    using functional::_1, functional::_2;
    Element(_1 = if_then_else(abs(_2) < INFINITY, _1 + share * (factor * _2 - _1), _1),
            in[0]->val(), in[1]->val());
  });
}

Expr attendThrough(const Attention& layer, const Expr& x, const Expr& memory,
                   KeyValueCache* cache) {
  AttentionOptions options = layer.options;
  if (!graphOf(layer.name, x)->isTraining()) options.dropout = 0;
  const int width = x->shape().back();
  if (options.heads < 1 || width % options.heads != 0)
    throwError("layer '{}': {} heads do not divide the width {}", layer.name, options.heads, width);
  const int keyHeads = options.keyHeads != 0 ? options.keyHeads : options.heads;
  const auto project = [&](const char* role, const Expr& in, int heads) {
    return Linear{layer.name + role, width / options.heads * heads, layer.bias}(in);
  };
  const auto placed = [&](const Expr& in, int heads) {
    if (layer.rotaryBase == 0) return in;
    return rotaryEmbedding(
        in,
        {.heads = heads, .firstPosition = cache ? cache->length() : 0, .base = layer.rotaryBase});
  };
  const Expr q = placed(project(".q_proj", x, options.heads), options.heads);
  const Expr k = placed(project(".k_proj", memory, keyHeads), keyHeads);
  const Expr v = project(".v_proj", memory, keyHeads);
  return project(".out_proj", cache ? cache->attend(q, k, v, options) : attention(q, k, v, options),
                 options.heads);
}

}  // namespace

Expr Sequential::operator()(Expr x) const {
  for (const Layer& layer : layers) x = layer(std::move(x));
  return x;
}

Expr Linear::operator()(const Expr& x) const {
  const Weights own(name, x, {outputs, widthOf(name, x)}, bias);
  return bias ? affine(x, own.weight, own.bias, false, true) : dot(x, own.weight, false, true);
}

Expr Embedding::table(const Ptr<ExpressionGraph>& graph) const {
  if (!graph) throwError("layer '{}': the graph is null", name);
  return widenedIfFrozen(graph->ensureParam(name + ".weight", {count, width}, inits::normal()),
                         graph->getDefaultElementType());
}

Expr Embedding::operator()(const Expr& ids) const {
  const Expr weight = table(graphOf(name, ids));
  Shape shape = ids->shape();
  shape.resize(shape.size() + 1);
  shape.back() = width;
  return reshape(rows(weight, flatten(ids)), shape);
}

Expr Conv1d::operator()(const Expr& x) const {
  const Weights own(name, x, {outputs, inputsPerGroup(*this, x), taps}, bias);
  return conv1d(x, own.weight, own.bias, options);
}

Expr Conv2d::operator()(const Expr& x) const {
  const Weights own(name, x, {outputs, inputsPerGroup(*this, x), taps.rows, taps.columns}, bias);
  return conv2d(x, own.weight, own.bias, options);
}

Expr ConvTranspose1d::operator()(const Expr& x) const {
  const Shape shape{channelsOf(name, x, options.channels), perGroup(*this, outputs), taps};
  const Weights own(name, x, shape, bias, outputs);
  return convTranspose1d(x, own.weight, own.bias, options);
}

Expr ConvTranspose2d::operator()(const Expr& x) const {
  const Shape shape{channelsOf(name, x, options.channels), perGroup(*this, outputs), taps.rows,
                    taps.columns};
  const Weights own(name, x, shape, bias, outputs);
  return convTranspose2d(x, own.weight, own.bias, options);
}

Expr LayerNorm::operator()(const Expr& x) const {
  const Shape row{widthOf(name, x)};
  const Expr gamma = parameterOf(name, "weight", x, row, inits::ones());
  return layerNorm(x, gamma, parameterOf(name, "bias", x, row, inits::zeros()), eps);
}

Expr RmsNorm::operator()(const Expr& x) const {
  return rmsNorm(x, parameterOf(name, "weight", x, {widthOf(name, x)}, inits::ones()), nullptr,
                 eps);
}

Expr BatchNorm::operator()(const Expr& x) const {
  const Shape row{channelsOf(name, x, options.channels)};
  const Expr gamma = parameterOf(name, "weight", x, row, inits::ones());
  const Expr beta = parameterOf(name, "bias", x, row, inits::zeros());
  const Expr runningMean = parameterOf(name, "running_mean", x, row, inits::zeros(), true);
  const Expr runningVariance = parameterOf(name, "running_var", x, row, inits::ones(), true);
  if (!x->graph()->isTraining())
    return batchNorm(x, gamma, beta, runningMean, runningVariance, options);

  const double samples = x->shape().elements<double>() / row[0];
  if (samples == 1) throwError("layer '{}': training needs more than one value per channel", name);
  const auto [mean, variance] = channelMoments(x, options.channels);
  moveToward(runningMean, mean, 1, momentum);
  moveToward(runningVariance, variance, samples / (samples - 1), momentum);
  return batchNorm(x, gamma, beta, options);  // finds the nodes of the moments again
}

Expr GroupNorm::operator()(const Expr& x) const {
  const Shape row{channelsOf(name, x, options.channels)};
  const Expr gamma = parameterOf(name, "weight", x, row, inits::ones());
  return groupNorm(x, groups, gamma, parameterOf(name, "bias", x, row, inits::zeros()), options);
}

Expr Dropout::operator()(const Expr& x) const {
  return dropout(x, graphOf("dropout", x)->isTraining() ? probability : 0);
}

Expr Attention::operator()(const Expr& x, const Expr& memory) const {
  return attendThrough(*this, x, memory ? memory : x, nullptr);
}

Expr Attention::operator()(const Expr& x, KeyValueCache& cache) const {
  return attendThrough(*this, x, x, &cache);
}

}  // namespace weft::nn
