// Layers as values. A layer has no state: its parameters live in its input's graph, under its name
// and with PyTorch's suffixes, shapes and starting values, so that saved weights go both ways. The
// size of the input is taken from the first one that it meets.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/attention.h"
#include "weft/convolution.h"
#include "weft/nn/key_value_cache.h"
#include "weft/operators.h"

namespace weft::nn {

/// Any function from one Expr to another: a layer, a lambda, or an operator such as `relu`.
class Layer : public std::function<Expr(Expr)> {
 public:
  Layer(ActivationFunction* callable) : function(callable) {}
  template <class Callable>
    requires std::is_invocable_r_v<Expr, Callable, Expr>
  Layer(Callable callable) : function(std::move(callable)) {}
};

struct Sequential {
  Sequential(std::initializer_list<Layer> list = {}) : layers(list) {}
  Expr operator()(Expr x) const;

  std::vector<Layer> layers;
};

/// `NAME.weight` is `{outputs, inputs}`.
struct Linear {
  std::string name;
  int outputs;
  bool bias = true;

  Expr operator()(const Expr& x) const;
};

/// Gives `ids` one more axis, with their rows of `NAME.weight`.
struct Embedding {
  std::string name;
  int count;
  int width;

  Expr operator()(const Expr& ids) const;
  Expr table(const Ptr<ExpressionGraph>& graph) const;
};

struct Conv1d {
  std::string name;
  int outputs;
  int taps;
  Conv1dOptions options = {};
  bool bias = true;

  Expr operator()(const Expr& x) const;
};

struct Conv2d {
  std::string name;
  int outputs;
  Size2 taps;
  Conv2dOptions options = {};
  bool bias = true;

  Expr operator()(const Expr& x) const;
};

struct ConvTranspose1d {
  std::string name;
  int outputs;
  int taps;
  ConvTranspose1dOptions options = {};
  bool bias = true;

  Expr operator()(const Expr& x) const;
};

struct ConvTranspose2d {
  std::string name;
  int outputs;
  Size2 taps;
  ConvTranspose2dOptions options = {};
  bool bias = true;

  Expr operator()(const Expr& x) const;
};

/// `interpolate` as a layer.
struct Upsample {
  InterpolateOptions options;

  Expr operator()(const Expr& x) const { return interpolate(x, options); }
};

/// Over the last axis.
struct LayerNorm {
  std::string name;
  double eps = 1e-5;

  Expr operator()(const Expr& x) const;
};

struct RmsNorm {
  std::string name;
  double eps = 1e-6;

  Expr operator()(const Expr& x) const;
};

/// In training it uses the batch's moments, and `forward()` moves the fixed parameters
/// `NAME.running_mean` and `NAME.running_var` toward those that are finite. Evaluation uses these.
struct BatchNorm {
  std::string name;
  BatchNormOptions options = {};
  double momentum = 0.1;

  Expr operator()(const Expr& x) const;
};

struct GroupNorm {
  std::string name;
  int groups;
  GroupNormOptions options = {};

  Expr operator()(const Expr& x) const;
};

/// Does nothing in evaluation.
struct Dropout {
  float probability;

  Expr operator()(const Expr& x) const;
};

/// `attention` between the layers `NAME.q_proj`, `k_proj`, `v_proj` and `out_proj`, on
/// `{batch, length, width}`. The dropout of its options is off in evaluation.
struct Attention {
  std::string name;
  AttentionOptions options = {};
  bool bias = true;
  /// If not 0, the base of the rotary embeddings of queries and keys.
  double rotaryBase = 0;

  /// The keys and values come from `memory` or, if that is null, from `x`.
  Expr operator()(const Expr& x, const Expr& memory = nullptr) const;
  /// Attends from the new positions `x` to themselves and to all that went before.
  Expr operator()(const Expr& x, KeyValueCache& cache) const;
};

}  // namespace weft::nn
