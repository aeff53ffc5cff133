#pragma once

#include <string>
#include <vector>

#include "weft/handles.h"
#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

struct Score {
  /// The natural-log probability of each target word, `</s>` included, and their sum.
  std::vector<float> wordScores;
  double logProbability = 0;
  /// Empty without the option `alignment`.
  Alignment alignment;
  /// What the model saw of the two texts.
  Sentence source, words;
};

/// A loaded model with the options of `weft score`. One thread uses it at a time.
class Scorer {
 public:
  explicit Scorer(const Options& options);
  Scorer(Scorer&&) noexcept;
  Scorer& operator=(Scorer&&) noexcept;
  ~Scorer();

  /// How probable each target is as the translation of its source.
  std::vector<Score> score(const std::vector<std::string>& sources,
                           const std::vector<std::string>& targets);

  /// `weft score`: streams the two `train-sets` to `output`.
  void run();

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::nmt
