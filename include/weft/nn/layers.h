// Each layer finds the named parameters in its input's graph, or creates them there.
#pragma once

#include <string>

#include "weft/operators.h"

namespace weft::nn {

/// `x * weight + bias`, with `width` columns. A new weight is Glorot-uniform times `initScale`.
Expr dense(const Expr& x, const std::string& weight, const std::string& bias, int width,
           float initScale = 1);

/// `layerNorm` and `rmsNorm` with a scale that starts at 1 and a bias that starts at 0.
Expr learnedLayerNorm(const Expr& x, const std::string& scale, const std::string& bias, double eps);
Expr learnedRmsNorm(const Expr& x, const std::string& scale, double eps);

/// `relu`, `swish`, `sigmoid`, or `gelu` in its exact form.
ActivationFunction* activationByName(const std::string& name);

}  // namespace weft::nn
