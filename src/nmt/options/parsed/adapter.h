#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"

namespace weft::nmt {

/// The adapter that is added to a model as it is loaded, or nothing.
std::string adapterOf(const Options& options);

/// The adapter that `train` makes.
struct LoraOptions {
  explicit LoraOptions(const Options& options);

  bool isOn() const { return rank > 0; }
  float scale() const { return isOn() ? alpha / static_cast<float>(rank) : 0; }

  int rank;
  float alpha, dropout;
  /// None means every linear map of the layers.
  std::vector<std::string> targets;
};

/// The option `model`, to which the names of the files beside it are appended. An adapter's folder
/// may have been written as `tuned/` or as `.`.
std::string trainedModelOf(const Options& options);

}  // namespace weft::nmt
