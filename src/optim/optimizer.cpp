#include "weft/optim/optimizer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>

#include "weft/functional.h"

namespace weft::optim {
namespace {

using functional::Assignment;
using functional::Formula;
using functional::Placeholder;

// The names in Marian's optimizer file.
constexpr const char* kAverage = "exp_smoothing";
constexpr const char* kFirstMoment = "adam_mt";
constexpr const char* kSecondMoment = "adam_vt";
constexpr const char* kDenominators = "adam_denoms";
constexpr const char* kSquares = "adagrad_gt";
constexpr const char* kParameters = "master_parameters";

void check(const OptimizerOptions& o) {
  const auto isShare = [](float x) { return x >= 0 && x <= 1; };
  if (!isShare(o.beta1) || !isShare(o.beta2) || o.beta1 == 1 || o.beta2 == 1) {
    throwError("optimizer: the betas must be from 0 to below 1, not {} and {}", o.beta1, o.beta2);
  }
  if (!(o.epsilon > 0)) throwError("optimizer: epsilon must be above 0, not {}", o.epsilon);
  if (!(o.clipNorm >= 0)) throwError("optimizer: the clipping norm is {}", o.clipNorm);
  if (!isShare(o.smoothing)) {
    throwError("optimizer: smoothing must be from 0 to 1, not {}", o.smoothing);
  }
}

void requireLayout(const io::Item& item, Type type, size_t count) {
  if (item.type != type || item.shape.elements<size_t>() != count) {
    throwError("the optimizer's {} is {} {}, but this model needs {} {}", item.name,
               item.shape.elements<size_t>(), item.type, count, type);
  }
}

}  // namespace

struct Optimizer::State {
  /// One value per element of the graph's flat parameters.
  struct Slab {
    std::string name;
    Tensor tensor;
  };

  Ptr<ExpressionGraph> graph;
  OptimizerOptions options;
  Ptr<TensorAllocator> memory;
  std::vector<Slab> slabs;
  Tensor squaredNorm;
  size_t elements = 0;
  /// Adam's corrections for moments that start at zero.
  std::array<double, 2> denominators{};
  uint64_t updates = 0;

  /// The flat parameters, once there are slabs to match them.
  Tensor parameters() {
    Tensor values = graph->params()->vals();
    if (!memory) allocate(values);
    if (values->size() != elements) {
      throwError("optimizer: the graph's parameters have changed since its first use");
    }
    return values;
  }

  void allocate(const Tensor& values) {
    memory = New<TensorAllocator>(graph->getBackend());
    memory->allocate(squaredNorm, {1, 1});
    elements = values->size();
    const auto add = [&](const char* name) {
      slabs.push_back({name, nullptr});
      memory->allocate(slabs.back().tensor, values->shape());
      return slabs.back().tensor;
    };
    if (options.smoothing > 0) add(kAverage)->copyFrom(values);
    if (options.algorithm == Algorithm::adagrad) add(kSquares)->set(0.f);
    if (options.algorithm == Algorithm::adam) {
      add(kFirstMoment)->set(0.f);
      add(kSecondMoment)->set(0.f);
    }
  }

  /// In an update `_1` is the parameters, `_2` the gradient, and the slabs follow.
  Placeholder placeholder(const char* name) const {
    const auto slab = std::ranges::find(slabs, name, &Slab::name);
    return Placeholder(3 + static_cast<int>(slab - slabs.begin()));
  }

  std::vector<Assignment> descend(const Formula& g, float rate) {
    using functional::_1;
    const OptimizerOptions& o = options;
    if (o.algorithm == Algorithm::sgd) return {_1 -= rate * g};
    if (o.algorithm == Algorithm::adagrad) {
      const Placeholder squares = placeholder(kSquares);
      return {squares += sqr(g), _1 -= rate * g / (sqrt(squares) + o.epsilon)};
    }
    auto& [d1, d2] = denominators;
    d1 = o.beta1 * d1 + (1.0 - o.beta1);
    d2 = o.beta2 * d2 + (1.0 - o.beta2);
    const Placeholder m = placeholder(kFirstMoment);
    const Placeholder v = placeholder(kSecondMoment);
    Formula step = (rate / d1) * m / (sqrt(v * (1 / d2)) + o.epsilon);
    if (o.weightDecay != 0) step = step + (rate * o.weightDecay) * _1;
    return {m = o.beta1 * m + (1 - o.beta1) * g, v = o.beta2 * v + (1 - o.beta2) * sqr(g),
            _1 -= step};
  }

  Assignment smooth() const {
    // The first averages follow the parameters closely, so that the random start is soon forgotten.
    const double share =
        std::max<double>(options.smoothing, 9 / (static_cast<double>(updates) + 10));
    const Placeholder average = placeholder(kAverage);
    return average += share * (functional::_1 - average);
  }
};

Optimizer::Optimizer(Ptr<ExpressionGraph> graph, const OptimizerOptions& options)
    : state_(std::make_unique<State>()) {
  if (!graph) throwError("optimizer: the graph is null");
  check(options);
  state_->graph = std::move(graph);
  state_->options = options;
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

float Optimizer::update(float rate, float gradientScale) {
  State& s = *state_;
  std::vector<Tensor> tensors = {s.parameters(), s.graph->params()->grads()};
  Reduce(sqr(functional::_1), s.squaredNorm, tensors[1]);
  const float norm = std::sqrt(s.squaredNorm->scalar());
  if (!std::isfinite(norm)) return norm;

  const float limit = s.options.clipNorm;
  const float scaledNorm = norm * std::abs(gradientScale);
  if (limit > 0 && scaledNorm > limit) gradientScale *= limit / scaledNorm;
  const Formula gradient = gradientScale == 1 ? functional::_2 : gradientScale * functional::_2;

  std::vector<Assignment> assignments = s.descend(gradient, rate);
  if (s.options.smoothing > 0) assignments.push_back(s.smooth());
  for (const State::Slab& slab : s.slabs) tensors.push_back(slab.tensor);
  Element(assignments, tensors);
  ++s.updates;
  return norm;
}

void Optimizer::reset() {
  for (const State::Slab& slab : state_->slabs) {
    if (slab.name != kAverage) slab.tensor->set(0.f);
  }
  state_->denominators = {};
}

std::vector<io::Item> Optimizer::smoothedParameters() {
  State& s = *state_;
  const Tensor values = s.parameters();
  const auto exchange = [&] {
    if (s.options.smoothing > 0) values->swap(s.slabs.front().tensor);
  };
  std::vector<io::Item> items;
  exchange();
  try {
    s.graph->save(items);
  } catch (...) {
    exchange();
    throw;
  }
  exchange();
  return items;
}

std::vector<io::Item> Optimizer::state() {
  State& s = *state_;
  const Tensor values = s.parameters();
  std::vector<io::Item> items;
  for (const State::Slab& slab : s.slabs) slab.tensor->get(items.emplace_back(), slab.name);
  if (s.options.algorithm == Algorithm::adam) {
    const std::vector<double> both(s.denominators.begin(), s.denominators.end());
    items.push_back(io::fromVector(both, kDenominators));
  }
  values->get(items.emplace_back(), kParameters);
  return items;
}

void Optimizer::restore(const std::vector<io::Item>& state, uint64_t updates) {
  State& s = *state_;
  const Tensor values = s.parameters();
  for (const io::Item& item : state) {
    const bool isDenominators = item.name == kDenominators;
    requireLayout(item, isDenominators ? Type::float64 : Type::float32,
                  isDenominators ? s.denominators.size() : s.elements);
  }
  reset();
  for (const io::Item& item : state) {
    const auto slab = std::ranges::find(s.slabs, item.name, &State::Slab::name);
    if (slab != s.slabs.end()) slab->tensor->set(item);
    if (item.name == kParameters) values->set(item);
    if (item.name == kDenominators) std::memcpy(s.denominators.data(), item.data(), item.size());
  }
  s.updates = updates;
}

}  // namespace weft::optim
