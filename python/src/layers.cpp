#include <weft/nn.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using Name = const std::string&;

template <class Layer>
nb::class_<Layer> layer(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Layer>(module, name, doc)
      .def("__call__", [](const Layer& self, const Expr& x) { return self(x); }, "x"_a);
}

template <class Layer>
void bindRecurrent(nb::module_& module, const char* name) {
  layer<Layer>(module, name, "Recurrent layers over (batch, time, features), with PyTorch's gates.")
      .def(nb::init<std::string, int, int, bool>(), "name"_a, "width"_a, "layers"_a = 1,
           "bidirectional"_a = false)
      .def(
          "run",
          [](const Layer& self, const Expr& x, const MaybeExpr& hidden, const MaybeExpr& cell,
             const std::optional<Operand>& mask) {
            const auto [outputs, state] =
                self.run(x, {orNull(hidden), orNull(cell)}, mask ? exprOf(*mask, x) : nullptr);
            return std::tuple(outputs, state.hidden,
                              state.cell ? MaybeExpr(state.cell) : std::nullopt);
          },
          "x"_a, "hidden"_a = nb::none(), "cell"_a = nb::none(), "mask"_a = nb::none(),
          "The outputs, and the last hidden state and cell. Steps whose mask is 0 are skipped.");
}

void bindConvolutions(nb::module_& module) {
  const auto withGeometry = [](auto type, auto construct) {
    type.def("__init__", construct, "name"_a, "outputs"_a, "taps"_a, nb::kw_only(), "stride"_a = 1,
             "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1, "bias"_a = true,
             "channels_last"_a = false);
  };
  withGeometry(
      layer<nn::Conv1d>(module, "Conv1d", "A convolution over (batch, channels, length)."),
      [](nn::Conv1d* self, Name name, int outputs, int taps, int stride, int padding, int dilation,
         int groups, bool bias, bool last) {
        new (self) nn::Conv1d{
            name, outputs, taps, {stride, padding, dilation, groups, channelsOf(last)}, bias};
      });
  withGeometry(
      layer<nn::Conv2d>(module, "Conv2d", "A convolution over (batch, channels, rows, columns)."),
      [](nn::Conv2d* self, Name name, int outputs, const Integers& taps, const Integers& stride,
         const Integers& padding, const Integers& dilation, int groups, bool bias, bool last) {
        new (self)
            nn::Conv2d{name,
                       outputs,
                       taps.pair(),
                       {stride.pair(), padding.pair(), dilation.pair(), groups, channelsOf(last)},
                       bias};
      });
}

void bindAttentionLayer(nb::module_& module) {
  nb::class_<nn::KeyValueCache>(
      module, "KeyValueCache",
      "One Attention's keys and values while decoding. It lasts until clear().")
      .def(nb::init<>())
      .def_prop_ro("length", &nn::KeyValueCache::length, "The positions so far.");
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
          [](nn::Attention self, const Expr& x, const MaybeExpr& memory,
             const std::optional<Operand>& mask, nn::KeyValueCache* cache) {
            if (cache && memory)
              throwError("Attention: a cache is for self-attention, which has no memory");
            if (mask) self.options.mask = attentionMaskOf(*mask, x);
            return cache ? self(x, *cache) : self(x, orNull(memory));
          },
          "x"_a, "memory"_a = nb::none(), nb::kw_only(), "mask"_a = nb::none(),
          "cache"_a = nb::none(),
          "Attends to the memory, or else to x and what the cache has. The mask is as in "
          "weft.attention.");
}

}  // namespace

void bindLayers(nb::module_ module) {
  layer<nn::Linear>(module, "Linear", "x @ weight.T + bias.")
      .def(nb::init<std::string, int, bool>(), "name"_a, "outputs"_a, "bias"_a = true);
  layer<nn::Embedding>(module, "Embedding", "Gives ids, from Graph.indices, their rows of a table.")
      .def(nb::init<std::string, int, int>(), "name"_a, "count"_a, "width"_a)
      .def("table", &nn::Embedding::table, "graph"_a, "The matrix, for a tied output layer.");
  layer<nn::LayerNorm>(module, "LayerNorm", "Normalizes the last axis, with a scale and a bias.")
      .def(nb::init<std::string, double>(), "name"_a, "eps"_a = 1e-5);
  layer<nn::RmsNorm>(module, "RmsNorm",
                     "Divides the last axis by its root mean square, with a scale.")
      .def(nb::init<std::string, double>(), "name"_a, "eps"_a = 1e-6);
  layer<nn::BatchNorm>(module, "BatchNorm",
                       "Uses the batch's moments in training, and otherwise their running means.")
      .def(
          "__init__",
          [](nn::BatchNorm* self, Name name, double eps, double momentum, bool last) {
            new (self) nn::BatchNorm{name, {eps, channelsOf(last)}, momentum};
          },
          "name"_a, "eps"_a = 1e-5, "momentum"_a = 0.1, "channels_last"_a = false);
  layer<nn::Dropout>(module, "Dropout", "Drops that share while the graph is training.")
      .def(nb::init<float>(), "probability"_a);
  bindConvolutions(module);
  bindAttentionLayer(module);
  bindRecurrent<nn::Lstm>(module, "Lstm");
  bindRecurrent<nn::Gru>(module, "Gru");
}

}  // namespace weft::python
