#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

struct Translation : Hypothesis {
  std::string text;
};

/// A loaded model with the options of `weft translate`. One thread uses it at a time, and it runs
/// on up to `cpu-threads`.
class Translator {
 public:
  explicit Translator(const Options& options);
  Translator(Translator&&) noexcept;
  Translator& operator=(Translator&&) noexcept;
  ~Translator();

  /// The best translation of each line, which starts with its prefix if there are any. For a line
  /// that is split, the words and scores of its sentences are joined and added up.
  std::vector<Translation> translate(const std::vector<std::string>& lines,
                                     const std::vector<std::string>& prefixes = {});
  /// Each line's whole beam, with the best first. Lines are not split.
  std::vector<std::vector<Translation>> translateNBest(const std::vector<std::string>& lines);

  /// `weft translate`: streams `input` to `output`.
  void run();

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::nmt
