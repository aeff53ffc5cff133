#include "weft/shared_weights.h"

#include <set>

#include "exec/shared_weight.h"
#include "graph/faces.h"
#include "graph/state.h"

namespace weft {

struct SharedWeights::Entry {
  std::string name;
  Shape shape;
  Type type;
  Ptr<exec::SharedWeight> weight;
  Ptr<exec::SharedWeight::Room> room;
};

SharedWeights::SharedWeights(std::vector<io::LazyItem> items) {
  const auto room = New<exec::SharedWeight::Room>();
  std::set<std::string> names;
  for (io::LazyItem& lazy : items) {
    if (lazy.name.starts_with("special:")) continue;
    detail::checkNodeShape("SharedWeights: '" + lazy.name + "'", lazy.shape, lazy.type);
    if (!names.insert(lazy.name).second)
      throwError("SharedWeights: there are two items named '{}'", lazy.name);
    if (!lazy.read) throwError("SharedWeights: '{}' has no function that reads it", lazy.name);
    const Type type = isInt(lazy.type) ? lazy.type : Type::float32;
    Entry& entry = entries_.emplace_back(Entry{lazy.name, lazy.shape, type, nullptr, room});
    auto read = [lazy = std::move(lazy), type](Type asked) {
      const auto item = New<io::Item>(lazy.read());
      if (item->type != asked || isInt(type)) item->convert(type);
      if (item->shape != lazy.shape || (!item->mapped && item->bytes.size() < item->size()))
        throwError("SharedWeights: reading '{}' did not give an array of {}", lazy.name,
                   lazy.shape);
      return exec::SharedWeight::Source{Ptr<const void>(item, item->data()), item->type,
                                        item->size(), item->mapped};
    };
    entry.weight = New<exec::SharedWeight>(std::move(read), room);
  }
}

SharedWeights::~SharedWeights() = default;

size_t SharedWeights::packedBytes() const {
  return entries_.empty() ? 0 : entries_[0].room->used();
}

size_t SharedWeights::plainBytes() const {
  size_t bytes = 0;
  for (const Entry& entry : entries_)
    bytes += entry.weight->hasValue() ? requiredBytes(entry.shape, entry.type) : 0;
  return bytes;
}

void ExpressionGraph::attach(const Ptr<const SharedWeights>& weights, bool markReloaded) {
  detail::GraphState& state = state_->ready("attach");
  if (!weights) throwError("attach: the weights are null");
  if (!state.tape.inference || state.defaultType != Type::float32)
    throwError("attach: shared weights need an inference graph in float32");
  for (const SharedWeights::Entry& entry : weights->entries_) {
    if (get(entry.name))
      throwError("attach: the graph has a parameter '{}' already", state.fullName(entry.name));
  }
  for (const SharedWeights::Entry& entry : weights->entries_) {
    ir::Node& node =
        coreOf(state.createParameter(state.fullName(entry.name), entry.shape, entry.type));
    exec::SharedWeight::attach(entry.weight, node);
  }
  setReloaded(markReloaded);
}

}  // namespace weft
