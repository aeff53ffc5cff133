#include "log/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace weft::nmt {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

size_t terminalWidth() {
  constexpr size_t kUsual = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsual;
}

double seconds(std::chrono::duration<double> span) { return span.count(); }

}  // namespace

std::string ProgressBar::timeLeft(double fraction, Clock::time_point now) const {
  if (fraction <= paceFraction_) return "-:--";
  const double pace = seconds(now - paceStarted_) / (fraction - paceFraction_);
  const long left = std::lround(std::min(pace * (1 - fraction), 1e12));
  if (left < 3600) return fmt::format("{}:{:02}", left / 60, left % 60);
  return fmt::format("{}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60);
}

void ProgressBar::advance(std::string_view label, std::optional<double> fraction, uint64_t words) {
  constexpr auto kRedrawAfter = std::chrono::milliseconds(100);
  constexpr size_t kCells = 20;
  const Clock::time_point now = Clock::now();
  words_ += words;
  if (fraction && *fraction <= paceFraction_) {
    paceFraction_ = *fraction;
    paceStarted_ = now;
  }
  if (visible_ && now - drawn_ < kRedrawAfter) return;

  const double rate = static_cast<double>(words_) / seconds(now - started_);
  const std::string speed = fmt::format("  {:.0f} words/s", rate);
  std::string line = std::string(label) + speed;
  if (fraction) {
    const double done = std::clamp(*fraction, 0.0, 1.0);
    line = fmt::format("[{:<{}}] {:3.0f}%  {}  {} left",
                       std::string(static_cast<size_t>(done * kCells), '#'), kCells,
                       std::floor(100 * done), line, timeLeft(done, now));
  }
  // Where the line is too long, the time left matters more.
  if (fraction && line.size() >= terminalWidth()) line.erase(line.rfind(speed), speed.size());
  std::fputs((kEraseLine + line.substr(0, terminalWidth() - 1)).c_str(), stderr);
  drawn_ = now;
  visible_ = true;
}

void ProgressBar::hide() {
  if (visible_) std::fputs(kEraseLine, stderr);
  visible_ = false;
}

}  // namespace weft::nmt
