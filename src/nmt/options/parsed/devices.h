#pragma once

#include <string>
#include <vector>

#include "weft/graph.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// Where, and in what arithmetic, a model runs.
struct DeviceOptions {
  /// Unless the user says otherwise, a quantized model runs in its `ownArithmetic`.
  explicit DeviceOptions(const Options& options, const std::string& ownArithmetic = {});

  /// The GPUs, or else the CPU.
  std::vector<DeviceId> all() const;

  std::vector<size_t> gpus;
  /// 0 stands for every core.
  size_t threads;
  bool trains;
  /// Of matrix products, as a back end names it.
  std::string arithmetic = "float32";
  float quantizeRange = 0;
};

/// By `gemm-type`, `precision` and `fp16`.
std::string productType(const Options& options);

}  // namespace weft::nmt
