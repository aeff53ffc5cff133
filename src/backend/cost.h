#pragma once

#include "backend/kernels.h"

namespace weft::kernel {

/// What a profile shows of a kernel: a function of one element counts as one operation, and each
/// array as read or written once.
struct Cost {
  const char* name;
  int64_t flops;
  int64_t bytes;
};

Cost costOf(const Map& map);
Cost costOf(const Reduce& reduce);
Cost costOf(const Scan& scan);
Cost costOf(const Copy& copy);
Cost costOf(const Cast& cast);
Cost costOf(const Compare& compare);
Cost costOf(const Gather& gather);
Cost costOf(const Scatter& scatter);
Cost costOf(const TopK& topk);
Cost costOf(const Random& random);
Cost costOf(const Gemm& gemm);
Cost costOf(const Pack& pack);
Cost costOf(const Softmax& softmax);
Cost costOf(const SoftmaxGrad& grad);
Cost costOf(const CrossEntropy& loss);
Cost costOf(const CrossEntropyGrad& grad);
Cost costOf(const Norm& norm);
Cost costOf(const NormGrad& grad);
Cost costOf(const Attention& attention);
Cost costOf(const AttentionGrad& grad);

}  // namespace weft::kernel
