#pragma once

#include <string>
#include <vector>

#include "options/parsed/logging.h"

namespace weft::nmt {

struct MetricOptions {
  /// One of BLEU's, or `auto` for the one that suits the references.
  std::string tokenizer = "auto";
  bool ignoresCase = false;
  size_t chrfWordOrder = 0;
  /// Of the paired bootstrap; 0 is off.
  size_t resamples = 1000;
};

struct EvaluationOptions {
  explicit EvaluationOptions(const Options& options);

  LogOptions log;
  MetricOptions metrics;
  std::vector<std::string> references, translations, models;
  /// What the models translate.
  std::string source;
  /// The options of `translate` that hold for every model.
  Options translating;
  std::string output;
  bool printsJson;
};

}  // namespace weft::nmt
