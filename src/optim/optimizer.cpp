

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
  const auto isShare = [](double x) { return x >= 0 && x <= 1; };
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

Placeholder Optimizer::State::placeholder(const char* name) const {
  const auto buffer = std::ranges::find(buffers, name, &Buffer::name);
  return Placeholder(4 + static_cast<int>(buffer - buffers.begin()));
}

std::vector<Assignment> Optimizer::State::descend(Formula g, double rate,
                                                  const Member& member) const {
  using functional::_1;
  const OptimizerOptions& o = options;
  rate *= member.group->rateFactor;
  const double decay = member.group->weightDecay.value_or(o.weightDecay);
  if (decay != 0 && o.algorithm != Algorithm::adam) g = g + decay * _1;
  if (o.algorithm == Algorithm::sgd) {
    if (o.momentum == 0) return {_1 -= rate * g};
    const Placeholder velocity = placeholder(kVelocity);
    return {velocity = o.momentum * velocity + g,
            _1 -= rate * (o.nesterov ? g + o.momentum * velocity : velocity)};
  }
  if (o.algorithm == Algorithm::adagrad) {
    const Placeholder sum = placeholder(kSquares);
    return {sum += sqr(g), _1 -= rate * g / (sqrt(sum) + o.epsilon)};
  }
  const auto [d1, d2] = nextDenominators(member);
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

// A gradient that the program has put there itself counts as well.
void Optimizer::State::findReached() {
  using namespace functional;
  std::vector<double> evidence(flat.members.size());
  for (size_t i = 0; i < evidence.size(); ++i) {
    const Member& member = flat.members[i];
    if (!member.isUpdated()) continue;
    evidence[i] = member.parameter->wasReached() ? 1 : 0;
    const Range own = member.range.value_or(Range()).within(sharding->own());
    if (evidence[i] > 0 || own.count == 0) continue;
    Reduce(_1 != 0, norm, FlatParameters::gradientsOf({own, &member}));
    evidence[i] = norm->scalar();
  }
  if (options.team->size() > 1) options.team->sum(evidence);
  for (size_t i = 0; i < evidence.size(); ++i) flat.members[i].steps = evidence[i] > 0;
}

void Optimizer::State::measure(double scale) const {
  using namespace functional;
  // Parameter by parameter, the sum's last bit does not depend on where each lies in memory. On a
  // GPU, the launches would take longer than the sums.
  const bool merges = graph->getDeviceId().type == DeviceType::gpu;
  const auto alike = [&](const Member& a, const Member& b) { return merges && a.steps == b.steps; };
  squares->set(0.f);
  for (const auto& run : flat.runs(sharding->own(), true, alike)) {
    if (run.member->steps)
      Reduce(sqr(_1), squares->subtensor(run.member - flat.members.data(), 1),
             FlatParameters::gradientsOf(run));
  }
  Reduce(_1, norm, squares);
  if (options.team->size() > 1) {
    std::vector<double> sum{norm->scalar<double>()};
    options.team->sum(sum);
    norm->set(sum[0]);
  }
  const Formula scaled = _1 * std::abs(scale);
  const double limit = options.clipNorm > 0 ? options.clipNorm : INFINITY;
  Element({_1 = sqrt(_1), _2 = _1 < INFINITY,
           _3 = if_then_else(scaled > limit, scale * (limit / scaled), scale)},
          {norm, isFinite, gradientFactor});
}

std::array<double, 2> Optimizer::State::nextDenominators(const Member& member) const {
  return {options.beta1 * member.denominators[0] + (1.0 - options.beta1),
          options.beta2 * member.denominators[1] + (1.0 - options.beta2)};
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
  if (!s.sharding) {
    std::list<Expr> parameters(s.parameters().begin(), s.parameters().end());
    s.graph->forward(parameters, false);  // so that rank 0's values are there for the rest
  }
  s.prepare();
  s.prepareGradients();
  s.graph->backwardWatching(loss, s.sharding->watches(), reset);
}

float Optimizer::update(double rate, double gradientScale) {
  if (!std::isfinite(rate)) throwError("update: the learning rate is {}", rate);
  State& s = *state_;
  const OptimizerOptions& o = s.options;
  s.prepare();
  s.prepareGradients();
  s.sharding->sum();
  s.findReached();
  s.measure(gradientScale);

  s.markWritten(true);
  const bool isScaled = gradientScale != 1 || o.clipNorm > 0;
  const Formula gradient = isScaled ? functional::_3 * functional::_2 : functional::_2;
  const auto alike = [](const Member& a, const Member& b) {
    return a.steps == b.steps && a.group == b.group && a.denominators == b.denominators;
  };
  for (const auto& run : s.flat.runs(s.sharding->own(), true, alike)) {
    std::vector<Assignment> assignments;
    if (run.member->steps) assignments = s.descend(gradient, rate, *run.member);
    if (o.smoothing > 0) assignments.push_back(s.smooth());
    std::vector<Tensor> parts = {FlatParameters::valuesOf(run), FlatParameters::gradientsOf(run),
                                 s.gradientFactor};
    for (const State::Buffer& buffer : s.buffers) parts.push_back(s.partOf(buffer, run.range));
    ElementIf(s.isFinite, assignments, parts);
  }
  s.sharding->shareValues();

  const float norm = s.norm->scalar();
  ++s.steps;
  if (!std::isfinite(norm)) ++s.skipped;
  for (Member& member : s.flat.members) {
    if (member.steps && std::isfinite(norm)) member.denominators = s.nextDenominators(member);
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
  for (const State::Buffer& buffer : state_->buffers) {
    if (buffer.name != kAverage) buffer.tensor->set(0.f);
  }
  for (Member& member : state_->flat.members) member.denominators = {};
}

std::vector<io::Item> Optimizer::smoothedParameters() {
  State& s = *state_;
  s.prepare();
  const Type type = memoryType(s.graph->getDefaultElementType());
  std::vector<io::Item> items;
  if (s.options.omitsFrozen) {
    for (const Member& member : s.flat.members) {
      if (s.omits(member.parameter)) continue;
      io::Item& item = items.emplace_back(s.graph->itemOf(member.parameter));
      item = {item.name, item.shape, item.type, {item.data(), item.data() + item.size()}};
      item.convert(type);
    }
  } else {
    s.graph->save(items, type);
  }
  if (s.options.smoothing == 0) return items;
  // The items come type by type, and within each in name order, as the members do.
  auto item = items.begin();
  for (const Type other : s.graph->parameterTypes()) {
    if (other < s.graph->getDefaultElementType() && !s.options.omitsFrozen)
      item += static_cast<ptrdiff_t>(s.graph->params(other)->size());
  }
  const io::Item averages = s.whole(s.buffers.front());
  for (const Member& member : s.flat.members) {
    if (s.omits(member.parameter)) continue;
    if (member.range) {
      const char* first = averages.data() + member.range->first * sizeOf(type);
      item->type = type;
      item->bytes.assign(first, first + item->size());
    }
    ++item;
  }
  return items;
}

void Optimizer::swapSmoothed() {
  State& s = *state_;
  s.prepare();
  if (s.options.smoothing == 0) return;
  if (const Type type = s.graph->getDefaultElementType(); type != memoryType(type))
    throwError("swapSmoothed: {} parameters cannot hold their averages", type);
  s.markWritten(false);
  for (const auto& run : s.flat.runs(s.sharding->own(), false, always))
    FlatParameters::valuesOf(run)->swap(s.partOf(s.buffers.front(), run.range));
  s.sharding->shareValues();
}

}  // namespace weft::optim
