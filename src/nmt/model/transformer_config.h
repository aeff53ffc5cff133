#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/operators.h"

namespace weft::nmt {

/// The options of a Transformer, checked and with what they imply spelt out.
struct TransformerConfig {
  /// What differs between the encoder and the decoder.
  struct Side {
    std::string name;
    std::string embeddings;
    int words = 0;
    /// For each layer, the number in the names of its parameters.
    std::vector<int> layers;
    int ffnWidth = 0;
    int ffnDepth = 0;
    float wordDropout = 0;
  };

  explicit TransformerConfig(const Options& options);

  int width = 0;
  int heads = 0;
  Side encoder;
  Side decoder;
  std::string outputMatrix;
  bool outputBias = true;
  bool positions = true;
  bool projection = true;
  bool depthScaling = false;
  ActivationFunction* activation = nullptr;

  /// Process strings: one step a letter.
  std::string beforeSublayer;
  std::string afterSublayer;
  std::string afterEmbeddings;
  std::string afterLayers;

  float dropout = 0;
  float attentionDropout = 0;
  float ffnDropout = 0;
};

}  // namespace weft::nmt
