#pragma once

#include <vector>

#include "weft/nmt/model.h"

namespace weft::nmt {

struct SearchOptions {
  size_t beamSize = 12;
  /// A finished hypothesis of `n` words ranks by `(sum - wordPenalty * n) / n^normalize`.
  float normalize = 0;
  float wordPenalty = 0;
  /// A hypothesis ends when it is this many times as long as its own source.
  float maxLengthFactor = 3;
  /// Whether the output may hold `<unk>`, and the bytes below 32 of a SentencePiece vocabulary.
  bool allowUnknown = false;
  bool allowSpecial = false;
  /// Scores are logits instead of log-probabilities, which is enough for a beam of 1.
  bool skipSoftmax = false;
};

struct Hypothesis {
  /// Without `</s>` if it ended at the length limit.
  Sentence words;
  std::vector<float> wordScores;
  /// Their sum, and what the hypothesis ranks by.
  float logProbability = 0;
  float score = 0;
};

/// For each source up to `beamSize` hypotheses, best first, whatever else is in the batch. Those of
/// an empty source are empty. `graph` is an inference graph, which the search clears.
std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options = {});

}  // namespace weft::nmt
