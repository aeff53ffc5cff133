// The scores of several translations of one text, and whether they differ by more than chance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluate/corpus_metric.h"
#include "options/parsed/evaluation.h"

namespace weft::nmt {

/// One translation of the text: a file's, or a model's.
struct Contender {
  std::string name;
  TextLines lines;
  /// Of a model: the source's words that it translates in a second, and the size of its files.
  std::optional<double> wordsPerSecond, megabytes;
};

class Comparison {
 public:
  /// The first of the contenders is the baseline of the others.
  Comparison(std::vector<Contender> contenders, const std::vector<TextLines>& references,
             const MetricOptions& options = {});

  double bleuOf(size_t contender) const { return results_.at(contender).front().score; }

  /// sacreBLEU's line for each metric of the first contender.
  std::string asLines() const;
  /// A row for each contender, and then the signatures.
  std::string asTable() const;
  std::string asJson() const;

 private:
  struct Result {
    NgramCounts total;
    double score = 0;
    /// Half the width of the score's 95% confidence interval.
    double margin = 0;
    /// How often chance alone gives such a difference from the baseline.
    std::optional<double> p;
  };

  void addResults(const CorpusMetric& metric, const std::vector<TextLines>& references);

  std::vector<Contender> contenders_;
  size_t references_, resamples_;
  std::vector<CorpusMetric> metrics_;
  /// By contender, and then by metric.
  std::vector<std::vector<Result>> results_;
};

}  // namespace weft::nmt
