// One file with all that training needs to go on: Marian's optimizer file, and items of weft's own.
#include <algorithm>
#include <map>
#include <set>

#include "state.h"

namespace weft::optim {
namespace {

constexpr const char* kDenominators = "adam_denoms";
constexpr const char* kFlatParameters = "master_parameters";
/// The steps, the skipped ones, and the graph's random state.
constexpr const char* kCounters = "weft_counters";
constexpr const char* kNotes = "special:notes";
/// Adam's two denominators for each of the flat parameters, unless all have the same.
constexpr const char* kOwnDenominators = "weft_denominators";
// These go before a parameter's name.
/// The extents of one of the flat parameters.
constexpr std::string_view kShapeOf = "weft_shape:";
/// Any other parameter, whole; as integers if it is bfloat16, which only one format has.
constexpr std::string_view kValueOf = "weft_value:";
constexpr std::string_view kBfloat16Of = "weft_bfloat16:";
/// An empty item, for one that is not trainable. The file may have nothing else of it.
constexpr std::string_view kFrozen = "weft_frozen:";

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

/// What a checkpoint has for each parameter.
struct Contents {
  /// These point into the items.
  std::vector<io::Item> values;
  /// For the flat ones: the first element, and the place in their order.
  std::map<std::string, std::pair<size_t, size_t>> places;
};

/// Marian's files do not name the parameters, so they are taken to be those that exist.
Contents contentsOf(const Items& items, Parameters& existing, Type type) {
  const auto flat = items.find(kFlatParameters);
  if (flat == items.end()) throwError("it has no {}, so it is not a checkpoint", kFlatParameters);
  std::map<std::string, Shape> shapes;
  Contents contents;
  std::set<std::string> others;
  for (const auto& [name, item] : items) {
    const std::string own = name.substr(name.find(':') + 1);
    if (name.starts_with(kShapeOf)) shapes[own] = numbersOf<int>(item, item.shape.back());
    if (!name.starts_with(kValueOf) && !name.starts_with(kBfloat16Of)) continue;
    if (name.starts_with(kBfloat16Of))
      requireLayout(item, Type::uint16, item.shape.elements<size_t>());
    contents.values.push_back({.name = own,
                               .shape = item.shape,
                               .type = name.starts_with(kValueOf) ? item.type : Type::bfloat16,
                               .mapped = true,
                               .ptr = item.data()});
    others.insert(own);
  }
  const bool namesThem = !shapes.empty() || !others.empty();
  for (const Expr& parameter : existing) {
    const bool isOmitted =
        !parameter->trainable() && items.contains(std::string(kFrozen) + parameter->name());
    if (others.contains(parameter->name()) || isOmitted) continue;
    if (shapes.emplace(parameter->name(), parameter->shape()).second && namesThem)
      throwError("it lacks the parameter '{}'", parameter->name());
  }
  size_t count = 0;
  for (const auto& [name, shape] : shapes) {
    contents.places.emplace(name, std::pair(count, contents.places.size()));
    count += paddedSize(shape, type);
  }
  requireLayout(flat->second, type, count);
  for (const auto& [name, shape] : shapes) {
    const char* first = flat->second.data() + contents.places[name].first * sizeOf(type);
    contents.values.push_back(
        {.name = name, .shape = shape, .type = type, .mapped = true, .ptr = first});
  }
  return contents;
}

/// A parameter that exists stays frozen or trainable, and a new one is as it was saved.
void loadParameters(ExpressionGraph& graph, const Contents& contents, const Items& items) {
  std::vector<std::string> frozen;
  for (const io::Item& value : contents.values) {
    if (!graph.get(value.name) && items.contains(std::string(kFrozen) + value.name))
      frozen.push_back(value.name);
  }
  graph.load(contents.values, false);
  for (const std::string& name : frozen) graph.get(name)->setTrainable(false);
}

/// Without a copy, if the values lie in one piece on the host.
io::Item flatValuesOf(const FlatParameters& flat, Type type) {
  io::Item item{kFlatParameters, {1, static_cast<int>(flat.elements())}, type};
  const std::vector<FlatParameters::Run> runs = flat.runs({0, flat.elements()}, false, always);
  if (runs.size() == 1 &&
      FlatParameters::valuesOf(runs[0])->getDeviceId().type == DeviceType::cpu) {
    item.mapped = true;
    item.ptr = FlatParameters::valuesOf(runs[0])->data<const char>();
    return item;
  }
  item.bytes.resize(item.size());
  for (const FlatParameters::Run& run : runs) {
    io::Item part;
    FlatParameters::valuesOf(run)->get(part, {});
    std::ranges::copy(part.bytes, &item.bytes[run.range.first * sizeOf(type)]);
  }
  return item;
}

void addDenominators(const FlatParameters& flat, std::vector<io::Item>& items) {
  std::array<double, 2> furthest{};
  std::vector<double> all;
  std::set<std::array<double, 2>> distinct;
  for (const Member& member : flat.members) {
    if (!member.range) continue;
    furthest = std::max(furthest, member.denominators);
    all.insert(all.end(), member.denominators.begin(), member.denominators.end());
    distinct.insert(member.denominators);
  }
  items.push_back(io::fromVector(std::vector(furthest.begin(), furthest.end()), kDenominators));
  if (distinct.size() > 1) items.push_back(io::fromVector(all, kOwnDenominators));
}

}  // namespace

void Optimizer::save(const std::string& file, const std::string& notes) {
  State& s = *state_;
  s.prepare();
  std::vector<io::Item> items;
  const bool writes = s.options.team->rank() == 0;
  for (const State::Buffer& buffer : s.buffers) {
    io::Item whole = s.whole(buffer);
    if (writes) items.push_back(std::move(whole));
  }
  if (!writes) return;
  if (s.options.algorithm == Algorithm::adam) addDenominators(s.flat, items);
  items.push_back(flatValuesOf(s.flat, s.graph->getDefaultElementType()));
  for (const Type type : s.graph->parameterTypes()) {
    auto member = s.flat.members.begin();
    for (const Expr& parameter : *s.graph->params(type)) {
      const std::string& name = parameter->name();
      if (!parameter->trainable())
        items.push_back(io::fromVector(std::vector<uint8_t>(), std::string(kFrozen) + name));
      if (type == s.graph->getDefaultElementType() && (member++)->range) {
        const Shape& shape = parameter->shape();
        items.push_back(
            io::fromVector(std::vector(shape.begin(), shape.end()), std::string(kShapeOf) + name));
        continue;
      }
      if (s.omits(parameter)) continue;
      io::Item& value = items.emplace_back(s.graph->itemOf(parameter));
      value.name = std::string(value.type == Type::bfloat16 ? kBfloat16Of : kValueOf) + name;
      if (value.type == Type::bfloat16) value.type = Type::uint16;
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
  const Type type = s.graph->getDefaultElementType();
  Contents contents;
  try {
    if (type == Type::bfloat16 && items.contains(kFlatParameters))
      items[kFlatParameters].convert(type);
    contents = contentsOf(items, s.parameters(), type);
    if (items.contains(kCounters)) counters = numbersOf<uint64_t>(items[kCounters], 3);
    if (items.contains(kDenominators)) denominators = numbersOf<double>(items[kDenominators], 2);
    if (items.contains(kOwnDenominators))
      denominators = numbersOf<double>(items[kOwnDenominators], 2 * contents.places.size());
    for (const char* name : {kAverage, kFirstMoment, kSecondMoment, kSquares, kVelocity}) {
      if (items.contains(name))
        requireLayout(items[name], memoryType(type),
                      items[kFlatParameters].shape.elements<size_t>());
    }
    loadParameters(*s.graph, contents, items);
  } catch (const Error& error) {
    throwError("cannot resume from {}: {}", file, error.what());
  }

  // A parameter that is frozen just now keeps the memory of its earlier updates.
  const auto placeOf = [&](const Member& member) {
    return contents.places.find(member.parameter->name());
  };
  s.prepare([&](const Member& member) {
    return member.isUpdated() ||
           (!member.group->frozen && placeOf(member) != contents.places.end());
  });
  reset();
  if (s.options.smoothing > 0) s.startAverages();
  for (Member& member : s.flat.members) {
    if (!member.range || placeOf(member) == contents.places.end()) continue;
    const auto [first, number] = placeOf(member)->second;
    for (const State::Buffer& buffer : s.buffers) {
      if (items.contains(buffer.name))
        s.setPart(buffer, member, items[buffer.name].data() + first * sizeOf(memoryType(type)));
    }
    std::copy_n(&denominators[items.contains(kOwnDenominators) ? 2 * number : 0], 2,
                member.denominators.begin());
  }
  s.steps = counters[0];
  s.skipped = counters[1];
  random->setState(counters[2]);
  if (!items.contains(kNotes)) return {};
  const io::Item& notes = items[kNotes];
  return {notes.data(), std::max<size_t>(notes.size(), 1) - 1};
}

}  // namespace weft::optim
