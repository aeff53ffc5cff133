#include "graph_models.h"

using namespace weft;

namespace {

using Sizes = std::vector<int>;

/// Finds the parameters by name, and makes their initializers only once.
struct Leaves {
  Ptr<ExpressionGraph> graph;

  Expr input(const std::string& name, const Shape& shape) const {
    return graph->param(name, shape, normal(), true);
  }
  Expr values(const std::string& name, const Shape& shape) const {
    return graph->param(name, shape, normal());
  }
  Expr weights(const std::string& name, int rows, int columns) const {
    static const auto init = inits::glorotUniform();
    return graph->param(name, {rows, columns}, init);
  }
  Expr dense(const std::string& name, const Expr& x, int width) const {
    const Expr w = weights("W" + name, x->shape()[-1], width);
    return affine(x, w, smallValues("b" + name, {1, width}));
  }
  Expr smallValues(const std::string& name, const Shape& shape) const {
    return graph->param(name, shape, small());
  }
  static const Ptr<inits::NodeInitializer>& small() {
    static const auto init = inits::uniform(-0.1f, 0.1f);
    return init;
  }
  static const Ptr<inits::NodeInitializer>& normal() {
    static const auto init = inits::normal();
    return init;
  }
};

Expr chain(const Leaves& leaves, const Sizes& sizes) {
  const Shape row{1, sizes.at(1)};
  const Expr w = leaves.values("w", row);
  const Expr b = leaves.values("b", row);
  Expr x = leaves.input("x", row);
  for (int i = 0; i < sizes.at(0); ++i) x = tanh(x * w + b);
  return x;
}

Expr mlp(const Leaves& leaves, const Sizes& sizes) {
  const int batch = sizes.at(0);
  const int classes = sizes.at(3);
  std::vector<IndexType> labels(batch);
  for (int i = 0; i < batch; ++i) labels[i] = i % classes;
  Expr x = leaves.input("x", {batch, sizes.at(1)});
  x = relu(leaves.dense("1", x, sizes.at(2)));
  x = relu(leaves.dense("2", x, sizes.at(2)));
  return cross_entropy(leaves.dense("3", x, classes), leaves.graph->indices(labels));
}

Expr lstm(const Leaves& leaves, const Sizes& sizes) {
  const int steps = sizes.at(0);
  const int batch = sizes.at(1);
  const int width = sizes.at(2);
  const Expr xs = leaves.input("x", {steps * batch, width});
  const Expr u = leaves.weights("U", width, 4 * width);
  Expr h = leaves.input("h", {batch, width});
  Expr c = leaves.input("c", {batch, width});
  for (int t = 0; t < steps; ++t) {
    const Expr x = slice(xs, 0, Slice(t * batch, (t + 1) * batch));
    const Expr gates = leaves.dense("", x, 4 * width) + dot(h, u);
    const auto gate = [&](int i) { return slice(gates, -1, Slice(i * width, (i + 1) * width)); };
    c = sigmoid(gate(1)) * c + sigmoid(gate(0)) * tanh(gate(2));
    h = sigmoid(gate(3)) * tanh(c);
  }
  return h;
}

Expr pointwise(const Leaves& leaves, const Sizes& sizes) {
  const auto row = [&](const char* name) { return leaves.values(name, {1, sizes.at(1)}); };
  const Expr x = leaves.values("x", {sizes.at(0), sizes.at(1)});
  const Expr y =
      layerNorm(x + swish(x * row("a") + row("b")) * sigmoid(x), row("gamma"), row("beta"));
  return softmax(y) * tanh(y);
}

Expr attend(const Expr& q, const Expr& k, const Expr& v) {
  const float scale = 1 / std::sqrt(static_cast<float>(q->shape()[-1]));
  return bdot(softmax(bdot(q, k, false, true, scale)), v);
}

Expr attention(const Leaves& leaves, const Sizes& sizes) {
  const Expr y =
      attend(leaves.values("q", sizes), leaves.values("k", sizes), leaves.values("v", sizes));
  return y * y;
}

Expr longAttention(const Leaves& leaves, const Sizes& sizes) {
  const int heads = sizes.at(1);
  const Shape shape{1, sizes.at(0), heads * sizes.at(2)};
  const Expr y = weft::attention(leaves.values("q", shape), leaves.values("k", shape),
                                 leaves.values("v", shape), {.heads = heads, .causal = true});
  return y * y;
}

// A variational autoencoder, with the channels first. Without groups it has 4 x 4 convolutions and
// their transposes, ReLUs and a cross-entropy. With groups it has 3 x 3 convolutions, upsampling,
// group norms, SiLUs and a squared error.
Expr vae(const Leaves& leaves, const Sizes& sizes) {
  constexpr int kLatent = 16;
  const int batch = sizes.at(0), channels = sizes.at(1), side = sizes.at(2), width = sizes.at(3);
  const int groups = sizes.at(4);
  const auto convolved = [&](const std::string& name, const Expr& x, int outputs, int stride) {
    const int taps = groups > 0 ? 3 : 4;
    const Expr w = leaves.smallValues("W" + name, {outputs, x->shape()[1], taps, taps});
    return conv2d(x, w, leaves.smallValues("b" + name, {outputs}),
                  {.stride = stride, .padding = 1});
  };
  const auto doubled = [&](const std::string& name, const Expr& x, int outputs) {
    if (groups > 0) return convolved(name, interpolate(x, {.scale = {2}}), outputs, 1);
    const Expr w = leaves.smallValues("W" + name, {x->shape()[1], outputs, 4, 4});
    return convTranspose2d(x, w, leaves.smallValues("b" + name, {outputs}),
                           {.stride = 2, .padding = 1});
  };
  const auto activated = [&](const std::string& name, const Expr& x) {
    if (groups == 0) return relu(x);
    const Expr gamma = leaves.values("gamma" + name, {x->shape()[1]});
    return swish(groupNorm(x, groups, gamma, leaves.smallValues("beta" + name, gamma->shape())));
  };

  static const auto pixels = inits::uniform();
  const Expr images = leaves.graph->param("x", {batch, channels, side, side}, pixels, true);
  Expr x = activated("1", convolved("1", images, width, 2));
  x = activated("2", convolved("2", x, 2 * width, 2));
  const Shape smallest = x->shape();
  const int features = smallest.elements() / batch;
  x = reshape(x, {batch, features});
  const Expr mean = leaves.dense("Mean", x, kLatent);
  const Expr logVariance = leaves.dense("Variance", x, kLatent);
  x = mean + exp(0.5f * logVariance) * leaves.input("noise", mean->shape());
  x = reshape(relu(leaves.dense("3", x, features)), smallest);
  x = doubled("5", activated("4", doubled("4", x, width)), channels);
  return sumAll(groups > 0 ? squaredError(x, images) : binaryCrossEntropy(x, images)) +
         0.5f * sumAll(square(mean) + exp(logVariance) - logVariance - 1);
}

// An encoder with a checkpoint after each layer.
Expr transformer(const Leaves& leaves, const Sizes& sizes) {
  constexpr int kHeads = 4;
  const Shape shape{sizes.at(1), sizes.at(2), sizes.at(3)};
  const int width = shape[-1];
  Expr x = leaves.input("x", shape);
  for (int layer = 0; layer < sizes.at(0); ++layer) {
    const std::string l = std::to_string(layer);
    const auto heads = [&](const char* name) {
      return swapAxes(
          reshape(leaves.dense(name + l, x, width), {shape[0], shape[1], kHeads, width / kHeads}),
          1, 2);
    };
    const Expr mixed = reshape(swapAxes(attend(heads("q"), heads("k"), heads("v")), 1, 2), shape);
    x = layerNorm(x + leaves.dense("o" + l, mixed, width));
    x = checkpoint(
        layerNorm(x + leaves.dense("2" + l, relu(leaves.dense("1" + l, x, 4 * width)), width)));
  }
  return tanh(x);
}

}  // namespace

Expr buildModel(const std::string& name, const Ptr<ExpressionGraph>& graph, const Sizes& sizes) {
  static const std::map<std::string, Expr (*)(const Leaves&, const Sizes&)> kModels{
      {"chain", chain},
      {"mlp", mlp},
      {"lstm", lstm},
      {"pointwise", pointwise},
      {"attention", attention},
      {"long-attention", longAttention},
      {"vae", vae},
      {"transformer", transformer}};
  return kModels.at(name)({graph}, sizes);
}
