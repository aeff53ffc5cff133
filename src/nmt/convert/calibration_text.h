#pragma once

#include <string>
#include <vector>

#include "memories/memory.h"
#include "system/vocabularies.h"

namespace weft::nmt {

/// Lines that are translated to calibrate a model, or to measure it.
struct TrialLines {
  std::vector<std::string> sources, references;
  std::vector<Sentence> encoded;
};

/// The pairs of a parallel text that have two sides, in an order that is random but always the
/// same. Of more than a million it keeps a sample.
class CalibrationText {
 public:
  /// That option names a source and a target file, or translation memories.
  CalibrationText(const std::vector<std::string>& files, const std::string& option,
                  const MemoryOptions& memories, const Vocabularies& vocabularies);

  const SentencePairs& pairs() const { return pairs_; }
  /// Up to `most` of those that Firefox translates in one piece. `others` gets the remaining pairs.
  TrialLines take(size_t most, SentencePairs* others = nullptr) const;

 private:
  std::string name_;
  /// Each has the source and the target.
  std::vector<std::vector<std::string>> rows_;
  SentencePairs pairs_;
};

}  // namespace weft::nmt
