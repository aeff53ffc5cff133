// Quantization-aware training, as Marian's `--quantize-bits`.
#pragma once

#include <functional>
#include <vector>

#include "options/parsed/training.h"
#include "weft/graph.h"

namespace weft::nmt {

/// Whether a parameter of that shape is neither a bias nor part of a norm.
bool isWeightMatrix(const Shape& shape);

/// Rounds a graph's weights to a few bits for the time of a pass. The optimizer updates and saves
/// the exact weights, so steps smaller than the grid add up, and a checkpoint needs nothing more.
class Quantizer {
 public:
  /// It does nothing if the options are off.
  Quantizer(ExpressionGraph& graph, const QuantizationOptions& options);

  /// The graph has the rounded weights while `task` runs.
  void whileRounded(const std::function<void()>& task);
  /// Rounds copies of the graph's parameters, or of their averages.
  void round(std::vector<io::Item>& parameters);

 private:
  struct Weight {
    Expr parameter;
    /// Holds its exact values while the graph has the rounded ones.
    Tensor exact;
  };

  void round(const Tensor& from, const Tensor& to);

  QuantizationOptions options_;
  TensorAllocator memory_;
  std::vector<Weight> weights_;
  /// Single numbers, which stay on the device so that a GPU need not be waited for.
  Tensor scale_, products_, squares_;
};

}  // namespace weft::nmt
