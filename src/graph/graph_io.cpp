// Loading, mapping, copying and saving parameters.
#include <algorithm>
#include <set>

#include "core/convert.h"
#include "core/shapes.h"
#include "graph/faces.h"
#include "graph/state.h"

namespace weft {

using detail::GraphState;

namespace {

/// An array on its way to become the value of a parameter.
struct Source {
  std::string name;
  Shape shape;
  Type type;
  const char* data;
  Type parameterType;
  MemorySpace* space = MemorySpace::host().get();
};

std::vector<Source> sourcesOf(const GraphState& state, const std::vector<io::Item>& items) {
  std::vector<Source> sources;
  for (const io::Item& item : items) {
    if (item.name.starts_with("special:")) continue;
    const std::string name = state.fullName(item.name);
    detail::checkNodeShape("load '" + name + "'", item.shape, item.type);
    if (!item.mapped && item.bytes.size() < item.size()) {
      throwError("load '{}': the item has {} of its {} bytes", name, item.bytes.size(),
                 item.size());
    }
    Type type = isSameTypeClass(item.type, state.defaultType) ? state.defaultType : item.type;
    if (const Expr existing = state.findParameter(name)) type = existing->value_type();
    sources.push_back({name, item.shape, item.type, item.data(), type});
  }
  return sources;
}

/// Why the sources cannot be used in place, or nothing.
std::string obstacleToMapping(const GraphState& state, const std::vector<Source>& sources) {
  if (!state.tape.inference) return "only an inference graph can map a model";
  if (!state.tape.space->isHost()) return "a GPU cannot use a model where the host has it";
  for (const Source& source : sources) {
    if (source.type != source.parameterType) {
      return formatMessage("'{}' would have to be converted from {} to {}", source.name,
                           source.type, source.parameterType);
    }
    if (reinterpret_cast<uintptr_t>(source.data) % sizeOf(source.type) != 0) {
      return formatMessage("the data of '{}' is not aligned", source.name);
    }
  }
  return {};
}

void checkSources(const GraphState& state, const char* call, const std::vector<Source>& sources) {
  std::set<std::string_view> names;
  for (const Source& source : sources) {
    if (!names.insert(source.name).second)
      throwError("{}: there are two items named '{}'", call, source.name);
    const Expr existing = state.findParameter(source.name);
    if (!existing) continue;
    const Type type = existing->value_type();
    const bool converts =
        type == source.type || (isPlain(type) && isSameTypeClass(type, source.type));
    if (existing->shape() != source.shape || !converts) {
      throwError("{}: parameter '{}' is {} {}, but its new value is {} {}", call, source.name, type,
                 bracketed(existing->shape()), source.type, bracketed(source.shape));
    }
  }
}

/// Changes nothing unless every source fits.
void assign(GraphState& state, const char* call, const std::vector<Source>& sources, bool inPlace) {
  checkSources(state, call, sources);
  state.tape.forgetMemoized();
  std::vector<Expr> parameters;
  for (const Source& source : sources) {
    const Expr existing = state.findParameter(source.name);
    parameters.push_back(
        existing ? existing
                 : state.createParameter(source.name, source.shape, source.parameterType));
    ir::Node& node = coreOf(parameters.back());
    node.trainable = true;
    node.hook.reset();
    Tensor mapping;
    if (inPlace) {
      auto* data = reinterpret_cast<uint8_t*>(const_cast<char*>(source.data));
      mapping = TensorBase::New(MemoryPiece::New(data, requiredBytes(node.shape, node.type)),
                                node.shape, node.type, state.context);
      Ptr<Parameters>& facade = state.parameterSets[node.type].facade;
      if (!std::dynamic_pointer_cast<MappedParameters>(facade))
        facade = New<MappedParameters>(state.parameterSets[node.type].store);
    }
    state.storeOf(node.type).mapValue(node, mapping);
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    ir::Node& node = coreOf(parameters[i]);
    state.storeOf(node.type).allocateValues();
    if (!inPlace) {
      const size_t count = requiredBytes(node.shape, node.type) / sizeOf(node.type);
      transfer({*state.tape.space, node.data, node.type},
               {*sources[i].space, sources[i].data, sources[i].type}, count);
    }
    node.done = true;
  }
}

void mapOrThrow(GraphState& state, const std::vector<Source>& sources) {
  const std::string obstacle = obstacleToMapping(state, sources);
  if (!obstacle.empty()) throwError("mmap: {}", obstacle);
  assign(state, "mmap", sources, true);
}

const ir::Node& valueOf(const char* call, const Expr& parameter) {
  const ir::Node& node = coreOf(parameter);
  if (!node.done)
    throwError("{}: parameter '{}' has no value yet; call forward() first", call,
               parameter->name());
  parameter->val();  // a shared weight is read only now
  return node;
}

}  // namespace

void ExpressionGraph::load(const std::vector<io::Item>& items, bool markReloaded) {
  assign(state_->ready("load"), "load", sourcesOf(*state_, items), false);
  setReloaded(markReloaded);
}

void ExpressionGraph::load(const std::string& file, bool markReloaded) {
  detail::inform("Loading model from " + file);
  load(io::loadItems(file), markReloaded);
}

void ExpressionGraph::load(const char* file, bool markReloaded) {
  if (!file) throwError("load: the file name is null");
  load(std::string(file), markReloaded);
}

void ExpressionGraph::load(const void* image, bool markReloaded) {
  load(io::mmapItems(image), markReloaded);
}

void ExpressionGraph::mmap(const void* image, bool markReloaded) {
  mapOrThrow(state_->ready("mmap"), sourcesOf(*state_, io::mmapItems(image)));
  setReloaded(markReloaded);
}

void ExpressionGraph::load(Ptr<io::ModelWeights> weights, bool markReloaded) {
  if (!weights) throwError("load: the weights are null");
  GraphState& state = state_->ready("load");
  const std::vector<Source> sources = sourcesOf(state, weights->items());
  const auto isMapped = [](const io::Item& item) {
    return item.mapped || item.name.starts_with("special:");
  };
  const bool canMap =
      std::ranges::all_of(weights->items(), isMapped) && obstacleToMapping(state, sources).empty();
  if (weights->mode() == io::MmapMode::RequiredMmap || canMap) {
    mapOrThrow(state, sources);
    state.mappedWeights.push_back(std::move(weights));
  } else {
    assign(state, "load", sources, false);
  }
  setReloaded(markReloaded);
}

void ExpressionGraph::copyParams(Ptr<ExpressionGraph> from) {
  if (!from) throwError("copyParams: the other graph is null");
  std::vector<Source> sources;
  for (const Expr& parameter : *from->params()) {
    const ir::Node& node = valueOf("copyParams", parameter);
    sources.push_back({parameter->name(), node.shape, node.type, node.values<char>(), node.type,
                       node.tape->space});
  }
  if (from.get() != this) assign(state_->ready("copyParams"), "copyParams", sources, false);
  forward();
}

void ExpressionGraph::save(std::vector<io::Item>& items, Type as) {
  if (!isFloat(as)) throwError("save: cannot convert float parameters to {}", as);
  const std::string prefix = state_->fullName("");
  std::vector<io::Item> saved;
  for (const auto& [type, set] : state_->parameterSets) {
    for (const auto& [name, parameter] : set.store->byName) {
      io::Item& item = saved.emplace_back();
      tensorOf(valueOf("save", parameter))
          ->get(item, name.starts_with(prefix) ? name.substr(prefix.size()) : name);
      if (isFloat(type)) item.convert(as);
    }
  }
  std::ranges::move(saved, std::back_inserter(items));
}

void ExpressionGraph::save(const std::string& file, const std::string& meta, Type as) {
  std::vector<io::Item> items;
  save(items, as);
  if (items.empty()) {
    return detail::inform("Warning: there are no parameters, so " + file + " was not written");
  }
  if (!meta.empty()) io::addMetaToItems(meta, "special:model.yml", items);
  detail::inform("Saving model to " + file);
  io::saveItems(file, items);
}

}  // namespace weft
