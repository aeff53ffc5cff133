#pragma once

#include <string>
#include <vector>

#include "system/devices.h"
#include "system/model_file.h"
#include "weft/nmt/search.h"
#include "weft/nmt/shortlist.h"
#include "weft/shared_weights.h"

namespace weft::nmt {

/// A model with its vocabularies, and a graph that holds its parameters.
struct System {
  /// From whatever the options name as the model, checking that all its parts fit together.
  static System open(const Options& options, Command command);
  /// The same from model files and Hugging Face folders.
  static System load(const Options& options, const std::vector<std::string>& files,
                     size_t worker = 0);
  /// With new parameters, and those of `pretrained`. Unless the options name a `type`, that also
  /// gives the architecture that they leave unsaid.
  static System create(const Options& options, uint64_t seed, size_t worker,
                       const ModelFile* pretrained = nullptr);

  /// One more graph with those `weights`.
  Ptr<ExpressionGraph> newGraph(size_t worker) const;

  /// With the model's own architecture.
  Options options;
  Vocabulary source;
  Vocabulary target;
  Ptr<ExpressionGraph> graph;
  /// The first of the ensemble.
  Ptr<Model> model;
  std::vector<Member> ensemble;
  /// Of each member, unless it is being trained.
  std::vector<Ptr<const SharedWeights>> weights;
  Ptr<const Shortlist> shortlist;
  /// Of the first model.
  Lexicon lexicon;
  JsonConfig config;
  std::vector<std::string> warnings;
};

/// The source's (0) or the target's (1) vocabulary.
Vocabulary openVocabulary(const Options& options, size_t side);
/// What the option `shortlist` names, if anything.
Ptr<const Shortlist> openShortlist(const Options& options, const Vocabulary& source,
                                   const Vocabulary& target);

/// The source's and the target's entry of a list of files, or an Error. A language model's one file
/// serves as both.
std::vector<std::string> filePair(const Options& options, const std::string& name);
/// The two entries of `dim-vocabs`, 0 where there is none.
std::vector<size_t> tableRows(const Options& options);

void requireCommand(const Options& options, Command command);

}  // namespace weft::nmt
