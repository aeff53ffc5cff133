#include "train/quantizer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "weft/functional.h"

namespace weft::nmt {
namespace {

using functional::Formula;

/// The point of the grid that is nearest to `share`. The grid reaches from -1 to 1.
Formula gridPointOf(const Formula& share, const QuantizationOptions& options) {
  using namespace functional;
  const double steps = std::ldexp(1., options.bits - 1) - 1;
  if (!options.isLogarithmic) return round(clip(share, 1) * steps) / steps;
  // Halfway between two powers of two is 3/4 of the larger one.
  const Formula exponent = floor(log(min(abs(share), 1) * (4. / 3)) * std::numbers::log2e);
  return sgn(share) * pow(Formula(2), max(exponent, -steps));
}

}  // namespace

bool isWeightMatrix(const Shape& shape) {
  return shape.back() > 1 && shape.elements<size_t>() > static_cast<size_t>(shape.back());
}

Quantizer::Quantizer(ExpressionGraph& graph, const QuantizationOptions& options)
    : options_(options), memory_(graph.getBackend()) {
  if (!options.isOn()) return;
  for (Tensor* number : {&scale_, &products_, &squares_}) memory_.allocate(*number, {1, 1});
  for (const Expr& parameter : *graph.params()) {
    if (parameter->trainable() && (options.hasBiases || isWeightMatrix(parameter->shape())))
      memory_.allocate(weights_.emplace_back(Weight{parameter}).exact, parameter->shape());
  }
}

void Quantizer::round(const Tensor& from, const Tensor& to) {
  using namespace functional;
  // It keeps a matrix of zeros from dividing by 0.
  constexpr double kLeast = 1e-30;
  const Tensor values = from->subtensor(0, from->size());
  const Formula point = gridPointOf(_1 / _2, options_);
  Reduce(abs(_1), max(_1, _2), kLeast, scale_, values);
  for (size_t step = 0; step < options_.scaleSteps; ++step) {
    // The scale with the least squared error for the points that the last scale has chosen.
    Reduce(point * _1, products_, values, scale_);
    Reduce(sqr(point), squares_, values, scale_);
    Element(_1 = max(_2 / max(_3, kLeast), kLeast), scale_, products_, squares_);
  }
  Element({_3 = point * _2}, {values, scale_, to->subtensor(0, to->size())});
}

void Quantizer::round(std::vector<io::Item>& parameters) {
  for (const auto& [parameter, scratch] : weights_) {
    io::Item& item = *std::ranges::find(parameters, parameter->name(), &io::Item::name);
    scratch->set(item);
    round(scratch, scratch);
    scratch->get(item, parameter->name());
  }
}

void Quantizer::whileRounded(const std::function<void()>& task) {
  for (const auto& [parameter, exact] : weights_) exact->copyFrom(parameter->val());
  const auto restore = [&] {
    for (const auto& [parameter, exact] : weights_) parameter->val()->copyFrom(exact);
  };
  try {
    for (const auto& [parameter, exact] : weights_) round(exact, parameter->val());
    task();
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

}  // namespace weft::nmt
