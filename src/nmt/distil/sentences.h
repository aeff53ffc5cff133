// The first stage: from the user's text to the sentences that the teacher is to translate.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "log/log.h"
#include "memories/memory.h"

namespace weft::nmt {

/// Holds only a hash of each sentence, so that a large text need not fit the memory.
class SentenceSet {
 public:
  /// These two return whether they have changed the set.
  bool add(std::string_view sentence) { return hashes_.insert(hashOf(sentence)).second; }
  bool remove(std::string_view sentence) { return hashes_.erase(hashOf(sentence)) > 0; }
  bool contains(std::string_view sentence) const { return hashes_.contains(hashOf(sentence)); }
  size_t size() const { return hashes_.size(); }

 private:
  static size_t hashOf(std::string_view sentence) {
    return std::hash<std::string_view>()(sentence);
  }

  std::unordered_set<size_t> hashes_;
};

struct SourceSentences {
  SentenceSet all;
  /// A few of them to validate on, from which no others have been made.
  SentenceSet heldOut;
  std::string checksum;
};

struct SentenceOptions {
  /// A file of lines, a document, or a translation memory, of which the source side counts.
  std::string text;
  MemoryOptions languages;
  /// How often the sentences of a small text are recombined into new ones.
  size_t recombinations;
  bool holdsOut;
};

/// Writes each sentence of the text once, as a line of `output`, and those that are made of them.
SourceSentences listSentences(const SentenceOptions& options, const std::string& output, Log& log);

/// The text in a form that a line of TSV gives back as it is: without tabs, line ends, other
/// control characters and byte-order marks.
std::string asField(std::string_view text);

/// Whether the target has the stand-ins `X1`, `X2` and `X3` as often as the source does.
bool copiesStandIns(std::string_view source, std::string_view target);

}  // namespace weft::nmt
