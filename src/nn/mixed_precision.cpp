#include "weft/nn/mixed_precision.h"

#include "narrow_maps.h"

namespace weft::nn {

Type activationType(const Expr& x) {
  const Ptr<ExpressionGraph> graph = x ? x->graph() : nullptr;
  if (!graph) throwError("activationType: the input is null, or its graph is gone");
  if (x->value_type() != Type::float32) return x->value_type();
  const GemmType type = graph->getBackend()->getGemmType();
  const bool isOnGpu = graph->getDeviceId().type == DeviceType::gpu;
  if (type == GemmType::BFloat16 && (isOnGpu || !graph->isInference())) return Type::bfloat16;
  const bool isHalf =
      type == GemmType::Float16 || (type == GemmType::FbFp16Packed && graph->isInference());
  return isOnGpu && isHalf ? Type::float16 : Type::float32;
}

Expr biasFor(Type narrow, const Expr& bias) {
  const Ptr<ExpressionGraph> graph = bias ? bias->graph() : nullptr;
  const bool isRounded =
      graph && !graph->isInference() && graph->getDeviceId().type == DeviceType::gpu;
  return isRounded ? cast(bias, narrow) : bias;
}

Expr inMixedPrecision(const Expr& x, const std::function<Expr(const Expr&)>& map) {
  const Type narrow = activationType(x);
  return narrow == x->value_type() ? map(x) : mapThrough(narrow, x, Type::float32, map);
}

Expr mixedPrecisionAffine(const Expr& x, const Expr& weight, const Expr& bias, bool isTransposed) {
  const Expr added = biasFor(activationType(x), bias);
  return inMixedPrecision(x, [&](const Expr& input) {
    return added ? affine(input, weight, added, false, isTransposed)
                 : dot(input, weight, false, isTransposed);
  });
}

}  // namespace weft::nn
