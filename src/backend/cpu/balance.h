#pragma once

#include "backend/kernels.h"

namespace weft::kernel {

/// Trained models have their largest activations where the weights hardly vary, and those would
/// take up an integer's whole range. So row `p` of the weights is quantized as `(w - means[p]) /
/// scales[p]`, and an activation as `a * scales[p]`. Returns whether that changes anything.
bool findBalance(const PackWeights& pack, ThreadPool& pool, float* means, float* scales);

}  // namespace weft::kernel
