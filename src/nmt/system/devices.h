// Where, and in what arithmetic, the options have a model run.
#pragma once

#include <string>
#include <vector>

#include "weft/graph.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// Empty for the CPU.
std::vector<size_t> gpusOf(const Options& options);
/// Those, or else the CPU.
std::vector<DeviceId> devicesOf(const Options& options);
/// By `gemm-type`, `precision` and `fp16`.
std::string productType(const Options& options);
/// With the threads that the options ask for, or on that `worker`'s GPU.
Ptr<ExpressionGraph> createGraph(const Options& options, bool inference, size_t worker = 0);

}  // namespace weft::nmt
