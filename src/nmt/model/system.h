#pragma once

#include <string>
#include <vector>

#include "model/model_file.h"

namespace weft::nmt {

/// A model with its vocabularies, and a graph that holds its parameters.
struct System {
  /// From a model file, checking that the vocabularies fit it.
  static System load(const Options& options, const std::string& file);
  /// With new parameters, and those of `pretrained-model`.
  static System create(const Options& options, uint64_t seed);

  /// With the model's own architecture.
  Options options;
  Vocabulary source;
  Vocabulary target;
  Ptr<Model> model;
  Ptr<ExpressionGraph> graph;
};

/// A graph on the device, and with the threads, that the options ask for.
Ptr<ExpressionGraph> createGraph(const Options& options, bool inference);

/// The source's and the target's entry of a list of files, or an Error.
std::vector<std::string> filePair(const Options& options, const std::string& name);
/// The two entries of `dim-vocabs`, 0 where there is none.
std::vector<size_t> tableRows(const Options& options);

void requireCommand(const Options& options, Command command);

}  // namespace weft::nmt
