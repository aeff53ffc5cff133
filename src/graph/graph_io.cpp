// Loading, mapping, copying and saving parameters.
#include <algorithm>
#include <set>

#include "core/convert.h"
#include "core/shapes.h"
#include "exec/shared_weight.h"
#include "graph/narrow_parameter.h"
#include "graph/node_handle.h"
#include "graph/state.h"
#include "weft/frozen.h"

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
  /// Has the data, if that is nobody else's.
  MemoryPiece::PtrType memory;
};

Source sourceOf(const GraphState& state, const io::Item& item) {
  const std::string name = state.fullName(item.name);
  detail::checkNodeShape("load '" + name + "'", item.shape, item.type);
  if (!item.mapped && item.bytes.size() < item.size())
    throwError("load '{}': the item has {} of its {} bytes", name, item.bytes.size(), item.size());
  Type type = isSameTypeClass(item.type, state.defaultType) ? state.defaultType : item.type;
  if (const Expr existing = state.findParameter(name)) type = existing->value_type();
  return {name, item.shape, item.type, item.data(), type};
}

std::vector<Source> sourcesOf(const GraphState& state, const std::vector<io::Item>& items) {
  std::vector<Source> sources;
  for (const io::Item& item : items) {
    if (!item.name.starts_with("special:")) sources.push_back(sourceOf(state, item));
  }
  return sources;
}

/// Moves the data to memory of the source's own in that space, unless it is in such.
void takeData(Source& source, MemorySpace& space) {
  if (source.memory && source.space == &space) return;
  const size_t bytes = requiredBytes(source.shape, source.type);
  const MemoryPiece::PtrType memory = allocateAlone(space, bytes);
  transfer({space, memory->data(), source.type}, {*source.space, source.data, source.type},
           bytes / sizeOf(source.type));
  source.memory = memory;
  source.data = memory->data<char>();
  source.space = &space;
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

/// The parameter for each source. Nothing changes unless all fit.
std::vector<ir::Node*> parametersFor(GraphState& state, const char* call,
                                     const std::vector<Source>& sources) {
  checkSources(state, call, sources);
  std::vector<ir::Node*> parameters;
  for (const Source& source : sources) {
    const Expr existing = state.findParameter(source.name);
    ir::Node& node =
        coreOf(existing ? existing
                        : state.createParameter(source.name, source.shape, source.parameterType));
    if (exec::SharedWeight::of(node)) {
      state.tape.forgetMemoized();
      node.dropValue();
    }
    if (!node.isNarrow) node.hook.reset();
    parameters.push_back(&node);
  }
  return parameters;
}

void assign(GraphState& state, const char* call, std::vector<Source> sources) {
  const std::vector<ir::Node*> parameters = parametersFor(state, call, sources);
  const auto staysNarrow = [&](size_t i) {
    return !state.tape.inference && !parameters[i]->memoized && !detail::memoryOf(*parameters[i]) &&
           isFloat(sources[i].type) && sizeOf(sources[i].type) < sizeOf(parameters[i]->type);
  };
  std::map<Type, std::vector<ir::Node*>> wide;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!staysNarrow(i)) wide[parameters[i]->type].push_back(parameters[i]);
  }
  for (auto& [type, nodes] : wide) state.storeOf(type).allocateValues(std::move(nodes));
  for (size_t i = 0; i < sources.size(); ++i) {
    ir::Node& node = *parameters[i];
    Source& source = sources[i];
    if (staysNarrow(i)) {
      takeData(source, *state.tape.space);
      detail::keepNarrow(node, {source.memory, source.type});
      continue;
    }
    const Tensor value = tensorOf(node);
    value->markWritten();
    transfer(*value, {*source.space, source.data, source.type},
             requiredBytes(node.shape, node.type) / sizeOf(node.type));
    source.memory.reset();
    node.done = true;
  }
}

void mapOrThrow(GraphState& state, const std::vector<Source>& sources) {
  const std::string obstacle = obstacleToMapping(state, sources);
  if (!obstacle.empty()) throwError("mmap: {}", obstacle);
  const std::vector<ir::Node*> parameters = parametersFor(state, "mmap", sources);
  state.widen(parameters);
  for (size_t i = 0; i < sources.size(); ++i) {
    ir::Node& node = *parameters[i];
    auto* data = reinterpret_cast<uint8_t*>(const_cast<char*>(sources[i].data));
    GraphState::ParameterSet& set = state.parameterSets[node.type];
    set.store->mapValue(node, MemoryPiece::New(data, requiredBytes(node.shape, node.type)));
    if (!std::dynamic_pointer_cast<MappedParameters>(set.facade))
      set.facade = New<MappedParameters>(set.store);
    node.done = true;
  }
}

const ir::Node& valueOf(const char* call, const Expr& parameter) {
  const ir::Node& node = coreOf(parameter);
  if (!node.done)
    throwError("{}: parameter '{}' has no value yet; call forward() first", call,
               parameter->name());
  // A shared weight, or one that is loaded on demand, is read only now.
  if (!node.isNarrow || !detail::narrowFormOf(node).memory) parameter->val();
  return node;
}

/// The parameter as it lies in memory.
Source contentsOf(const char* call, const Expr& parameter) {
  const ir::Node& node = valueOf(call, parameter);
  Source source{parameter->name(),   node.shape, node.type,
                node.values<char>(), node.type,  node.tape->space};
  if (!node.isNarrow) return source;
  source.type = detail::narrowFormOf(node).type;
  source.data = detail::narrowFormOf(node).memory->data<char>();
  return source;
}

/// These may point into the graph.
std::vector<io::Item> itemsToSave(GraphState& state, Type as) {
  if (!isFloat(as)) throwError("save: cannot convert float parameters to {}", as);
  const std::string prefix = state.fullName("");
  std::vector<io::Item> items;
  for (const auto& [type, set] : state.parameterSets) {
    for (const auto& [name, parameter] : set.store->byName) {
      io::Item& item = items.emplace_back(state.tape.graph->itemOf(parameter));
      if (name.starts_with(prefix)) item.name = name.substr(prefix.size());
      const bool staysNarrow = !parameter->trainable() && sizeOf(item.type) < sizeOf(as);
      if (isFloat(type) && !staysNarrow) item.convert(as);
    }
  }
  return items;
}

}  // namespace

void ExpressionGraph::load(const std::vector<io::Item>& items, bool markReloaded) {
  assign(state_->ready("load"), "load", sourcesOf(*state_, items));
  setReloaded(markReloaded);
}

void ExpressionGraph::load(const std::string& file, bool markReloaded) {
  detail::inform("Loading model from " + file);
  GraphState& state = state_->ready("load");
  // All is read before anything changes, into memory that is given back item by item.
  std::vector<Source> sources;
  for (const io::LazyItem& lazy : io::openItems(file)) {
    const io::Item item = lazy.read();
    if (!item.name.starts_with("special:"))
      takeData(sources.emplace_back(sourceOf(state, item)), *MemorySpace::host());
  }
  assign(state, "load", std::move(sources));
  setReloaded(markReloaded);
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
    assign(state, "load", sources);
  }
  setReloaded(markReloaded);
}

Expr loadOnDemand(const Ptr<ExpressionGraph>& graph, io::LazyItem item) {
  if (!graph || !item.read) throwError("loadOnDemand: '{}' lacks a graph or a `read`", item.name);
  GraphState& state = GraphState::of(*graph).ready("loadOnDemand");
  const std::string name = state.fullName(item.name);
  if (state.tape.inference || state.findParameter(name))
    throwError("loadOnDemand: '{}' must be a new parameter of a training graph", name);
  detail::checkNodeShape("loadOnDemand '" + name + "'", item.shape, Type::float32);
  Expr parameter = state.createParameter(name, item.shape, Type::float32);
  parameter->setTrainable(false);
  auto fetch = [lazy = std::move(item), space = state.tape.space](void* place) {
    const io::Item own = lazy.read();
    if (own.shape != lazy.shape || !isFloat(own.type) ||
        (!own.mapped && own.bytes.size() < own.size()))
      throwError("loadOnDemand: reading '{}' did not give floats of {}", lazy.name, lazy.shape);
    transfer({*space, place, Type::float32}, {*MemorySpace::host(), own.data(), own.type},
             own.shape.elements<size_t>());
  };
  detail::keepNarrow(coreOf(parameter), {nullptr, Type::float32, std::move(fetch)});
  return parameter;
}

void ExpressionGraph::copyParams(Ptr<ExpressionGraph> from) {
  if (!from) throwError("copyParams: the other graph is null");
  std::vector<Source> sources;
  for (const Expr& parameter : *from->params())
    sources.push_back(contentsOf("copyParams", parameter));
  if (from.get() != this) assign(state_->ready("copyParams"), "copyParams", sources);
  forward();
}

io::Item ExpressionGraph::itemOf(const Expr& parameter) {
  if (state_->own("itemOf", parameter).op != ir::Op::Param)
    throwError("itemOf: {} is no parameter", describe(coreOf(parameter)));
  const Source source = contentsOf("save", parameter);
  io::Item item{source.name, source.shape, source.type};
  if (source.space->isHost()) {
    item.mapped = true;
    item.ptr = source.data;
  } else {
    item.bytes.resize(item.size());
    source.space->download(item.bytes.data(), source.data, item.size());
  }
  item.convert(parameter->storedType());
  return item;
}

void ExpressionGraph::save(std::vector<io::Item>& items, Type as) {
  for (io::Item& item : itemsToSave(*state_, as)) {
    if (item.mapped) item = {item.name, item.shape, item.type, {item.ptr, item.ptr + item.size()}};
    items.push_back(std::move(item));
  }
}

void ExpressionGraph::save(const std::string& file, const std::string& meta, Type as) {
  std::vector<io::Item> items = itemsToSave(*state_, as);
  if (items.empty()) {
    return detail::inform("Warning: there are no parameters, so " + file + " was not written");
  }
  if (!meta.empty()) io::addMetaToItems(meta, "special:model.yml", items);
  detail::inform("Saving model to " + file);
  io::saveItems(file, items);
}

}  // namespace weft
