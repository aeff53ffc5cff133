#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/nmt/scorer.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

struct Translation : Hypothesis {
  std::string text;
  /// What the model saw of the line.
  Sentence source;
};

/// A loaded model with the options of `weft translate`. Any number of threads may translate and
/// score with it at once. Their sentences share batches, on up to `cpu-threads` in all.
class Translator {
 public:
  explicit Translator(const Options& options);
  Translator(Translator&&) noexcept;
  Translator& operator=(Translator&&) noexcept;
  ~Translator();

  /// Another one with other options of search and output, which shares the weights and the batches.
  Translator with(const Options& changes = Options(Command::translate)) const;
  const Vocabulary& sourceVocabulary() const;
  const Vocabulary& targetVocabulary() const;

  /// The best translation of each line, which starts with its prefix if there are any. For a line
  /// that is split, the words and scores of its sentences are joined and added up.
  std::vector<Translation> translate(const std::vector<std::string>& lines,
                                     const std::vector<std::string>& prefixes = {},
                                     const Poll& poll = {});
  /// Each line's whole beam, with the best first. Lines are not split.
  std::vector<std::vector<Translation>> translateNBest(const std::vector<std::string>& lines,
                                                       const Poll& poll = {});
  /// As a Scorer does. The word scores of an ensemble are weighted sums.
  std::vector<Score> score(const std::vector<std::string>& sources,
                           const std::vector<std::string>& targets, const Poll& poll = {});

  /// `weft translate`: streams `input` to `output`.
  void run();

 private:
  struct State;
  explicit Translator(UPtr<State> state);

  UPtr<State> state_;
};

}  // namespace weft::nmt
