// The operators of neural networks: losses, norms and attention.
#include <weft/attention.h>
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

/// Labels for the rows of the logits' last axis.
Expr labelsOf(const char* name, const Value& logits, const Operand& labels,
              std::optional<int64_t> ignored = {}) {
  const int classes = logits.node->shape()[logits.axis(name, -1)];
  return indicesOf(name, labels, logits.graph, classes, ignored).node;
}

/// Without Marian's last axis of extent 1, which would make `losses * weights` a square matrix.
Value lossOfEachRow(const Value& logits, Expr losses) {
  std::vector<int> extents = logits.extents();
  extents.pop_back();
  return logits.like(std::move(losses)).reshaped(extents);
}

void bindLosses(nb::module_& module) {
  module
      .def(
          "softmax",
          [](const Value& x, int axis, const MaybeOperand& mask) {
            x.axis("softmax", axis);
            return Value{x.graph, mask ? softmax(x.floats(), floatsBeside(mask, x), axis)
                                       : softmax(x.floats(), axis)};
          },
          "x"_a, "axis"_a = -1, "mask"_a = nb::none(), "Where the mask is 0, so is the result.")
      .def(
          "logsoftmax",
          [](const Value& x, int axis) {
            return x.like(logsoftmax(x.floats(), x.axis("logsoftmax", axis)));
          },
          "x"_a, "axis"_a = -1, "log(softmax(x)).")
      .def(
          "sparsemax",
          [](const Value& x, int axis) {
            return x.like(sparsemax(x.floats(), x.axis("sparsemax", axis)));
          },
          "x"_a, "axis"_a = -1, "The nearest distribution, which may have zeros.")
      .def(
          "cross_entropy",
          [](const Value& logits, const Operand& labels, double smoothing,
             std::optional<int64_t> ignored) {
            const Expr indices = labelsOf("cross_entropy", logits, labels, ignored);
            return lossOfEachRow(logits, cross_entropy(logits.floats(), indices,
                                                       CrossEntropyOptions{smoothing, ignored}));
          },
          "logits"_a, "labels"_a, "smoothing"_a = 0, "ignored_label"_a = nb::none(),
          "One loss for each row of the last axis, which the result lacks.")
      .def(
          "unlikelihood",
          [](const Value& logits, const Operand& labels) {
            const Expr indices = labelsOf("unlikelihood", logits, labels);
            return lossOfEachRow(logits, unlikelihood(logits.floats(), indices));
          },
          "logits"_a, "labels"_a, "-log(1 - softmax(row)[label]).")
      .def(
          "squared_error",
          [](const Value& x, const Operand& targets) {
            return x.like(squaredError(x.floats(), floatsBeside(targets, x)));
          },
          "predictions"_a, "targets"_a, "One loss for each element.")
      .def(
          "binary_cross_entropy",
          [](const Value& x, const Operand& targets) {
            return x.like(binaryCrossEntropy(x.floats(), floatsBeside(targets, x)));
          },
          "logits"_a, "targets"_a, "One loss for each element.");
}

/// PyTorch's norms take the last extents where weft's take the scale.
bool looksLikeShape(nb::handle argument, const Value& x) {
  if (!nb::isinstance<nb::tuple>(argument) && !nb::isinstance<nb::list>(argument)) return false;
  // A scale of integers that ends in its own length, such as [1, 2, 3], is still a scale.
  if (nb::len(argument) == 0 || std::cmp_equal(nb::len(argument), x.floats()->shape().back()))
    return false;
  const nb::object last = argument[nb::int_(-1)];
  return nb::isinstance<nb::int_>(last) && last.equal(nb::int_(x.floats()->shape().back()));
}

void bindNorms(nb::module_& module) {
  for (const auto& [name, norm] : {std::pair("layer_norm", &layerNorm), {"rms_norm", &rmsNorm}}) {
    module.def(
        name,
        [call = name, function = norm](const Value& x, const MaybeOperand& gamma,
                                       const MaybeOperand& beta, double eps) {
          if (gamma && looksLikeShape(gamma->object, x)) {
            fail(Mistake::type,
                 "{} takes no shape: it normalizes the last axis, and its second argument is the "
                 "scale",
                 call);
          }
          return x.like(function(x.floats(), floatsBeside(gamma, x), floatsBeside(beta, x), eps));
        },
        "x"_a, "gamma"_a = nb::none(), "beta"_a = nb::none(), "eps"_a = 1e-9,
        "Normalizes the last axis, scales by gamma and adds beta.");
  }
  module
      .def(
          "dropout",
          [](const Value& x, float p, std::optional<bool> training) {
            const bool isShare = p >= 0 && p <= 1;  // any other is an Error in evaluation too
            const bool drops = training.value_or(x.graph->isTraining()) || !isShare;
            return x.like(dropout(x.floats(), drops ? p : 0));
          },
          "x"_a, "p"_a = 0.5, "training"_a = nb::none(),
          "While the graph is training, zeroes a share p and scales up the rest.\n\n"
          "`training` overrides the graph's switch.")
      .def(
          "highway",
          [](const Value& a, const Value& b, const Value& gate) {
            return Value{a.graph,
                         highway(a.floats(), b.floats(), gate.floats()),
                         {a.form.isScalar && b.form.isScalar && gate.form.isScalar}};
          },
          "a"_a, "b"_a, "gate"_a, "sigmoid(gate) * a + (1 - sigmoid(gate)) * b.");
}

AttentionOptions attentionOptionsOf(const Value& q, int heads, bool causal, double scale,
                                    float dropped, int keyHeads, const MaybeOperand& mask,
                                    int window, float cap) {
  return {heads,    causal,
          scale,    q.graph->isTraining() ? dropped : 0,
          keyHeads, attentionMaskOf(mask, q),
          window,   cap};
}

using Counts = std::vector<int64_t>;

std::vector<IndexType> countsOf(const Counts& values) {
  for (const int64_t value : values) {
    if (!std::in_range<IndexType>(value))
      throwError("AttentionLayout: {} is no length or row", value);
  }
  return {values.begin(), values.end()};
}

void bindPackedAttention(nb::module_& module) {
  using MaybeCounts = std::optional<Counts>;
  using Layout = Owned<AttentionLayout>;
  nb::class_<Layout>(module, "AttentionLayout", nb::is_final(), collectorSlots<Layout>(),
                     "Which rows each sequence owns, for packed_attention. It lasts until clear().")
      .def(
          "__init__",
          [](Layout* self, const Locked& graph, const Counts& queries, const MaybeCounts& keys,
             const MaybeCounts& keyRows) {
            const auto ofQueries = countsOf(queries);
            const auto ofKeys = countsOf(keys.value_or(queries));
            new (self) Layout{graph, keyRows ? AttentionLayout(graph.engine(), ofQueries, ofKeys,
                                                               countsOf(*keyRows))
                                             : AttentionLayout(graph.engine(), ofQueries, ofKeys)};
          },
          "graph"_a, "query_lengths"_a, "key_lengths"_a = nb::none(), "key_rows"_a = nb::none(),
          "The keys have the lengths of the queries, unless they are given.")
      .def_static(
          "bounded",
          [](const Locked& graph, size_t sequences, size_t queries, std::optional<size_t> keys,
             size_t longestQuery, size_t longestKeys, bool hasKeyRows) {
            const AttentionBounds bounds{sequences,    queries,     keys.value_or(queries),
                                         longestQuery, longestKeys, hasKeyRows};
            return Layout{graph, {graph.engine(), bounds}};
          },
          "graph"_a, nb::kw_only(), "sequences"_a, "queries"_a, "keys"_a = nb::none(),
          "longest_query"_a = 0, "longest_keys"_a = 0, "has_key_rows"_a = false,
          "A layout that takes its lengths from set(), so that a captured step can run with "
          "others.")
      .def(
          "set",
          [](Layout& self, const Counts& queries, const MaybeCounts& keys, const Counts& keyRows) {
            const Locked graph = self.lock();
            self.under(graph).set(countsOf(queries), countsOf(keys.value_or(queries)),
                                  countsOf(keyRows));
          },
          "query_lengths"_a, "key_lengths"_a = nb::none(), "key_rows"_a = Counts(),
          "Replaces the sequences of a bounded layout.");
  module.def(
      "packed_attention",
      [](const Value& q, const Value& k, const Value& v, const Layout& layout, int heads,
         bool causal, double scale, float dropped, int keyHeads, const MaybeOperand& mask,
         int window, float cap) {
        const Locked graph = layout.lock();
        return Value{q.graph,
                     packedAttention(q.floats(), k.floats(), v.floats(), layout.under(graph),
                                     attentionOptionsOf(q, heads, causal, scale, dropped, keyHeads,
                                                        mask, window, cap))};
      },
      "q"_a, "k"_a, "v"_a, "layout"_a, nb::kw_only(), "heads"_a = 1, "causal"_a = false,
      "scale"_a = 0, "dropout"_a = 0, "key_heads"_a = 0, "mask"_a = nb::none(), "window"_a = 0,
      "cap"_a = 0,
      "As attention, on sequences that lie back to back in (rows, heads * d) matrices.");
}

void bindAttention(nb::module_& module) {
  module
      .def(
          "attention",
          [](const Value& q, const Value& k, const Value& v, int heads, bool causal, double scale,
             float dropped, int keyHeads, const MaybeOperand& mask, int window, float cap) {
            return Value{q.graph, attention(q.floats(), k.floats(), v.floats(),
                                            attentionOptionsOf(q, heads, causal, scale, dropped,
                                                               keyHeads, mask, window, cap))};
          },
          "q"_a, "k"_a, "v"_a, nb::kw_only(), "heads"_a = 1, "causal"_a = false, "scale"_a = 0,
          "dropout"_a = 0, "key_heads"_a = 0, "mask"_a = nb::none(), "window"_a = 0, "cap"_a = 0,
          "softmax(scale * q @ k.T + mask) @ v for each head, on (..., positions, heads * d).\n\n"
          "A mask of booleans, or of the integers 0 and 1, instead keeps the keys where it is "
          "true.\n"
          "A scale of 0 means 1 / sqrt(d). With a window, a query sees only the keys that are\n"
          "less than that many positions from its own. With a cap, a score s becomes\n"
          "cap * tanh(s / cap). The dropout applies while the graph is training.")
      .def(
          "rotary_embedding",
          [](const Value& x, int heads, int first, double base, bool interleaved) {
            return x.like(rotaryEmbedding(x.floats(), {heads, first, base, interleaved}));
          },
          "x"_a, nb::kw_only(), "heads"_a = 1, "first_position"_a = 0, "base"_a = 10000,
          "interleaved"_a = false,
          "Rotary positions for queries or keys of shape (..., positions, heads * d).");
}

}  // namespace

void bindNetworkOperators(nb::module_& module) {
  bindLosses(module);
  bindNorms(module);
  bindAttention(module);
  bindPackedAttention(module);
}

}  // namespace weft::python
