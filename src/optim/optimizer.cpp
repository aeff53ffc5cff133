#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "state.h"

namespace weft::optim {
namespace {

using functional::Assignment;
using functional::Formula;
using functional::Placeholder;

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
  if (!isShare(o.momentum))
    throwError("optimizer: the momentum must be from 0 to 1, not {}", o.momentum);
  if ((o.momentum > 0 && o.algorithm != Algorithm::sgd) || (o.nesterov && o.momentum == 0))
    throwError("optimizer: momentum is for Algorithm::sgd, and nesterov needs it");
}

}  // namespace

Tensor Optimizer::State::values() {
  for (const Type type : graph->parameterTypes()) {
    if (isFloat(type) && type != graph->getDefaultElementType())
      throwError("optimizer: some parameters are {}, not the graph's default type", type);
  }
  Tensor flat = parameters().vals();
  if (!memory) allocate(flat);
  if (flat->size() != elements || parameters().size() != groups.size()) {
    throwError("optimizer: the graph's parameters have changed since its first use");
  }
  return flat;
}

void Optimizer::State::assignGroups() {
  groups.assign(parameters().size(), &ordinary);
  for (const ParameterGroup& group : options.groups) {
    bool matchesAny = false;
    for (size_t i = 0; i < groups.size(); ++i) {
      if (fnmatch(group.pattern.c_str(), parameters().begin()[i]->name().c_str(), 0) != 0) continue;
      matchesAny = true;
      if (groups[i] == &ordinary) groups[i] = &group;
    }
    if (!matchesAny) throwError("optimizer: no parameter's name matches '{}'", group.pattern);
  }
}

void Optimizer::State::allocate(const Tensor& flat) {
  assignGroups();
  memory = New<TensorAllocator>(graph->getBackend());
  for (Tensor* number : {&norm, &isFinite, &gradientFactor}) memory->allocate(*number, {1, 1});
  elements = flat->size();
  sharding = std::make_unique<Sharding>(options.team, elements);
  if (options.team->size() > 1) options.team->startBroadcast(flat, 0);
  options.team->wait();
  const Tensor own = sharding->ownPart(flat);
  const auto add = [&](const char* name) {
    slabs.push_back({name, nullptr});
    memory->allocate(slabs.back().tensor, own->shape(), memoryType(flat->type()));
    return slabs.back().tensor;
  };
  if (options.smoothing > 0) CopyCast(add(kAverage), own);
  if (options.momentum > 0) add(kVelocity)->set(0.f);
  if (options.algorithm == Algorithm::adagrad) add(kSquares)->set(0.f);
  if (options.algorithm == Algorithm::adam) {
    add(kFirstMoment)->set(0.f);
    add(kSecondMoment)->set(0.f);
  }
}

std::vector<Optimizer::State::Run> Optimizer::State::runs() const {
  std::vector<Run> runs;
  const size_t first = sharding->own().first;
  const size_t count = sharding->own().count;
  size_t next = 0;
  auto own = groups.begin();
  for (const Expr& parameter : parameters()) {
    const ParameterGroup* group = parameter->trainable() && !(*own)->frozen ? *own : nullptr;
    const auto place = [&] { return std::clamp(next, first, first + count) - first; };
    if (runs.empty() || runs.back().group != group) runs.push_back({place(), 0, group});
    next += paddedSize(parameter->shape(), parameter->value_type());
    runs.back().count = place() - runs.back().first;
    ++own;
  }
  std::erase_if(runs, [](const Run& run) { return run.count == 0; });
  return runs;
}

Tensor Optimizer::State::whole(const Slab& slab) const {
  if (options.team->size() == 1) return slab.tensor;
  Tensor room = parameters().grads();
  sharding->ownPart(room)->copyFrom(slab.tensor);
  sharding->share(room);
  return room;
}

Placeholder Optimizer::State::placeholder(const char* name) const {
  const auto slab = std::ranges::find(slabs, name, &Slab::name);
  return Placeholder(4 + static_cast<int>(slab - slabs.begin()));
}

std::vector<Assignment> Optimizer::State::descend(Formula g, float rate, float decay) const {
  using functional::_1;
  const OptimizerOptions& o = options;
  if (decay != 0 && o.algorithm != Algorithm::adam) g = g + decay * _1;
  if (o.algorithm == Algorithm::sgd) {
    if (o.momentum == 0) return {_1 -= rate * g};
    const Placeholder velocity = placeholder(kVelocity);
    return {velocity = o.momentum * velocity + g,
            _1 -= rate * (o.nesterov ? g + o.momentum * velocity : velocity)};
  }
  if (o.algorithm == Algorithm::adagrad) {
    const Placeholder squares = placeholder(kSquares);
    return {squares += sqr(g), _1 -= rate * g / (sqrt(squares) + o.epsilon)};
  }
  const auto [d1, d2] = nextDenominators();
  const Placeholder m = placeholder(kFirstMoment);
  const Placeholder v = placeholder(kSecondMoment);
  Formula step = (rate / d1) * m / (sqrt(v * (1 / d2)) + o.epsilon);
  if (decay != 0) step = step + (rate * decay) * _1;
  return {m = o.beta1 * m + (1 - o.beta1) * g, v = o.beta2 * v + (1 - o.beta2) * sqr(g),
          _1 -= step};
}

// The first averages follow the parameters closely, so that the random start is soon forgotten.
Assignment Optimizer::State::smooth() const {
  const double share =
      std::max<double>(options.smoothing, 9 / (static_cast<double>(steps - skipped) + 10));
  const Placeholder average = placeholder(kAverage);
  return average += share * (functional::_1 - average);
}

void Optimizer::State::measure(const Tensor& gradient, const std::vector<Run>& runs,
                               float scale) const {
  using namespace functional;
  norm->set(0.f);
  for (const auto& [first, count, group] : runs) {
    if (group) Add(sqr(_1), norm, gradient->subtensor(first, count));
  }
  if (options.team->size() > 1) {
    std::vector<double> squares{norm->scalar()};
    options.team->sum(squares);
    norm->set(squares[0]);
  }
  const Formula scaled = _1 * std::abs(scale);
  const float limit = options.clipNorm > 0 ? options.clipNorm : INFINITY;
  Element({_1 = sqrt(_1), _2 = _1 < INFINITY,
           _3 = if_then_else(scaled > limit, scale * (limit / scaled), scale)},
          {norm, isFinite, gradientFactor});
}

std::array<double, 2> Optimizer::State::nextDenominators() const {
  return {options.beta1 * denominators[0] + (1.0 - options.beta1),
          options.beta2 * denominators[1] + (1.0 - options.beta2)};
}

Optimizer::Optimizer(Ptr<ExpressionGraph> graph, const OptimizerOptions& options)
    : state_(std::make_unique<State>()) {
  if (!graph) throwError("optimizer: the graph is null");
  check(options);
  state_->graph = std::move(graph);
  state_->options = options;
  if (!options.team) state_->options.team = New<Team>();
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::backward(const Expr& loss, bool reset) {
  State& s = *state_;
  if (s.options.team->size() == 1) return s.graph->backward(loss, reset);
  if (!s.memory) {
    std::list<Expr> parameters(s.parameters().begin(), s.parameters().end());
    s.graph->forward(parameters, false);  // so that rank 0's values are there for the rest
  }
  s.values();
  s.graph->backwardWatching(loss, s.sharding->watches(s.parameters()), reset);
}

float Optimizer::update(float rate, float gradientScale) {
  State& s = *state_;
  const OptimizerOptions& o = s.options;
  const Tensor allValues = s.values();
  s.sharding->sum(s.parameters().grads());
  const Tensor values = s.sharding->ownPart(allValues);
  const Tensor gradients = s.sharding->ownPart(s.parameters().grads());
  const std::vector<State::Run> runs = s.runs();
  s.measure(gradients, runs, gradientScale);

  const bool isScaled = gradientScale != 1 || o.clipNorm > 0;
  const Formula gradient = isScaled ? functional::_3 * functional::_2 : functional::_2;
  for (const auto& [first, count, group] : runs) {
    std::vector<Assignment> assignments;
    if (group)
      assignments =
          s.descend(gradient, rate * group->rateFactor, group->weightDecay.value_or(o.weightDecay));
    if (o.smoothing > 0) assignments.push_back(s.smooth());
    std::vector<Tensor> parts = {values->subtensor(first, count),
                                 gradients->subtensor(first, count), s.gradientFactor};
    for (const State::Slab& slab : s.slabs) parts.push_back(slab.tensor->subtensor(first, count));
    ElementIf(s.isFinite, assignments, parts);
  }
  s.sharding->share(allValues);

  const float norm = s.norm->scalar();
  ++s.steps;
  if (std::isfinite(norm)) {
    s.denominators = s.nextDenominators();
  } else {
    ++s.skipped;
  }
  return norm;
}

uint64_t Optimizer::steps() const { return state_->steps; }
uint64_t Optimizer::skipped() const { return state_->skipped; }

void Optimizer::setSteps(uint64_t steps) {
  state_->steps = steps;
  state_->skipped = 0;
}

void Optimizer::reset() {
  for (const State::Slab& slab : state_->slabs) {
    if (slab.name != kAverage) slab.tensor->set(0.f);
  }
  state_->denominators = {};
}

std::vector<io::Item> Optimizer::smoothedParameters() {
  State& s = *state_;
  s.values();
  std::vector<io::Item> items;
  const Type type = memoryType(s.graph->getDefaultElementType());
  s.graph->save(items, type);
  if (s.options.smoothing == 0) return items;
  // The items of one type come in the order of the flat tensor.
  auto item = std::ranges::find(items, type, &io::Item::type);
  const Tensor averages = s.whole(s.slabs.front());
  size_t first = 0;
  for (const Expr& parameter : s.parameters()) {
    io::Item average;
    averages->subtensor(first, parameter->val()->size())->get(average, {});
    (item++)->bytes = std::move(average.bytes);
    first += paddedSize(parameter->shape(), parameter->value_type());
  }
  return items;
}

void Optimizer::swapSmoothed() {
  State& s = *state_;
  const Tensor values = s.values();
  if (s.options.smoothing == 0) return;
  if (values->type() != memoryType(values->type()))
    throwError("swapSmoothed: {} parameters cannot hold their averages", values->type());
  s.sharding->ownPart(values)->swap(s.slabs.front().tensor);
  s.sharding->share(values);
}

}  // namespace weft::optim
