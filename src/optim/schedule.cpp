#include "weft/optim/schedule.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "weft/error.h"

namespace weft::optim {
namespace {

// Removes the last letter of `text` if it is one of `letters`, and tells which.
size_t takeSuffix(std::string_view& text, std::string_view letters) {
  const size_t found = text.empty() ? std::string_view::npos : letters.find(text.back());
  if (found != std::string_view::npos) text.remove_suffix(1);
  return found;
}

bool decayIsDue(const Schedule& s, Schedule::Event event, const Progress& p) {
  using Event = Schedule::Event;
  const bool newEpoch = event == Event::epochStarted;
  const bool lateEpoch = p.epoch >= s.decayStart;
  switch (s.strategy) {
    case Schedule::Strategy::epoch:
      return newEpoch && lateEpoch;
    case Schedule::Strategy::epochOrUpdates:
      return newEpoch && (lateEpoch || p.updates >= s.decayAlsoFrom);
    case Schedule::Strategy::epochOrStalls:
      return newEpoch && (lateEpoch || p.mostStalled >= s.decayAlsoFrom);
    case Schedule::Strategy::updates:
      return event == Event::updateDone && s.decayEvery > 0 && p.updates >= s.decayStart &&
             (p.updates - s.decayStart) % s.decayEvery == 0;
    case Schedule::Strategy::stalls:
      return event == Event::validationStalled && s.decayStart > 0 && p.stalled % s.decayStart == 0;
  }
  return false;
}

double annealedShare(const Schedule& s, const Progress& progress) {
  const uint64_t now = progress.done(s.annealUntil.unit);
  const uint64_t start = s.warmup.unit == s.annealUntil.unit ? s.warmup.count : 0;
  if (now >= s.annealUntil.count) return 1;
  if (now <= start) return 0;
  const double share =
      static_cast<double>(now - start) / static_cast<double>(s.annealUntil.count - start);
  return s.curve == Schedule::Curve::linear ? share : (1 - std::cos(std::numbers::pi * share)) / 2;
}

}  // namespace

Period Period::parse(std::string_view text) {
  constexpr double kMultiples[] = {1e3, 1e3, 1e6, 1e9, 1e12};
  constexpr double kLargest = 1e18;
  std::string_view digits = text;
  const size_t unit = takeSuffix(digits, "ute");
  const size_t multiple = takeSuffix(digits, "kKMGT");

  double number = 0;
  const char* first = digits.data();
  const auto [end, failure] = std::from_chars(first, first + digits.size(), number);
  if (multiple != std::string_view::npos) number *= kMultiples[multiple];
  const double whole = std::round(number);
  const bool inRange = whole >= 0 && whole <= kLargest;
  if (failure != std::errc() || end != first + digits.size() || !inRange ||
      std::abs(number - whole) > 1e-12 * whole) {
    throwError("'{}' is not a whole number of updates (5000, 5ku), labels (1Gt) or epochs (8e)",
               text);
  }
  return {static_cast<uint64_t>(whole),
          unit == std::string_view::npos ? Unit::updates : static_cast<Unit>(unit)};
}

uint64_t Progress::done(Period::Unit unit) const {
  if (unit == Period::Unit::epochs) return epoch - 1;
  return unit == Period::Unit::labels ? labels : updates;
}

float Schedule::rateAt(const Progress& progress) const {
  double result = rate;
  if (warmup.count > 0) {
    const uint64_t now = progress.done(warmup.unit);
    const uint64_t warm = std::min(now - std::min(now, warmupOrigin), warmup.count);
    const double share = static_cast<double>(warm) / static_cast<double>(warmup.count);
    result = warmupStartRate + (rate - warmupStartRate) * share;
  }
  if (annealUntil.count > 0) result += (finalRate - result) * annealedShare(*this, progress);
  const uint64_t now = progress.done(inverseSqrt.unit);
  if (inverseSqrt.count > 0 && now > inverseSqrtStart.count) {
    const auto n = static_cast<double>(inverseSqrt.count);
    result *= std::sqrt(n / (static_cast<double>(now - inverseSqrtStart.count) + n));
  }
  return static_cast<float>(result * factor);
}

bool Schedule::observe(Event event, const Progress& progress) {
  if (decay <= 0 || !decayIsDue(*this, event, progress)) return false;
  factor *= decay;
  if (decayRepeatsWarmup) warmupOrigin = progress.done(warmup.unit);
  return true;
}

}  // namespace weft::optim
