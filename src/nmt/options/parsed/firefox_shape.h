#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"

namespace weft::nmt {

/// All that may differ between the models that Firefox's engine runs.
struct FirefoxShape {
  /// From a Marian model's architecture. The Error names the option that the engine cannot follow.
  explicit FirefoxShape(const Options& options);

  int width, heads, encoderLayers;
  /// For each layer of the decoder, the number in the names of its parameters.
  std::vector<int> decoderLayers;
  /// Otherwise the decoder has self-attention.
  bool hasSsru;
  std::string activation;
  /// The target's embeddings are the output layer's matrix too.
  std::string sourceTable, targetTable;
};

}  // namespace weft::nmt
