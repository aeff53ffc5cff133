#include "store/merging.h"

#include <fmt/format.h>
#include <fmt/ostream.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "store/module_names.h"
#include "store/tensors.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::vector<float> finiteValuesOf(const io::LazyItem& item, const std::string& origin) {
  const io::Item floats = floatsOf(item);
  const std::span values(reinterpret_cast<const float*>(floats.data()),
                         floats.shape.elements<size_t>());
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); }))
    throwError("{}: {} has a value that is not finite", origin, item.name);
  return {values.begin(), values.end()};
}

/// The item as floats, after `change` has had them.
template <class Change>
io::LazyItem changedBy(const io::LazyItem& item, Change change) {
  return {item.name, item.shape, Type::float32, [item, change = New<Change>(std::move(change))] {
            io::Item floats = floatsOf(item);
            if (floats.mapped)
              floats = {item.name, item.shape, floats.type,
                        std::vector(floats.data(), floats.data() + floats.size())};
            (*change)(reinterpret_cast<float*>(floats.bytes.data()));
            return floats;
          }};
}

/// The matrix is `{outputs, inputs}`.
io::LazyItem withLowRank(const io::LazyItem& matrix, const ModuleUpdate& update,
                         const std::string& origin) {
  const auto valuesOf = [&](const std::optional<io::LazyItem>& part) {
    return part ? finiteValuesOf(*part, origin) : std::vector<float>();
  };
  const size_t outputs = matrix.shape[0];
  const size_t inputs = matrix.shape[1];
  return changedBy(
      matrix, [=, down = valuesOf(update.down), up = valuesOf(update.up),
               lengths = valuesOf(update.magnitudes), scale = update.scale](float* weights) {
        const size_t rank = up.size() / outputs;
        for (size_t output = 0; output < outputs; ++output) {
          float* row = weights + output * inputs;
          for (size_t r = 0; r < rank; ++r) {
            const float factor = scale * up[output * rank + r];
            const float* direction = &down[r * inputs];
            for (size_t i = 0; i < inputs; ++i) row[i] += factor * direction[i];
          }
          if (lengths.empty()) continue;
          const double length = std::sqrt(std::inner_product(row, row + inputs, row, 0.0));
          const auto factor = static_cast<float>(length > 0 ? lengths[output] / length : 0);
          for (size_t i = 0; i < inputs; ++i) row[i] *= factor;
        }
      });
}

class Merger {
 public:
  Merger(StoredModel& model, const Adapter& adapter) : model_(model), adapter_(adapter) {
    for (size_t i = 0; i < model.tensors.size(); ++i) {
      const ModuleTensor own = moduleTensorOf(model.tensors[i].name);
      places_.emplace(withoutWrappers(own.name), Place{i, own.isTransposed});
    }
    separateTables();
  }

  void replace(const std::string& name, const io::LazyItem& by) {
    const auto [tensor, isTransposed] = find(name);
    const Shape shape = tensor.shape;
    const io::LazyItem turned = isTransposed ? transposed(by) : by;
    // Marian keeps a vector as one row.
    if (turned.shape != shape && (by.shape.size() != 1 || shape != Shape{1, by.shape[0]}))
      refuse(fmt::format("its {} is {}, and the model's {}", name, fmt::streamed(turned.shape),
                         fmt::streamed(shape)));
    tensor = renamed(reshaped(turned, shape), tensor.name);
  }

  void update(const std::string& module, const ModuleUpdate& update) {
    const auto [tensor, isStoredTransposed] = find(module + ".weight");
    const bool turns = isStoredTransposed || update.isTable;
    // NOLINTBEGIN(bugprone-unchecked-optional-access): an open adapter has both
    const int outputs = update.up->shape[0];
    const int inputs = update.down->shape[1];
    // NOLINTEND(bugprone-unchecked-optional-access)
    const Shape shape = turns ? Shape{inputs, outputs} : Shape{outputs, inputs};
    if (tensor.shape != shape || outputs == 0 || inputs == 0)
      refuse(fmt::format("its {} is {}, and the model's {}", module, fmt::streamed(shape),
                         fmt::streamed(tensor.shape)));
    tensor = turns ? transposed(withLowRank(transposed(tensor), update, adapter_.origin))
                   : withLowRank(tensor, update, adapter_.origin);
    if (!update.bias) return;
    io::LazyItem& bias = find(module + ".bias").first;
    if (bias.shape.elements() != outputs) refuse("the bias of " + module + " has another size");
    bias = changedBy(bias, [scale = update.scale,
                            own = finiteValuesOf(*update.bias, adapter_.origin)](float* values) {
      for (size_t i = 0; i < own.size(); ++i) values[i] += scale * own[i];
    });
  }

 private:
  struct Place {
    size_t number;
    bool isTransposed;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    throwError("the adapter {} does not fit the model {}: {}", adapter_.origin, model_.origin,
               cause);
  }

  std::pair<io::LazyItem&, bool> find(const std::string& name) {
    const auto place = places_.find(name);
    if (place == places_.end()) refuse("the model has no " + name);
    return {model_.tensors[place->second.number], place->second.isTransposed};
  }

  bool changes(const std::string& module) const {
    return adapter_.updates.contains(module) || adapter_.replacements.contains(module + ".weight");
  }

  /// In PEFT, a change to one of two tied tables leaves the other as it is.
  void separateTables() {
    const std::string table = "embed_tokens.weight";
    const std::string head = "lm_head.weight";
    if (places_.contains(table)) {
      if (!changes("embed_tokens") && !changes("lm_head")) return;
      model_.config.json["tie_word_embeddings"] = false;
      if (model_.config.json.contains("text_config") &&
          model_.config.json["text_config"].is_object())
        model_.config.json["text_config"]["tie_word_embeddings"] = false;
      if (!places_.emplace(head, Place{model_.tensors.size(), false}).second) return;
      const io::LazyItem own = find(table).first;
      model_.tensors.push_back(renamed(own, replaced(own.name, "model." + table, head)));
      return;
    }
    // Which tables an encoder and a decoder share differs between the releases of Transformers.
    const bool hasOwnHead = !model_.config.value<bool>("tie_word_embeddings", true);
    for (const std::string module :
         {"shared", "encoder.embed_tokens", "decoder.embed_tokens", "lm_head"}) {
      if (changes(module) && (module != "lm_head" || !hasOwnHead))
        refuse("it changes " + module + ", which the model shares between several uses");
    }
  }

  StoredModel& model_;
  const Adapter& adapter_;
  std::map<std::string, Place> places_;
};

}  // namespace

StoredModel openWithAdapter(const std::string& file, const std::string& adapterFolder) {
  StoredModel model = StoredModel::open(file);
  if (adapterFolder.empty()) return model;
  const Adapter adapter = Adapter::open(adapterFolder);
  Merger merger(model, adapter);
  for (const auto& [name, tensor] : adapter.replacements) merger.replace(name, tensor);
  for (const auto& [module, update] : adapter.updates) merger.update(module, update);
  // Weights that lie on a grid of 4 bits would be rounded back to it, and lose most of the change.
  if (model.arithmetic == "int4") model.arithmetic = "int8";
  return model;
}

}  // namespace weft::nmt
