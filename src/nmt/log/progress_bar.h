#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::nmt {

/// One line at the bottom of stderr, which must be a terminal.
class ProgressBar {
 public:
  /// `words` more are done, which makes `fraction` of the whole if that is known.
  void advance(std::string_view label, std::optional<double> fraction, uint64_t words);
  /// Makes room for other output, until the next `advance`.
  void hide();

 private:
  using Clock = std::chrono::steady_clock;

  std::string timeLeft(double fraction, Clock::time_point now) const;

  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
  uint64_t words_ = 0;
  bool visible_ = false;
  /// The time left goes by the pace since this point, as a resumed run does not start from 0.
  Clock::time_point paceStarted_;
  double paceFraction_ = 1;
};

}  // namespace weft::nmt
