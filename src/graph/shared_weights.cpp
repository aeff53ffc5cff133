#include "weft/shared_weights.h"

#include <optional>
#include <set>

#include "core/stored_weights.h"
#include "exec/shared_weight.h"
#include "graph/node_handle.h"
#include "graph/state.h"
#include "io/quantized_items.h"

namespace weft {
namespace {

using SharedSource = exec::SharedWeight::Source;

/// Nothing unless the item is stored as just the QuantizedMatrix that the use needs.
std::optional<SharedSource> readQuantized(const io::LazyItem& lazy, exec::SharedWeight::Use use) {
  const auto* reader = lazy.read.target<io::QuantizedReader>();
  if (!reader || use.encoding != kNibbleWeights || use.isTransposed != reader->isTransposed)
    return std::nullopt;
  if (lazy.shape != (use.isTransposed ? Shape{reader->n, reader->k} : Shape{reader->k, reader->n}))
    return std::nullopt;
  const auto item = New<io::Item>(reader->stored.read());
  const QuantizedMatrix matrix = io::matrixIn(*item, *reader);
  if (matrix.bits != QuantizedMatrix::sized(matrix.k, matrix.n).bits) return std::nullopt;
  return SharedSource{Ptr<const void>(item, matrix.data), exec::SharedWeight::kQuantized,
                      matrix.words() * sizeof(uint32_t), item->mapped};
}

SharedSource readShared(const io::LazyItem& lazy, Type type, exec::SharedWeight::Use use) {
  if (const std::optional<SharedSource> quantized = readQuantized(lazy, use)) return *quantized;
  const auto item = New<io::Item>(lazy.read());
  // Rounding to 4 bits widens a few columns at a time.
  const bool suits = use.encoding == kNibbleWeights ? isFloat(item->type)
                                                    : item->type == storedTypeFor(use.encoding);
  if (!suits || isInt(type)) item->convert(type);
  if (item->shape != lazy.shape || (!item->mapped && item->bytes.size() < item->size()))
    throwError("SharedWeights: reading '{}' did not give an array of {}", lazy.name, lazy.shape);
  return {Ptr<const void>(item, item->data()), item->type, item->size(), item->mapped};
}

}  // namespace

struct SharedWeights::Entry {
  std::string name;
  Shape shape;
  Type type;
  Ptr<exec::SharedWeight> weight;
  Ptr<exec::SharedWeight::Arena> arena;
};

SharedWeights::SharedWeights(std::vector<io::LazyItem> items) {
  const auto arena = New<exec::SharedWeight::Arena>();
  std::set<std::string> names;
  for (io::LazyItem& lazy : items) {
    if (lazy.name.starts_with("special:")) continue;
    detail::checkNodeShape("SharedWeights: '" + lazy.name + "'", lazy.shape, lazy.type);
    if (!names.insert(lazy.name).second)
      throwError("SharedWeights: there are two items named '{}'", lazy.name);
    if (!lazy.read) throwError("SharedWeights: '{}' has no function that reads it", lazy.name);
    const Type type = isInt(lazy.type) ? lazy.type : Type::float32;
    Entry& entry = entries_.emplace_back(Entry{lazy.name, lazy.shape, type, nullptr, arena});
    entry.weight =
        New<exec::SharedWeight>(std::bind_front(readShared, std::move(lazy), type), arena);
  }
}

SharedWeights::~SharedWeights() = default;

size_t SharedWeights::packedBytes() const {
  return entries_.empty() ? 0 : entries_[0].arena->used();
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
