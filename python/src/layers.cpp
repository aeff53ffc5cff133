// The layers of weft.nn. Those for images are in images.cpp.
#include <weft/nn.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using Name = const std::string&;

template <class Layer>
void bindRecurrent(nb::module_& module, const char* name) {
  bindLayer<Layer>(module, name,
                   "Recurrent layers over (batch, time, features), with PyTorch's gates.")
      .def(nb::init<std::string, int, int, bool>(), "name"_a, "width"_a, "layers"_a = 1,
           "bidirectional"_a = false)
      .def(
          "run",
          [](const Layer& self, const Value& x, const MaybeOperand& hidden,
             const MaybeOperand& cell, const MaybeOperand& mask) {
            x.graph.requireNotDifferentiating();
            const auto [outputs, state] =
                self.run(x.floats(), {floatsBeside(hidden, x), floatsBeside(cell, x)},
                         floatsBeside(mask, x));
            return std::tuple(
                Value{x.graph, outputs}, Value{x.graph, state.hidden},
                state.cell ? std::optional(Value{x.graph, state.cell}) : std::nullopt);
          },
          "x"_a, "hidden"_a = nb::none(), "cell"_a = nb::none(), "mask"_a = nb::none(),
          "The outputs, and the last hidden state and cell. Steps whose mask is 0 are skipped.");
}

/// Python's KeyValueCache. It belongs to the graph of its first use.
struct Cache {
  int traverse(visitproc visit, void* arg) const { return used ? used->traverse(visit, arg) : 0; }

  nn::KeyValueCache& under(const Locked& graph) {
    if (!used) used.emplace(graph, nn::KeyValueCache());
    if (&used->graph() != &graph.state())
      fail(Mistake::value, "Attention: the cache belongs to another graph");
    return used->under(graph);
  }

  std::optional<Owned<nn::KeyValueCache>> used;
};

void bindAttentionLayer(nb::module_& module) {
  nb::class_<Cache>(module, "KeyValueCache", collectorSlots<Cache>(),
                    "One Attention's keys and values while decoding. It lasts until clear().")
      .def(nb::init<>())
      .def_prop_ro(
          "length",
          [](Cache& self) { return self.used ? self.under(self.used->lock()).length() : 0; },
          "The positions so far.");
  nb::class_<nn::Attention>(
      module, "Attention",
      "Multi-head attention on (batch, length, width), with its four projections.")
      .def(
          "__init__",
          [](nn::Attention* self, Name name, int heads, bool causal, float dropped, int keyHeads,
             bool bias, double rotaryBase, int window) {
            new (self) nn::Attention{
                name, {heads, causal, 0, dropped, keyHeads, nullptr, window}, bias, rotaryBase};
          },
          "name"_a, "heads"_a = 1, nb::kw_only(), "causal"_a = false, "dropout"_a = 0,
          "key_heads"_a = 0, "bias"_a = true, "rotary_base"_a = 0, "window"_a = 0)
      .def(
          "__call__",
          [](const nn::Attention& self, const Value& x, const MaybeOperand& memory,
             const MaybeOperand& mask, Cache* cache) {
            x.graph.requireNotDifferentiating();
            if (cache && memory)
              throwError("Attention: a cache is for self-attention, which has no memory");
            nn::Attention masked = self;
            masked.options.mask = attentionMaskOf(mask, x);
            return Value{x.graph, cache ? masked(x.floats(), cache->under(x.graph))
                                        : masked(x.floats(), floatsBeside(memory, x))};
          },
          "x"_a, "memory"_a = nb::none(), nb::kw_only(), "mask"_a = nb::none(),
          "cache"_a = nb::none(),
          "Attends to the memory, or else to x and what the cache has. The mask is as in "
          "weft.attention.");
}

void bindEmbedding(nb::module_& module) {
  nb::class_<nn::Embedding>(module, "Embedding", "Gives an Expr of ids their rows of a table.")
      .def(nb::init<std::string, int, int>(), "name"_a, "count"_a, "width"_a)
      .def(
          "__call__",
          [](const nn::Embedding& self, const Value& ids) {
            ids.graph.requireNotDifferentiating();
            const Value rows{ids.graph, self(engineIndicesOf("Embedding", ids).node)};
            return ids.form.isScalar ? rows.reshaped({self.width}) : rows;
          },
          "x"_a)
      .def(
          "table",
          [](const nn::Embedding& self, const Locked& graph) {
            graph.requireNotDifferentiating();
            return Value{graph, self.table(graph.engine())};
          },
          "graph"_a, "The matrix, for a tied output layer.");
}

}  // namespace

void bindLayers(nb::module_& module) {
  bindLayer<nn::Linear>(module, "Linear", "x @ weight.T + bias.")
      .def(nb::init<std::string, int, bool>(), "name"_a, "outputs"_a, "bias"_a = true);
  bindLayer<nn::LayerNorm>(module, "LayerNorm",
                           "Normalizes the last axis, with a scale and a bias.")
      .def(nb::init<std::string, double>(), "name"_a, "eps"_a = 1e-5);
  bindLayer<nn::RmsNorm>(module, "RmsNorm",
                         "Divides the last axis by its root mean square, with a scale.")
      .def(nb::init<std::string, double>(), "name"_a, "eps"_a = 1e-6);
  nb::class_<nn::Dropout>(module, "Dropout", "Drops that share while the graph is training.")
      .def(nb::init<float>(), "probability"_a)
      .def(
          "__call__",
          [](const nn::Dropout& self, const Value& x) { return x.like(self(x.floats())); }, "x"_a);
  bindEmbedding(module);
  bindAttentionLayer(module);
  bindRecurrent<nn::Lstm>(module, "Lstm");
  bindRecurrent<nn::Gru>(module, "Gru");
}

}  // namespace weft::python
