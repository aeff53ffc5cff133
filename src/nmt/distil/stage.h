#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>

#include "log/log.h"

namespace weft::nmt {

/// Shows how far a stage has come: in the bar of a terminal, and twice a minute in any other log.
class Stage {
 public:
  Stage(Log& log, std::string label) : log_(log), label_(std::move(label)) { log_.startProgress(); }

  /// `words` have been done since the last call.
  void advance(double fraction, uint64_t words) {
    log_.progress(label_, fraction, words);
    if (Clock::now() - recorded_ < std::chrono::seconds(30)) return;
    log_.record(fmt::format("{}: {:.0f}% done", label_, 100 * fraction));
    recorded_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Log& log_;
  std::string label_;
  Clock::time_point recorded_ = Clock::now();
};

inline double fractionOf(uint64_t part, uint64_t whole) {
  return whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace weft::nmt
