#pragma once

#include <optional>
#include <vector>

#include "search/beam.h"

namespace weft::nmt {

/// What the search does to one word's score after the softmax.
struct Rule {
  /// A forced word is the only one that may follow. Of two rules for a word, the earlier kind
  /// holds.
  enum class Kind { forced, banned, penalized };

  IndexType column;
  Kind kind;

  auto operator<=>(const Rule&) const = default;
};

/// Turns prefixes, bans and penalties into a few rules for each hypothesis. The search asks the
/// top-k for the scores of just those words, so it never has to see all the others.
class WordRules {
 public:
  explicit WordRules(Vocabulary target);

  /// The words that are banned at every step.
  std::vector<Word> bansOf(const SearchOptions& options) const;
  /// In the order of their columns. `listsBans` adds those above. Valid until the next call.
  std::span<const Rule> rulesOf(const Beam& beam, size_t hypothesis, bool listsBans);

 private:
  Vocabulary target_;
  std::vector<Word> useless_, controlBytes_;
  /// Those that give no text by themselves, once they have been needed.
  std::optional<std::vector<Word>> blanks_;
  std::vector<Rule> rules_;
  Sentence words_;
};

/// Replaces the candidates of one hypothesis with those that the method keeps, whose scores become
/// those of a draw. They must include all that it may keep.
void sample(std::vector<Candidate>& candidates, const Sampling& sampling, std::mt19937_64& random);

}  // namespace weft::nmt
