#pragma once

#include <functional>

#include "weft/operators.h"

namespace weft::nn {

/// The 16-bit type in which a float32 `x` should reach a linear map, or else its own type. That is
/// the GEMM type if it is `bfloat16` in a training graph, or has 16 bits on a GPU.
Type activationType(const Expr& x);

/// The bias, or null, for a map whose result has the type `narrow`. In training on a GPU it is cast
/// to that, since cuBLASLt adds no other to such a result.
Expr biasFor(Type narrow, const Expr& bias);

/// `affine(x, weight, bias, false, isTransposed)`, or `dot` if the bias is null, for an `x` that is
/// cast to its `activationType`. In a training graph the result passes through that type too, as do
/// the gradients. The result has the type of `x`, but what is saved for `backward()` takes 16 bits.
Expr mixedPrecisionAffine(const Expr& x, const Expr& weight, const Expr& bias,
                          bool isTransposed = false);
/// The same around any function that is linear maps and sums of those.
Expr inMixedPrecision(const Expr& x, const std::function<Expr(const Expr&)>& map);

}  // namespace weft::nn
