// BLEU and chrF as sacreBLEU 2 defines them: counts for each line, and a score of their sums.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// A text's lines.
using TextLines = std::vector<std::string>;

/// Of one line, or summed over several: for each order of n-grams, how many the translation has,
/// how many the reference has, and how many of them match.
struct NgramCounts {
  struct Order {
    uint64_t translated = 0, referenced = 0, shared = 0;
  };

  NgramCounts& operator+=(const NgramCounts& more);

  std::vector<Order> orders;
};

struct CorpusMetric {
  enum class Kind { bleu, chrf };

  /// For each line. All the references must have as many lines as the translation.
  std::vector<NgramCounts> count(const TextLines& translation,
                                 const std::vector<TextLines>& references) const;
  /// From 0 to 100.
  double score(const NgramCounts& total) const;

  /// Such as `chrF2`.
  std::string name() const;
  /// Such as `nrefs:1|case:mixed|...`. `resamples` is 0 without a bootstrap.
  std::string signature(size_t references, size_t resamples = 0) const;
  /// What sacreBLEU prints after a score: for BLEU, its precisions and its brevity penalty.
  std::string details(const NgramCounts& total) const;

  Kind kind;
  /// BLEU's.
  std::string tokenizer = "13a";
  bool ignoresCase = false;
  /// chrF also counts runs of up to this many words; 2 makes it chrF++.
  size_t wordOrder = 0;
};

NgramCounts sumOf(const std::vector<NgramCounts>& lines);

}  // namespace weft::nmt
