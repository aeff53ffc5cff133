#pragma once

#include <vector>

#include "convert/calibration_text.h"
#include "system/vocabularies.h"

namespace weft::nmt {

/// Makes shortlists that Firefox accepts, and that leave a model the words that it needs.
class ShortlistLearner {
 public:
  /// The model's tables have `rows`. The entries of `base`, which may be null, are kept.
  ShortlistLearner(const Vocabularies& vocabularies, std::vector<size_t> rows, bool copiesSource,
                   Ptr<const Shortlist> base);

  /// The share of the vocabularies' pieces that the pairs or the base have. A list says nothing of
  /// the others, so it would keep the model from translating or writing them.
  double knownShare(const SentencePairs& pairs) const;

  /// For each source word, its own target words.
  using Entries = std::vector<std::vector<Word>>;
  Entries learn(const SentencePairs& pairs) const;
  /// How many first words must always be kept, so that the entries offer nearly all the right words
  /// of these `outputs`. It is all of them if a list would not pay.
  size_t firstWordsFor(const Entries& entries, const TrialLines& lines,
                       const std::vector<Sentence>& outputs) const;
  Shortlist listOf(const Entries& entries, size_t first) const;

 private:
  const Vocabularies& vocabularies_;
  std::vector<size_t> rows_;
  bool copiesSource_;
  Ptr<const Shortlist> base_;
};

}  // namespace weft::nmt
