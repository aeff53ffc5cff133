#include "weft/gradients.h"

#include <cmath>
#include <limits>
#include <optional>

#include "exec/autodiff.h"
#include "graph/operators/call.h"

namespace weft {
namespace {

/// Finite differences of the sum of a model's root.
class Differences {
 public:
  Differences(const Ptr<ExpressionGraph>& graph, const std::function<Expr()>& build)
      : graph_(graph), build_(build) {
    evaluate();  // initializers draw their random numbers only once
    randomState_ = graph->getBackend()->getRandomGenerator()->getState();
  }

  std::vector<double> evaluate() const {
    graph_->clear();
    if (randomState_) graph_->getBackend()->getRandomGenerator()->setState(*randomState_);
    const Expr root = build_();
    if (!root) throwError("checkGradients: the model's root is null");
    graph_->forward();
    std::vector<double> values(root->val()->size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = root->val()->get<double>(i);
    return values;
  }

  struct Slope {
    double value = 0;
    /// How much of it rounding could explain.
    double noise = 0;
  };

  Slope slope(float& element, float step) const {
    struct Restore {
      float& element;
      float value;
      ~Restore() { element = value; }
    } const original{element, element};
    const float high = element = original.value + step;
    const std::vector<double> above = evaluate();
    const float low = element = original.value - step;
    const std::vector<double> below = evaluate();
    Slope slope;
    for (size_t i = 0; i < above.size(); ++i) {
      if (above[i] == below.at(i)) continue;
      slope.value += (above[i] - below[i]) / (high - low);
      slope.noise += 2 * std::numeric_limits<float>::epsilon() * std::abs(above[i]) / (high - low);
    }
    return slope;
  }

 private:
  Ptr<ExpressionGraph> graph_;
  const std::function<Expr()>& build_;
  std::optional<uint64_t> randomState_;
};

struct Comparison {
  double numeric;
  /// The error as a share of its tolerance.
  double excess;
};

// A step across a kink gives a wrong slope, so a failure is tried again with shorter ones. These
// get no more allowance for rounding than the first, or they would pass anything.
Comparison compare(const Differences& differences, float& element, double analytic,
                   const GradientCheckOptions& options) {
  Comparison best{NAN, INFINITY};
  std::optional<double> noise;
  for (const float fraction : {1.f, 1.f / 4, 1.f / 16}) {
    const auto slope =
        differences.slope(element, fraction * options.step * std::max(1.f, std::abs(element)));
    noise = noise.value_or(slope.noise);
    const double excess = std::abs(analytic - slope.value) /
                          (options.atol + options.rtol * std::abs(slope.value) + *noise);
    if (excess < best.excess || fraction == 1)
      best = {slope.value, std::isnan(excess) ? INFINITY : excess};
    if (best.excess <= 1) break;
  }
  return best;
}

}  // namespace

std::vector<Expr> grad(Expr y, const std::vector<Expr>& inputs) {
  Call call("grad");
  const ir::Ref output = call.operand(y);
  std::vector<ir::Ref> targets;
  targets.reserve(inputs.size());
  for (const Expr& input : inputs) targets.push_back(call.operand(input));
  for (const ir::Ref& node : targets) {
    if (!isFloat(node->type) || !isFloat(output->type)) call.fail("only floats have gradients");
  }
  const bool isLeaf = output->op == ir::Op::Param || output->op == ir::Op::Constant;
  if (output->tape->inference || (output->detached && !isLeaf)) {
    call.fail("the steps to y are not on record: it needs a training graph, before backward()");
  }
  std::vector<Expr> gradients;
  for (const ir::Ref& gradient : exec::buildGradients(*output, targets)) {
    gradient->exposed = true;
    gradients.push_back(call.result(gradient));
  }
  return gradients;
}

std::string GradientCheckResult::toString() const {
  return formatMessage(
      "{} on {} elements; the worst is '{}' at {}: backward gave {}, finite differences {}",
      passed ? "passed" : "failed", checked, parameter, position, analytic, numeric);
}

GradientCheckResult checkGradients(const Ptr<ExpressionGraph>& graph,
                                   const std::function<Expr()>& build,
                                   const GradientCheckOptions& options) {
  if (!graph || !build || graph->isInference())
    throwError("checkGradients: needs a training graph and a model");
  const Differences differences(graph, build);
  differences.evaluate();
  graph->backward();

  GradientCheckResult result;
  double worst = -1;
  for (const Expr& parameter : *graph->params(Type::float32)) {
    if (!parameter->trainable()) continue;
    const size_t size = parameter->val()->size();
    const size_t count = std::min(size, options.maxElements);
    for (size_t i = 0; i < count; ++i, ++result.checked) {
      // The second term keeps the samples from all falling into one column.
      const size_t position = i * size / count + i * 7 % (size / count);
      const double analytic = parameter->grad()->get(position);
      const auto [numeric, excess] =
          compare(differences, parameter->val()->data()[position], analytic, options);
      if (excess <= worst) continue;
      worst = excess;
      result = {excess <= 1, result.checked, parameter->name(), position, analytic, numeric};
    }
  }
  graph->clear();
  if (result.checked == 0)
    throwError("checkGradients: the model has no trainable float32 parameter");
  return result;
}

}  // namespace weft
