#include "weft/nn/recurrent.h"

#include "parameters.h"
#include "weft/operators.h"

namespace weft::nn {
namespace {

struct Cell {
  int gates;
  bool hasCellState;
  /// The next state, from the input's and the hidden state's products with the gates' weights, and
  /// the hidden state's bias.
  RecurrentState (*step)(const RecurrentState& state, const Expr& xW, const Expr& sU,
                         const Expr& b);
};

RecurrentState lstmStep(const RecurrentState& state, const Expr& xW, const Expr& sU,
                        const Expr& b) {
  const Expr cell = rnn::lstmOpsC({state.cell, xW, sU, b}, rnn::GateOrder::inputFirst);
  return {rnn::lstmOpsO({cell, xW, sU, b}), cell};
}

RecurrentState gruStep(const RecurrentState& state, const Expr& xW, const Expr& sU, const Expr& b) {
  return {rnn::gruOps({state.hidden, xW, sU, b}, /*final=*/true)};
}

constexpr Cell kLstm{.gates = 4, .hasCellState = true, .step = lstmStep};
constexpr Cell kGru{.gates = 3, .hasCellState = false, .step = gruStep};

/// Runs one layer in one direction. `x` is `{time, batch, features}`, and `masks` has a
/// `{1, batch, 1}` mask per step, or none.
template <class Layer>
Expr sweep(const Layer& layer, const Cell& cell, const std::string& suffix, bool isReversed,
           const Expr& x, const std::vector<Expr>& masks, RecurrentState& state) {
  const auto init = uniformForFanIn(layer.width);
  const int gates = cell.gates * layer.width;
  const auto parameter = [&](const std::string& name, const Shape& shape) {
    return parameterOf(layer.name, name + suffix, x, shape, init);
  };
  const Expr inputWeight = parameter("weight_ih", {gates, x->shape().back()});
  const Expr inputBias = parameter("bias_ih", {gates});
  const Expr hiddenWeight = parameter("weight_hh", {gates, layer.width});
  const Expr hiddenBias = parameter("bias_hh", {gates});
  const int steps = x->shape()[0];
  const std::vector<Expr> fromInput =
      split(affine(x, inputWeight, inputBias, false, true), 0, steps);
  std::vector<Expr> outputs(steps);
  for (int i = 0; i < steps; ++i) {
    const int t = isReversed ? steps - 1 - i : i;
    const RecurrentState next =
        cell.step(state, fromInput[t], dot(state.hidden, hiddenWeight, false, true), hiddenBias);
    const auto masked = [&](const Expr& fresh, const auto& otherwise) {
      return masks.empty() || !fresh ? fresh : where(masks[t], fresh, otherwise);
    };
    outputs[t] = masked(next.hidden, 0.f);
    state = {masked(next.hidden, state.hidden), masked(next.cell, state.cell)};
  }
  return concatenate(outputs, 0);
}

template <class Layer>
RecurrentResult unroll(const Layer& layer, const Cell& cell, const Expr& input,
                       const RecurrentState& initial, const Expr& mask) {
  const Ptr<ExpressionGraph> graph = graphOf(layer.name, input);
  const Shape& shape = input->shape();
  if (shape.size() != 3 || shape[1] == 0 || layer.width < 1 || layer.layers < 1)
    throwError(
        "layer '{}': needs [batch, time, features] with at least one step, unit and layer, but got "
        "{}",
        layer.name, shape);
  const int directions = layer.bidirectional ? 2 : 1;
  const Shape ofState{layer.layers * directions, shape[0], layer.width};
  for (const auto& [given, wanted] : {std::pair(initial.hidden, ofState),
                                      {initial.cell, ofState},
                                      {mask, {shape[0], shape[1]}}}) {
    if (given && given->shape() != wanted)
      throwError("layer '{}': a state or the mask has {}, not {}", layer.name, given->shape(),
                 wanted);
  }
  const auto startOf = [&](const Expr& given, int row) {
    return given ? slice(given, 0, row)
                 : graph->zeros({1, shape[0], layer.width}, input->value_type());
  };

  std::vector<Expr> masks;
  if (mask) masks = split(reshape(transpose(mask), {shape[1], shape[0], 1}), 0, shape[1]);
  std::vector<Expr> hiddens;
  std::vector<Expr> cells;
  Expr x = swapAxes(input, 0, 1);
  for (int level = 0; level < layer.layers; ++level) {
    std::vector<Expr> sweeps;
    for (int back = 0; back < directions; ++back) {
      const int row = level * directions + back;
      RecurrentState state{startOf(initial.hidden, row),
                           cell.hasCellState ? startOf(initial.cell, row) : nullptr};
      const std::string suffix = "_l" + std::to_string(level) + (back == 1 ? "_reverse" : "");
      sweeps.push_back(sweep(layer, cell, suffix, back == 1, x, masks, state));
      hiddens.push_back(state.hidden);
      cells.push_back(state.cell);
    }
    x = concatenate(sweeps, -1);
  }
  return {swapAxes(x, 0, 1),
          {removeAsRoot(concatenate(hiddens, 0)),
           cell.hasCellState ? removeAsRoot(concatenate(cells, 0)) : nullptr}};
}

RecurrentResult withoutRoot(RecurrentResult result) {
  removeAsRoot(result.outputs);
  return result;
}

}  // namespace

Expr Lstm::operator()(const Expr& x) const { return unroll(*this, kLstm, x, {}, nullptr).outputs; }
Expr Gru::operator()(const Expr& x) const { return unroll(*this, kGru, x, {}, nullptr).outputs; }

RecurrentResult Lstm::run(const Expr& x, const RecurrentState& initial, const Expr& mask) const {
  return withoutRoot(unroll(*this, kLstm, x, initial, mask));
}

RecurrentResult Gru::run(const Expr& x, const RecurrentState& initial, const Expr& mask) const {
  return withoutRoot(unroll(*this, kGru, x, initial, mask));
}

}  // namespace weft::nn
