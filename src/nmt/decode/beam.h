#pragma once

#include <memory>
#include <random>
#include <vector>

#include "weft/nmt/search.h"

namespace weft::nmt {

/// The best few continuations of the live hypotheses, one beam's after another's.
struct StepResult {
  size_t rows = 0;
  /// For each continuation: the hypothesis that it goes on from, its word and that word's score.
  std::vector<IndexType> parents;
  std::vector<Word> columns;
  std::vector<float> scores;
  /// The same for each model, unless they are the `scores`.
  std::vector<std::vector<float>> modelScores;
  /// A row for each hypothesis, or nothing.
  std::vector<float> alignment;
};

/// For each hypothesis that goes on: its row in the step before, and its last word.
struct Survivors {
  std::vector<IndexType> parents;
  std::vector<Word> words;
};

/// The hypotheses of one sentence.
class Beam {
 public:
  Beam(SearchTask task, Word end, const SearchOptions& options, size_t mostWords);

  const SearchTask& task() const { return task_; }
  size_t live() const { return live_.size(); }
  /// How many words each of those has, and may have.
  size_t length() const { return length_; }
  size_t limit() const { return limit_; }
  Sentence wordsOf(size_t hypothesis) const { return wordsUpTo(live_[hypothesis].link); }
  float sumOf(size_t hypothesis) const { return live_[hypothesis].sum; }
  std::mt19937_64& random();

  /// Its hypotheses are the step's rows from `firstRow` on, and have `count` of its continuations.
  void advance(const StepResult& step, size_t firstRow, size_t first, size_t count,
               Survivors& survivors);
  /// Hands the hypotheses to the task, the best first.
  void finish();

 private:
  static constexpr size_t kNoLink = SIZE_MAX;

  struct Live {
    size_t link = kNoLink;
    float sum = 0;
  };
  /// A word of some hypotheses, which share it and all words before it.
  struct Link {
    size_t previous;
    Word word;
    float wordScore;
    /// The live hypothesis that ends here, and the held links that follow.
    size_t holders = 0;
    std::vector<float> modelSums;
    std::vector<float> alignment;
  };

  void hold(size_t link);
  void release(size_t link);
  Sentence wordsUpTo(size_t link) const;
  Hypothesis trace(const Live& last) const;

  SearchTask task_;
  Word end_;
  const SearchOptions* options_;
  size_t limit_;
  size_t mostWords_;
  size_t length_ = 0;
  size_t heldWords_ = 0;
  std::vector<Link> links_;
  std::vector<Live> live_;
  std::vector<Hypothesis> finished_;
  std::unique_ptr<std::mt19937_64> random_;
};

}  // namespace weft::nmt
