// Recurrent layers over `{batch, time, features}`, with PyTorch's gates and parameter names, such
// as `NAME.weight_ih_l0`.
#pragma once

#include <string>

#include "weft/graph.h"

namespace weft::nn {

/// Each is `{layers * directions, batch, width}`; null means zeros. A GRU has no cell.
struct RecurrentState {
  Expr hidden;
  Expr cell;
};

/// Use what you need: none of the three counts as a root of `backward()`.
struct RecurrentResult {
  /// The last layer's, `{batch, time, directions * width}`.
  Expr outputs;
  RecurrentState state;
};

struct Lstm {
  std::string name;
  int width;
  int layers = 1;
  bool bidirectional = false;

  /// The outputs, from a state of zeros.
  Expr operator()(const Expr& x) const;
  /// Where the `{batch, time}` mask is 0, the state stays as it is and the output is 0.
  RecurrentResult run(const Expr& x, const RecurrentState& initial = {},
                      const Expr& mask = nullptr) const;
};

struct Gru {
  std::string name;
  int width;
  int layers = 1;
  bool bidirectional = false;

  Expr operator()(const Expr& x) const;
  RecurrentResult run(const Expr& x, const RecurrentState& initial = {},
                      const Expr& mask = nullptr) const;
};

}  // namespace weft::nn
