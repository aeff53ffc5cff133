// Marian's recurrent cells, and running them over sentences that have no padding.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft::nmt {

struct RnnState {
  /// Those rows of both.
  RnnState select(const std::vector<IndexType>& kept) const;
  /// Those rows, if any, and after them those of `arrived`, unless that is null.
  RnnState regrouped(const std::vector<IndexType>& kept, const RnnState& arrived) const;

  Expr output;
  Expr cell;
};

/// What a cell takes from its input, which can be computed for all steps at once.
using RnnInputs = std::vector<Expr>;
using RnnStep = std::function<RnnState(const RnnInputs&, const RnnState&)>;

struct CellConfig {
  /// `gru`, `lstm` or `ssru`.
  std::string kind;
  int width = 0;
  bool normalizes = false;
  float dropout = 0;
};

class RnnCell {
 public:
  /// A transition cell has an `inputWidth` of 0. In a final GRU the reset gate covers the bias.
  RnnCell(const Ptr<ExpressionGraph>& graph, const CellConfig& config, std::string prefix,
          int inputWidth, bool isFinal = false);

  RnnInputs read(const Expr& x) const;
  /// A transition cell gets no inputs.
  RnnState step(const RnnInputs& inputs, const RnnState& state) const;

 private:
  Expr weights(const char* name, int rows, int gates) const;
  Expr biases(const char* name, int gates) const;
  Expr normalized(const Expr& x, const char* gamma, const Expr& bias = nullptr) const;

  Ptr<ExpressionGraph> graph_;
  CellConfig config_;
  std::string prefix_;
  bool isFinal_;
  /// Their products lie side by side. Joining the matrices would give each graph a copy of them.
  std::vector<Expr> inputWeights_, stateWeights_;
  Expr forgetWeights_, bias_, inputMask_, stateMask_;
};

/// Cells that follow each other within a step. Only the first has an input.
struct StackedCell {
  /// `prefixOf` names cell 1, 2, ...
  StackedCell(const Ptr<ExpressionGraph>& graph, const CellConfig& config, int depth,
              int inputWidth, const std::function<std::string(int)>& prefixOf);
  RnnState step(const RnnInputs& inputs, RnnState state) const;

  std::vector<RnnCell> cells;
};

/// The words of some sentences step by step, the longest sentence first, so that those still going
/// are always the first few.
struct PackedSequences {
  PackedSequences(const std::vector<IndexType>& lengths, bool backwards = false);

  /// The outputs of `step`, from a state of zeros. These and the inputs have a row per word.
  Expr scan(const RnnInputs& inputs, int width, const RnnStep& step) const;
  /// From a matrix per step back to a row per word.
  Expr inWordOrder(const std::vector<Expr>& steps) const;
  /// Cuts a matrix with a row per word into one per step.
  std::vector<Expr> bySteps(const Expr& matrix) const;

  std::vector<IndexType> sentences;
  /// How many are going at each step.
  std::vector<int> counts;
  /// The words in the order of the steps, and each word's place in that.
  std::vector<IndexType> words, places;
};

/// Where gradient checkpointing keeps a value.
Expr checkpointed(const Expr& x);

}  // namespace weft::nmt
