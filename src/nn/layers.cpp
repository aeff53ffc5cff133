#include "weft/nn/layers.h"

namespace weft::nn {
namespace {

Expr rowParameter(const Expr& x, const std::string& name, const Ptr<inits::NodeInitializer>& init) {
  return x->graph()->ensureParam(name, {1, x->shape()[-1]}, init);
}

}  // namespace

Expr dense(const Expr& x, const std::string& weight, const std::string& bias, int width,
           float initScale) {
  const Ptr<ExpressionGraph> graph = x->graph();
  const Expr matrix = graph->ensureParam(weight, {x->shape()[-1], width},
                                         inits::glorotUniform(false, false, initScale));
  return affine(x, matrix, graph->ensureParam(bias, {1, width}, inits::zeros()));
}

Expr learnedLayerNorm(const Expr& x, const std::string& scale, const std::string& bias,
                      double eps) {
  return layerNorm(x, rowParameter(x, scale, inits::ones()), rowParameter(x, bias, inits::zeros()),
                   eps);
}

Expr learnedRmsNorm(const Expr& x, const std::string& scale, double eps) {
  return rmsNorm(x, rowParameter(x, scale, inits::ones()), nullptr, eps);
}

ActivationFunction* activationByName(const std::string& name) {
  if (name == "relu") return relu;
  if (name == "swish") return swish;
  if (name == "sigmoid") return sigmoid;
  if (name == "gelu") return geluErf;
  throwError("no activation is called '{}': choose relu, swish, sigmoid or gelu", name);
}

}  // namespace weft::nn
