#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/held_out.h"
#include "options/parsed/training.h"
#include "options/protected_files.h"
#include "system/system.h"
#include "train/training_state.h"

namespace weft::nmt {

/// The text of `valid-sets`, or the pairs that are held out, and the metrics of a model on it.
class ValidationSet {
 public:
  /// Throws whatever its options would cause later.
  static void check(const TrainingOptions& options);

  /// `checkStop` is called often, and may throw.
  ValidationSet(const System& system, const TrainingOptions& options, const HeldOut& heldOut,
                const ProtectedFiles& inputs, std::function<void()> checkStop);

  /// Of the parameters in the system's graph, which must be in inference. No batch has more words
  /// than the largest in training, unless it is one line.
  std::vector<double> measure(const TrainingState& state) const;
  size_t size() const { return references_.size(); }
  /// Of the text and the first metric, which decide what a best model is.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  void add(const std::string& source, const std::string& target);
  CostTotal cost(size_t batchWords) const;
  std::vector<Sentence> translate(size_t batchWords) const;
  std::vector<std::string> textsOf(const std::vector<Sentence>& sentences, bool asPieces) const;
  std::vector<std::string> linesOf(const std::vector<Sentence>& translations, bool asPieces) const;
  double scriptScore(const std::string& file, const std::string& text) const;

  const System& system_;
  const ValidationOptions& options_;
  SearchOptions search_;
  /// Where a script finds the translations, unless they go to a regular file anyway.
  std::string scriptInput_;
  const ProtectedFiles& inputs_;
  std::function<void()> checkStop_;
  SentencePairs pairs_;
  /// The sources as they are translated, and the number of each one's line.
  Sentences sentences_;
  std::vector<size_t> lineOfSentence_;
  std::vector<std::string> references_;
  uint64_t fingerprint_;
};

/// Whether the metric scores translations, and so is better when higher.
bool scoresTranslations(const std::string& metric);

}  // namespace weft::nmt
