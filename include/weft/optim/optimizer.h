#pragma once

#include <cstdint>
#include <vector>

#include "weft/graph.h"

namespace weft::optim {

enum class Algorithm { sgd, adagrad, adam };

struct OptimizerOptions {
  Algorithm algorithm = Algorithm::adam;
  /// How much of Adam's two moments an update keeps.
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  /// Added to the divisor of Adam and Adagrad.
  float epsilon = 1e-8f;
  /// Adam also subtracts `rate * weightDecay` times each parameter.
  float weightDecay = 0;
  /// A gradient with a larger L2 norm is scaled down to this one; 0 means no clipping.
  float clipNorm = 0;
  /// The newest parameters' share in their running average, once the first updates, which get a
  /// larger share, are over; 0 means that no average is kept.
  float smoothing = 0;
};

/// Updates all parameters of a graph in one pass over memory. They must exist by the first call.
class Optimizer {
 public:
  explicit Optimizer(Ptr<ExpressionGraph> graph, const OptimizerOptions& options = {});
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// Takes one step against `gradientScale` times the gradient that `backward()` left. Returns the
  /// gradient's norm before scaling and clipping; if that is not finite, nothing has changed.
  float update(float rate, float gradientScale = 1);
  /// Forgets past gradients, but not the running average of the parameters.
  void reset();

  /// The running averages, or without smoothing the parameters themselves.
  std::vector<io::Item> smoothedParameters();

  /// The optimizer's memory and the unsmoothed parameters, as Marian's optimizer file has them.
  std::vector<io::Item> state();
  /// Goes on from a `state()` taken after that many updates. What it lacks starts afresh.
  void restore(const std::vector<io::Item>& state, uint64_t updates);

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::optim
