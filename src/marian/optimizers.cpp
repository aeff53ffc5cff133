#include "weft/weft.h"

namespace weft {

OptimizerBase::OptimizerBase(optim::OptimizerOptions options, double rate, size_t referenceWords)
    : options_(std::move(options)), rate_(rate), referenceWords_(referenceWords) {
  if (!std::isfinite(rate)) throwError("Optimizer: the learning rate is {}", rate);
}

float OptimizerBase::update(const Ptr<ExpressionGraph>& graph, size_t mbSize,
                            float costScaleFactor) {
  if (!graph) throwError("update: the graph is null");
  if (!(costScaleFactor > 0 && std::isfinite(costScaleFactor)))
    throwError("update: the cost scale must be above 0 and finite, not {}", costScaleFactor);
  if (referenceWords_ != 0 && mbSize != mbSizeNotProvided && mbSize != referenceWords_) {
    throwError("update: the rate is not adjusted from a reference of {} words to a batch of {}",
               referenceWords_, mbSize);
  }
  if (graph != graph_) {
    if (graph_ && options_.algorithm != optim::Algorithm::sgd)
      throwError(
          "update: this optimizer remembers another graph's gradients; make one for each graph");
    optimizer_ = std::make_unique<optim::Optimizer>(graph, options_);
    graph_ = graph;
  }
  return optimizer_->update(rate_, 1.0 / costScaleFactor) / costScaleFactor;
}

void OptimizerBase::setParams(const std::vector<float>& params) {
  if (graph_) throwError("setParams: the optimizer has already made an update");
  std::vector<double*> targets;
  if (options_.algorithm == optim::Algorithm::adagrad) targets = {&options_.epsilon};
  if (options_.algorithm == optim::Algorithm::adam)
    targets = {&options_.beta1, &options_.beta2, &options_.epsilon, &options_.weightDecay};
  for (size_t i = 0; i < std::min(params.size(), targets.size()); ++i) *targets[i] = params[i];
}

}  // namespace weft
