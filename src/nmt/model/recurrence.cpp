#include "model/recurrence.h"

#include <algorithm>
#include <numeric>

#include "model/padded_rows.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

Expr sideBySide(const Expr& x, std::vector<Expr> matrices) {
  for (Expr& each : matrices) each = dot(x, each);
  return matrices.size() == 1 ? matrices[0] : concatenate(matrices, -1);
}

}  // namespace

// A GRU never reads the cell, nor an SSRU the output.
RnnState RnnState::select(const std::vector<IndexType>& kept) const {
  const Expr indices = output->graph()->indices(kept);
  return {removeAsRoot(rows(output, indices)), removeAsRoot(rows(cell, indices))};
}

RnnState RnnState::regrouped(const std::vector<IndexType>& kept, const RnnState& arrived) const {
  if (kept.empty()) return arrived;
  RnnState own = select(kept);
  if (!arrived.output) return own;
  return {concatenate({own.output, arrived.output}, 0), concatenate({own.cell, arrived.cell}, 0)};
}

Expr checkpointed(const Expr& x) { return x->graph()->isCheckpointing() ? checkpoint(x) : x; }

RnnCell::RnnCell(const Ptr<ExpressionGraph>& graph, const CellConfig& config, std::string prefix,
                 int inputWidth, bool isFinal)
    : graph_(graph), config_(config), prefix_(std::move(prefix)), isFinal_(isFinal) {
  const int width = config.width;
  if (config.kind == "ssru") {
    if (inputWidth != width)
      throwError("{}: an SSRU needs an input of its own width {}, not {}", prefix_, width,
                 inputWidth);
    inputWeights_ = {weights("_W", width, 1)};
    forgetWeights_ = weights("_Wf", width, 1);
    bias_ = biases("_bf", 1);
  } else if (config.kind == "lstm") {
    if (inputWidth > 0) inputWeights_ = {weights("_W", inputWidth, 4)};
    stateWeights_ = {weights("_U", width, 4)};
    bias_ = biases("_b", 4);
  } else {
    if (inputWidth > 0)
      inputWeights_ = {weights("_W", inputWidth, 2), weights("_Wx", inputWidth, 1)};
    stateWeights_ = {weights("_U", width, 2), weights("_Ux", width, 1)};
    bias_ = concatenate({biases("_b", 2), biases("_bx", 1)}, -1);
  }
  if (config.dropout == 0 || !graph->isTraining()) return;
  if (inputWidth > 0) inputMask_ = graph->dropoutMask(config.dropout, {1, inputWidth});
  if (!stateWeights_.empty()) stateMask_ = graph->dropoutMask(config.dropout, {1, width});
}

Expr RnnCell::weights(const char* name, int rows, int gates) const {
  return graph_->ensureParam(prefix_ + name, {rows, gates * config_.width}, inits::glorotUniform());
}

Expr RnnCell::biases(const char* name, int gates) const {
  return graph_->ensureParam(prefix_ + name, {1, gates * config_.width}, inits::zeros());
}

Expr RnnCell::normalized(const Expr& x, const char* gamma, const Expr& bias) const {
  if (!config_.normalizes) return bias ? x + bias : x;
  return layerNorm(x, graph_->ensureParam(prefix_ + gamma, {1, x->shape()[-1]}, inits::ones()),
                   bias);
}

RnnInputs RnnCell::read(const Expr& x) const {
  const Expr input = dropout(x, inputMask_);
  if (!forgetWeights_) return {normalized(sideBySide(input, inputWeights_), "_gamma1")};
  return {normalized(sideBySide(input, inputWeights_), "_gamma"),
          normalized(dot(input, forgetWeights_), "_gammaf", bias_)};
}

RnnState RnnCell::step(const RnnInputs& inputs, const RnnState& state) const {
  if (forgetWeights_) {
    const Expr cell = highway(state.cell, inputs.at(0), inputs.at(1));
    return {relu(cell), cell};
  }
  const Expr recurrent =
      normalized(sideBySide(dropout(state.output, stateMask_), stateWeights_), "_gamma2");
  const Expr input = inputs.empty() ? graph_->zeros(recurrent->shape()) : inputs[0];
  if (config_.kind == "gru")
    return {rnn::gruOps({state.output, input, recurrent, bias_}, isFinal_), state.cell};
  const Expr cell = rnn::lstmOpsC({state.cell, input, recurrent, bias_});
  return {rnn::lstmOpsO({cell, input, recurrent, bias_}), cell};
}

StackedCell::StackedCell(const Ptr<ExpressionGraph>& graph, const CellConfig& config, int depth,
                         int inputWidth, const std::function<std::string(int)>& prefixOf) {
  for (int j = 1; j <= depth; ++j)
    cells.emplace_back(graph, config, prefixOf(j), j == 1 ? inputWidth : 0);
}

RnnState StackedCell::step(const RnnInputs& inputs, RnnState state) const {
  for (const RnnCell& cell : cells)
    state = cell.step(&cell == cells.data() ? inputs : RnnInputs(), state);
  return state;
}

PackedSequences::PackedSequences(const std::vector<IndexType>& lengths, bool backwards)
    : sentences(firstRows(lengths.size())) {
  std::ranges::stable_sort(sentences, std::greater(), [&](IndexType s) { return lengths[s]; });
  std::vector<IndexType> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  counts.resize(lengths.at(sentences.at(0)));
  places.resize(starts.back() + lengths.back());
  for (IndexType t = 0; t < counts.size(); ++t) {
    for (const IndexType s : sentences) {
      if (lengths[s] <= t) break;
      ++counts[t];
      words.push_back(starts[s] + (backwards ? lengths[s] - 1 - t : t));
      places[words.back()] = words.size() - 1;
    }
  }
}

std::vector<Expr> PackedSequences::bySteps(const Expr& matrix) const {
  return split(rows(matrix, words), 0, counts);
}
Expr PackedSequences::inWordOrder(const std::vector<Expr>& steps) const {
  return rows(concatenate(steps, 0), places);
}

Expr PackedSequences::scan(const RnnInputs& inputs, int width, const RnnStep& step) const {
  std::vector<RnnInputs> ofStep(counts.size());
  for (const Expr& input : inputs) {
    const std::vector<Expr> parts = bySteps(input);
    for (size_t t = 0; t < parts.size(); ++t) ofStep[t].push_back(parts[t]);
  }
  const Expr zeros = inputs.at(0)->graph()->zeros({counts[0], width});
  RnnState state{zeros, zeros};
  std::vector<Expr> outputs;
  for (size_t t = 0; t < counts.size(); ++t) {
    if (t > 0 && counts[t] < counts[t - 1]) state = state.select(firstRows(counts[t]));
    state = step(ofStep[t], state);
    outputs.push_back(checkpointed(state.output));
    checkpointed(state.cell);
  }
  return inWordOrder(outputs);
}

}  // namespace weft::nmt
