// One file with all that training needs to go on: Marian's optimizer file, and items of weft's own.
#include <algorithm>
#include <map>

#include "state.h"

namespace weft::optim {
namespace {

constexpr const char* kDenominators = "adam_denoms";
constexpr const char* kFlatParameters = "master_parameters";
/// The steps, the skipped ones, and the graph's random state.
constexpr const char* kCounters = "weft_counters";
constexpr const char* kNotes = "special:notes";
/// Before a name: the extents of a part of the flat parameters, or a parameter of integers.
constexpr std::string_view kShapeOf = "weft_shape:";
constexpr std::string_view kValueOf = "weft_value:";

void requireLayout(const io::Item& item, Type type, size_t count) {
  if (item.type != type || item.shape.elements<size_t>() != count) {
    throwError("its {} is {} {}, but this model needs {} {}", item.name,
               item.shape.elements<size_t>(), item.type, count, type);
  }
}

template <class T>
std::vector<T> numbersOf(const io::Item& item, size_t count) {
  requireLayout(item, typeId<T>(), count);
  std::vector<T> numbers(count);
  std::copy_n(item.data(), item.size(), reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

using Items = std::map<std::string, io::Item>;

/// The parameters one by one, pointing into the flat ones. Marian's files do not name them.
std::vector<io::Item> parametersOf(const Items& items, Parameters& existing, Type type) {
  const auto flat = items.find(kFlatParameters);
  if (flat == items.end()) throwError("it has no {}, so it is not a checkpoint", kFlatParameters);
  std::map<std::string, Shape> shapes;
  std::vector<io::Item> parameters;
  for (const auto& [name, item] : items) {
    if (name.starts_with(kShapeOf))
      shapes[name.substr(kShapeOf.size())] = numbersOf<int>(item, item.shape.back());
    if (name.starts_with(kValueOf))
      parameters.emplace_back(item).name = name.substr(kValueOf.size());
  }
  const bool namesThem = !shapes.empty();
  for (const Expr& parameter : existing) {
    if (shapes.emplace(parameter->name(), parameter->shape()).second && namesThem)
      throwError("it lacks the parameter '{}'", parameter->name());
  }
  size_t count = 0;
  for (const auto& [name, shape] : shapes) count += paddedSize(shape, type);
  requireLayout(flat->second, type, count);
  const char* next = flat->second.data();
  for (const auto& [name, shape] : shapes) {
    parameters.push_back({.name = name, .shape = shape, .type = type, .mapped = true, .ptr = next});
    next += paddedSize(shape, type) * sizeOf(type);
  }
  return parameters;
}

void loadKeepingFixed(ExpressionGraph& graph, Parameters& existing,
                      const std::vector<io::Item>& items) {
  std::vector<Expr> fixed;
  std::ranges::copy_if(existing, std::back_inserter(fixed),
                       [](const Expr& p) { return !p->trainable(); });
  graph.load(items, false);
  for (const Expr& parameter : fixed) parameter->setTrainable(false);
}

}  // namespace

void Optimizer::save(const std::string& file, const std::string& notes) {
  State& s = *state_;
  const Tensor values = s.values();
  std::vector<io::Item> items;
  const auto add = [&](const std::string& name, const Tensor& tensor) {
    if (tensor->getDeviceId().type != DeviceType::cpu)
      return tensor->get(items.emplace_back(), name);
    items.push_back({.name = name,
                     .shape = tensor->shape(),
                     .type = tensor->type(),
                     .mapped = true,
                     .ptr = tensor->data<char>()});
  };
  const bool writes = s.options.team->rank() == 0;
  for (const State::Slab& slab : s.slabs) {
    const Tensor whole = s.whole(slab);
    if (writes)
      whole == slab.tensor ? add(slab.name, whole) : whole->get(items.emplace_back(), slab.name);
  }
  if (!writes) return;
  if (s.options.algorithm == Algorithm::adam)
    items.push_back(
        io::fromVector(std::vector(s.denominators.begin(), s.denominators.end()), kDenominators));
  add(kFlatParameters, values);

  for (const Type type : s.graph->parameterTypes()) {
    for (const Expr& parameter : *s.graph->params(type)) {
      const Shape& shape = parameter->shape();
      if (!parameter->val())
        throwError("cannot save {}: parameter '{}' has no value yet; call forward() first", file,
                   parameter->name());
      if (type == values->type()) {
        items.push_back(io::fromVector(std::vector(shape.begin(), shape.end()),
                                       std::string(kShapeOf) + parameter->name()));
      } else {
        add(std::string(kValueOf) + parameter->name(), parameter->val());
      }
    }
  }
  const uint64_t random = s.graph->getBackend()->getRandomGenerator()->getState();
  items.push_back(io::fromVector(std::vector{s.steps, s.skipped, random}, kCounters));
  io::addMetaToItems(notes, kNotes, items);
  io::saveItems(file, items);
}

std::string Optimizer::resume(const std::string& file) {
  State& s = *state_;
  Items items;
  for (io::Item& item : io::loadItems(file)) items[std::string(item.name)] = std::move(item);
  const Ptr<RandomGenerator> random = s.graph->getBackend()->getRandomGenerator();
  std::vector<uint64_t> counters{0, 0, random->getState()};
  std::vector<double> denominators(2);
  try {
    const Type type = s.graph->getDefaultElementType();
    if (type == Type::bfloat16 && items.contains(kFlatParameters))
      items[kFlatParameters].convert(type);
    const std::vector<io::Item> parameters = parametersOf(items, s.parameters(), type);
    if (items.contains(kCounters)) counters = numbersOf<uint64_t>(items[kCounters], 3);
    if (items.contains(kDenominators)) denominators = numbersOf<double>(items[kDenominators], 2);
    for (const char* name : {kAverage, kFirstMoment, kSecondMoment, kSquares, kVelocity}) {
      if (items.contains(name))
        requireLayout(items[name], memoryType(type),
                      items[kFlatParameters].shape.elements<size_t>());
    }
    loadKeepingFixed(*s.graph, s.parameters(), parameters);
  } catch (const Error& error) {
    throwError("cannot resume from {}: {}", file, error.what());
  }

  const Tensor values = s.values();
  reset();
  for (const State::Slab& slab : s.slabs) {
    if (items.contains(slab.name)) {
      const io::Item& whole = items[slab.name];
      slab.tensor->set(
          io::Item{.shape = slab.tensor->shape(),
                   .type = whole.type,
                   .mapped = true,
                   .ptr = whole.data() + s.sharding->own().first * sizeOf(whole.type)});
    } else if (slab.name == kAverage) {
      CopyCast(slab.tensor, s.sharding->ownPart(values));
    }
  }
  std::ranges::copy(denominators, s.denominators.begin());
  s.steps = counters[0];
  s.skipped = counters[1];
  random->setState(counters[2]);
  if (!items.contains(kNotes)) return {};
  const io::Item& notes = items[kNotes];
  return {notes.data(), std::max<size_t>(notes.size(), 1) - 1};
}

}  // namespace weft::optim
