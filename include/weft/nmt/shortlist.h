#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

struct ShortlistOptions {
  /// For a text file, as a binary one has its own: how many of the first target words are always
  /// kept, and how many for each source word, of those above that probability.
  size_t first = 100;
  size_t best = 100;
  float threshold = 0;
  bool verifiesChecksum = true;
  /// The two sides have one vocabulary, so that a source word may be copied.
  bool copiesSource = false;
};

/// For each source word, the target words that are worth considering.
class Shortlist {
 public:
  /// From Marian's binary format, or from lines of `TARGET SOURCE PROBABILITY`.
  Shortlist(const std::string& file, const Vocabulary& source, const Vocabulary& target,
            const ShortlistOptions& options = {});
  /// From each source word's own target words, for an output layer of that many rows.
  Shortlist(const std::vector<std::vector<Word>>& entries, size_t targetWords, Word endOfSentence,
            const ShortlistOptions& options);

  /// Whether its first words are all that there are.
  bool keepsAll() const { return options_.first >= targetWords_; }
  /// One source word's own.
  std::span<const Word> entriesOf(Word word) const;
  /// In ascending order.
  std::vector<Word> wordsFor(std::span<const Word> sentence) const;
  /// In the binary format.
  void save(const std::string& file) const;

 private:
  void readBinary(const std::string& file, const std::string& contents);
  void readText(const std::string& file, const Vocabulary& source, const Vocabulary& target);

  ShortlistOptions options_;
  size_t targetWords_;
  Word end_;
  /// Source word `s` owns the entries from `starts_[s]` up to `starts_[s + 1]`.
  std::vector<uint64_t> starts_;
  std::vector<Word> entries_;
};

}  // namespace weft::nmt
