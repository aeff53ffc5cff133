// Marian's spelling of the optimizers in weft/optim.h: `Optimizer<Adam>(0.01)->update(graph)`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/optim/optimizer.h"

namespace weft {

/// An optimizer with a constant learning rate, which gets its graph at the first update.
class OptimizerBase {
 public:
  static constexpr size_t mbSizeNotProvided = SIZE_MAX;

  OptimizerBase(optim::OptimizerOptions options, double rate, size_t referenceWords = 0);
  virtual ~OptimizerBase() = default;

  /// Takes one step against the gradient that `backward()` left, divided by `costScaleFactor`, and
  /// returns the norm of that quotient. The rate is never adjusted to the batch, so if both
  /// `mbSize` and `referenceWords` are given, they must be equal.
  float update(const Ptr<ExpressionGraph>& graph, size_t mbSize = mbSizeNotProvided,
               float costScaleFactor = 1);
  /// Before the first update: Adam's beta1, beta2, epsilon and weight decay, or Adagrad's epsilon.
  /// The list may end early.
  void setParams(const std::vector<float>& params);

 private:
  optim::OptimizerOptions options_;
  double rate_;
  size_t referenceWords_;
  Ptr<ExpressionGraph> graph_;
  UPtr<optim::Optimizer> optimizer_;
};

template <optim::Algorithm algorithm>
struct OptimizerOf : OptimizerBase {
  explicit OptimizerOf(double rate, size_t referenceWords = 0)
      : OptimizerBase({.algorithm = algorithm}, rate, referenceWords) {}
};

using Sgd = OptimizerOf<optim::Algorithm::sgd>;
using Adagrad = OptimizerOf<optim::Algorithm::adagrad>;
using Adam = OptimizerOf<optim::Algorithm::adam>;

template <class Algorithm>
Ptr<OptimizerBase> Optimizer(double rate, size_t referenceWords = 0) {
  return New<Algorithm>(rate, referenceWords);
}

// A class of its own would make `Options` ambiguous in a program that uses both namespaces.
using nmt::Options;

/// From `New<Options>("optimizer", "adam", "learn-rate", 0.01)`. It also reads `optimizer-params`
/// and `clip-norm`, and needs a library that was built with the toolkit.
inline Ptr<OptimizerBase> Optimizer(const Ptr<Options>& options) {
  if (!options) throwError("Optimizer: the options are null");
  const auto name = options->get<std::string>("optimizer");
  const optim::OptimizerOptions chosen{
      .algorithm = name == "sgd"       ? optim::Algorithm::sgd
                   : name == "adagrad" ? optim::Algorithm::adagrad
                                       : optim::Algorithm::adam,
      .clipNorm = options->has("clip-norm") ? options->get<float>("clip-norm") : 0};
  auto optimizer = New<OptimizerBase>(chosen, options->get<float>("learn-rate"));
  optimizer->setParams(options->getList<float>("optimizer-params"));
  return optimizer;
}

}  // namespace weft
