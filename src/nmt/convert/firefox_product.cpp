#include "convert/firefox_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// The largest 8-bit integer, which the engine also adds to each activation to make it unsigned.
constexpr int kLargestInteger = 127;

std::span<const float> valuesOfNode(const Expr& node) {
  return {node->val()->data<const float>(), node->val()->size()};
}

}  // namespace

FirefoxProduct::FirefoxProduct(ExpressionGraph& graph, io::Item matrix, bool isTable,
                               FirefoxArithmetic arithmetic, float multiplier)
    : arithmetic_(arithmetic), isTransposed_(isTable), activationMultiplier_(multiplier) {
  if (arithmetic == FirefoxArithmetic::float32) {
    weights_ = graph.get(matrix.name);
    return;
  }
  const int inputs = matrix.shape[isTable ? 1 : 0];
  const int outputs = matrix.shape[isTable ? 0 : 1];
  // Quantizing transposes a matrix, which leaves a single column as it is.
  if (isTable) matrix.shape = {inputs * outputs, 1};
  matrix.convert(Type::intgemm8);
  const std::span integers(reinterpret_cast<const int8_t*>(matrix.data()),
                           matrix.shape.elements<size_t>());
  std::memcpy(&weightMultiplier_, matrix.data() + integers.size(), sizeof weightMultiplier_);
  isTransposed_ = true;
  weights_ = graph.param(matrix.name + ":integers", {outputs, inputs},
                         inits::fromVector(std::vector<float>(integers.begin(), integers.end())));
  for (int at = 0; arithmetic == FirefoxArithmetic::saturating && at < std::ssize(integers);
       at += 2) {
    if (2 * kLargestInteger * std::abs(integers[at] + integers[at + 1]) > INT16_MAX)
      heavyPairs_.push_back({at / inputs, at % inputs, integers[at], integers[at + 1]});
  }
}

Expr FirefoxProduct::operator()(const Expr& x) {
  if (arithmetic_ == FirefoxArithmetic::float32) {
    const auto noteLargest = [this](const Expr& node) {
      const auto [least, most] = std::ranges::minmax(valuesOfNode(node));
      maxima_.push_back(std::max(-least, most));
    };
    return dot(callback(x, noteLargest), weights_, false, isTransposed_);
  }
  // Sums of such integers are exact in float32, as far as a model's ever reach.
  const Expr rounded =
      lambda({x}, x->shape(), Type::float32,
             [this](Expr result, const auto& inputs) { roundActivations(result, inputs[0]); });
  Expr sums = dot(rounded, weights_, false, isTransposed_);
  if (!heavyPairs_.empty()) {
    sums = sums -
           lambda({rounded}, sums->shape(), Type::float32, [this](Expr result, const auto& inputs) {
             findClippedAmounts(result, inputs[0]);
           });
  }
  return sums * (1 / (activationMultiplier_ * weightMultiplier_));
}

void FirefoxProduct::roundActivations(const Expr& result, const Expr& x) const {
  std::ranges::transform(valuesOfNode(x), result->val()->data(), [&](float value) {
    return std::clamp<float>(std::rint(value * activationMultiplier_), -kLargestInteger,
                             kLargestInteger);
  });
}

// Few pairs are heavy, so correcting the exact sums is much faster than computing them all again.
void FirefoxProduct::findClippedAmounts(const Expr& result, const Expr& rounded) const {
  const size_t inputs = rounded->shape()[1];
  const size_t outputs = result->shape()[1];
  const std::span<const float> activations = valuesOfNode(rounded);
  const std::span amounts(result->val()->data(), result->val()->size());
  std::ranges::fill(amounts, 0);
  for (size_t row = 0; row * inputs < activations.size(); ++row) {
    for (const auto& [output, input, first, second] : heavyPairs_) {
      const float* pair = &activations[row * inputs + input];
      const float sum = (pair[0] + kLargestInteger) * static_cast<float>(first) +
                        (pair[1] + kLargestInteger) * static_cast<float>(second);
      amounts[row * outputs + output] += sum - std::clamp<float>(sum, INT16_MIN, INT16_MAX);
    }
  }
}

// Mozilla's rule: the grid reaches 1.1 standard deviations beyond the mean of the maxima.
float FirefoxProduct::calibratedMultiplier() const {
  constexpr double kDeviations = 1.1;
  const auto count = static_cast<double>(maxima_.size());
  double mean = 0;
  double variance = 0;
  for (const double largest : maxima_) mean += largest / count;
  for (const double largest : maxima_) variance += (largest - mean) * (largest - mean) / count;
  const double reach = mean + kDeviations * std::sqrt(variance);
  return static_cast<float>(reach > 1e-20 ? kLargestInteger / reach : 1);
}

}  // namespace weft::nmt
