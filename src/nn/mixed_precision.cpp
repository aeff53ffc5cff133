#include "weft/nn/mixed_precision.h"

#include "weft/graph.h"

namespace weft::nn {
namespace {

bool trainsInBfloat16(const Expr& x) {
  const Ptr<ExpressionGraph> graph = x ? x->graph() : nullptr;
  return graph && !graph->isInference() && x->value_type() == Type::float32 &&
         graph->getBackend()->getGemmType() == GemmType::BFloat16;
}

}  // namespace

Expr mixedPrecisionAffine(const Expr& x, const Expr& weight, const Expr& bias, bool isTransposed) {
  const auto product = [&](const Expr& input) {
    return bias ? affine(input, weight, bias, false, isTransposed)
                : dot(input, weight, false, isTransposed);
  };
  return trainsInBfloat16(x) ? cast(product(cast(x, Type::bfloat16)), Type::float32) : product(x);
}

}  // namespace weft::nn
