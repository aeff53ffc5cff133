// Checks `backward()` against finite differences.
#include "weft/gradients.h"

#include <cmath>
#include <limits>
#include <optional>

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

  Expr run() const {
    graph_->clear();
    if (randomState_) graph_->getBackend()->getRandomGenerator()->setState(*randomState_);
    Expr root = build_();
    if (!root) throwError("checkGradients: the model's root is null");
    graph_->forward();
    if (root->graph() != graph_ || !root->val())
      throwError("checkGradients: the model must build its root anew, on the graph that is given");
    return root;
  }

  std::vector<double> evaluate() const {
    const Expr root = run();
    std::vector<double> values(root->val()->size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = root->val()->get<double>(i);
    return values;
  }

  struct Slope {
    double value = 0;
    /// How much of it rounding could explain.
    double noise = 0;
  };

  template <class Real>
  Slope slope(const Tensor& parameter, size_t position, double step) const {
    const auto original = parameter->get<Real>(position);
    const auto evaluateAt = [&](Real value) {
      parameter->set(position, value);
      try {
        std::vector<double> values = evaluate();
        parameter->set(position, original);
        return values;
      } catch (...) {
        parameter->set(position, original);
        throw;
      }
    };
    const auto high = static_cast<Real>(original + step);
    const auto low = static_cast<Real>(original - step);
    const std::vector<double> above = evaluateAt(static_cast<Real>(high));
    const std::vector<double> below = evaluateAt(static_cast<Real>(low));
    Slope slope;
    for (size_t i = 0; i < above.size(); ++i) {
      if (above[i] == below.at(i)) continue;
      slope.value += (above[i] - below[i]) / (high - low);
      slope.noise += 2 * std::numeric_limits<Real>::epsilon() * std::abs(above[i]) / (high - low);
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
template <class Real>
Comparison compare(const Differences& differences, const Tensor& parameter, size_t position,
                   double analytic, const GradientCheckOptions& options) {
  constexpr bool isStrict = std::is_same_v<Real, double>;
  const double step = options.step.value_or(isStrict ? 1e-6 : 1e-2) *
                      std::max<double>(1, std::abs(parameter->get<Real>(position)));
  const double rtol = options.rtol.value_or(isStrict ? 1e-6 : 1e-2);
  const double atol = options.atol.value_or(isStrict ? 1e-7 : 1e-3);
  Comparison best{NAN, INFINITY};
  std::optional<double> noise;
  for (const double fraction : {1.0, 1.0 / 4, 1.0 / 16}) {
    const auto slope = differences.slope<Real>(parameter, position, fraction * step);
    noise = noise.value_or(slope.noise);
    const double excess =
        std::abs(analytic - slope.value) / (atol + rtol * std::abs(slope.value) + *noise);
    if (excess < best.excess || fraction == 1)
      best = {slope.value, std::isnan(excess) ? INFINITY : excess};
    if (best.excess <= 1) break;
  }
  return best;
}

}  // namespace

std::string GradientCheckResult::toString() const {
  return formatMessage(
      "{} on {} elements; the worst is '{}' at {}: backward gave {:g}, finite differences {:g}",
      passed ? "passed" : "failed", checked, parameter, position, analytic, numeric);
}

GradientCheckResult checkGradients(const Ptr<ExpressionGraph>& graph,
                                   const std::function<Expr()>& build,
                                   const GradientCheckOptions& options) {
  if (!graph || !build || graph->isInference())
    throwError("checkGradients: needs a training graph and a model");
  const Differences differences(graph, build);
  const Type real = graph->getDefaultElementType() == Type::float64 ? Type::float64 : Type::float32;
  const Expr root = differences.run();
  root->trainable() ? graph->backward(root) : graph->backward();

  GradientCheckResult result;
  double worst = -1;
  // A copy, as the model may go on to create more.
  for (const Expr& parameter :
       std::vector(graph->params(real)->begin(), graph->params(real)->end())) {
    if (!parameter->trainable()) continue;
    const size_t size = parameter->val()->size();
    const size_t count = std::min(size, options.maxElements);
    for (size_t i = 0; i < count; ++i, ++result.checked) {
      // The second term keeps the samples from all falling into one column.
      const size_t position = i * size / count + i * 7 % (size / count);
      const auto analytic = parameter->grad()->get<double>(position);
      const auto [numeric, excess] =
          real == Type::float64
              ? compare<double>(differences, parameter->val(), position, analytic, options)
              : compare<float>(differences, parameter->val(), position, analytic, options);
      if (excess <= worst) continue;
      worst = excess;
      result = {excess <= 1, result.checked, parameter->name(), position, analytic, numeric};
    }
  }
  graph->clear();
  if (result.checked == 0)
    throwError("checkGradients: the model has no trainable {} parameter", real);
  return result;
}

}  // namespace weft
