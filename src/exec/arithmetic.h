#pragma once

#include <string>

#include "core/weight_encoding.h"
#include "weft/backend.h"

namespace weft::exec {

/// What `setGemmType` chooses, in the engine's terms.
struct Arithmetic {
  /// Whether products leave their operands as they are.
  bool isExact() const { return operandType == Type::float32 && !allowsTf32; }
  /// The 16-bit type of the operands or of the weights, or else float32.
  Type narrowType() const { return weights == kFloat16Weights ? Type::float16 : operandType; }
  /// For a Gemm or a Convolution.
  template <class Product>
  void applyTo(Product& product) const {
    product.operandType = operandType;
    product.allowsTf32 = allowsTf32;
  }

  /// Only for `getGemmType` to return.
  GemmType gemmType = GemmType::Float32;
  /// What memoized right operands are converted to.
  WeightEncoding weights = kLosslessWeights;
  Type operandType = Type::float32;
  bool allowsTf32 = false;
};

/// An Error for a name that is unknown, or that such a device lacks.
Arithmetic arithmeticNamed(std::string name, bool isOnCpu);

}  // namespace weft::exec
