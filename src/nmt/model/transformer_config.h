#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "model/architectures.h"
#include "model/lexicon.h"
#include "model/recurrence.h"
#include "weft/operators.h"

namespace weft::nmt {

/// How a decoder layer sees the words before.
enum class Autoregression { selfAttention, average, rnn };

/// The options of a Transformer, checked and with what they imply spelt out.
struct TransformerConfig {
  /// What differs between the encoder and the decoder.
  struct Side {
    std::string name;
    /// For each layer, the number in the names of its parameters.
    std::vector<int> layers;
    int ffnWidth = 0;
    int ffnDepth = 0;
  };

  struct AverageAttention {
    int width = 0;
    int depth = 0;
    ActivationFunction* activation = nullptr;
    bool isGated = true;
  };

  TransformerConfig(const Options& options, const TransformerTraits& stored);

  int headWidth() const { return width / heads; }
  float attentionScale() const { return 1 / std::sqrt(static_cast<float>(headWidth())); }

  TransformerTraits traits;
  Lexicon lexicon;
  bool hasEncoder = true;

  int width = 0;
  int heads = 0;
  Side encoder;
  Side decoder;
  bool positions = true;
  bool projection = true;
  bool depthScaling = false;
  ActivationFunction* activation = nullptr;

  Autoregression autoregression = Autoregression::selfAttention;
  AverageAttention average;
  CellConfig cell;
  bool projectsCell = false;
  /// From 0.
  size_t alignmentLayer = 0;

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
