// The parts of Marian's output lines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

constexpr std::string_view kFieldSeparator = " ||| ";

/// Writes what `alignment` and `word-scores` ask for after a line's text or score.
class ExtraFields {
 public:
  explicit ExtraFields(const Options& options);

  bool wantsAlignment() const { return isSoft_ || threshold_.has_value(); }
  std::string of(const Alignment& alignment, const std::vector<float>& wordScores) const;

 private:
  bool wantsWordScores_;
  bool isSoft_ = false;
  /// 1 stands for each target word's best source word.
  std::optional<double> threshold_;
};

}  // namespace weft::nmt
