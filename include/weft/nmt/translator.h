#pragma once

#include <string>
#include <vector>

#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

struct Translation : Hypothesis {
  std::string text;
};

/// A loaded model with the options of `weft translate`. One thread uses it at a time.
class Translator {
 public:
  explicit Translator(const Options& options);
  Translator(Translator&&) noexcept;
  Translator& operator=(Translator&&) noexcept;
  ~Translator();

  /// The best translation of each line, or the whole beam with the best first.
  std::vector<Translation> translate(const std::vector<std::string>& lines);
  std::vector<std::vector<Translation>> translateNBest(const std::vector<std::string>& lines);

  /// `weft translate`: streams `input` to `output`.
  void run();

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::nmt
