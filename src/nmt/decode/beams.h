#pragma once

#include <vector>

#include "weft/nmt/search.h"

namespace weft::nmt {

/// The best few words of each live hypothesis, one row of them after another.
struct StepResult {
  std::vector<Word> words;
  std::vector<float> scores;
  /// The same for each model, unless they are the `scores`.
  std::vector<std::vector<float>> modelScores;
  /// A row for each hypothesis, or nothing.
  std::vector<float> alignment;
};

/// The hypotheses of some sentences. Those of one sentence are neighbours.
class Beams {
 public:
  struct Live {
    size_t sentence = 0;
    size_t link = kNoLink;
    float sum = 0;
  };

  Beams(const Sentences& sources, const std::vector<Guidance>& guidance, Word end,
        const SearchOptions& options);

  const std::vector<Live>& live() const { return live_; }
  /// For each of those: its row in the step before, and its last word.
  const std::vector<IndexType>& parents() const { return parents_; }
  const std::vector<Word>& words() const { return words_; }
  /// How many words each has.
  size_t length() const { return length_; }
  Sentence wordsOf(const Live& hypothesis) const;

  void advance(const StepResult& step);
  std::vector<std::vector<Hypothesis>> ranked() &&;

 private:
  static constexpr size_t kNoLink = SIZE_MAX;

  /// A word of some hypotheses, which share it and all words before it.
  struct Link {
    size_t previous;
    Word word;
    float wordScore;
    std::vector<float> modelSums;
    std::vector<float> alignment;
  };
  struct Candidate {
    float sum;
    IndexType parent;
    size_t position;
  };

  void keepBest(std::vector<Candidate>& candidates, const std::vector<Live>& before,
                const StepResult& step);
  Hypothesis trace(const Live& last) const;

  const Sentences& sources_;
  const std::vector<Guidance>& guidance_;
  Word end_;
  const SearchOptions& options_;
  size_t length_ = 0;
  std::vector<Link> links_;
  std::vector<Live> live_;
  std::vector<IndexType> parents_;
  std::vector<Word> words_;
  std::vector<std::vector<Hypothesis>> finished_;
};

}  // namespace weft::nmt
