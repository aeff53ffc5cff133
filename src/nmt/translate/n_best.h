#pragma once

#include <optional>
#include <string_view>

namespace weft::nmt {

/// A line of an n-best list: `LINE ||| TEXT ||| FEATURES ||| SCORE`. The score may be missing, and
/// an alignment and word scores may follow the text or the score.
struct NBestEntry {
  /// Empty if the line has another form. The text may hold `|||` itself.
  static std::optional<NBestEntry> parse(std::string_view line);

  size_t source;
  std::string_view text;
  /// Where another feature goes.
  size_t endOfFeatures;
};

}  // namespace weft::nmt
