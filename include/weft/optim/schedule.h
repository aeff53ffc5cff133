#pragma once

#include <cstdint>
#include <string_view>

namespace weft::optim {

/// A stretch of training. A count of 0 means never, or none.
struct Period {
  enum class Unit { updates, labels, epochs };

  /// A number, then optionally `k`, `M`, `G` or `T`, then optionally the unit: `u` for updates (the
  /// default), `t` for target labels or `e` for epochs. Examples: `5000`, `1.5Gt`, `8e`.
  static Period parse(std::string_view text);

  uint64_t count = 0;
  Unit unit = Unit::updates;
};

/// How far training has come.
struct Progress {
  /// What is finished, in that unit.
  uint64_t done(Period::Unit unit) const;

  /// The epoch under way, from 1.
  uint64_t epoch = 1;
  uint64_t updates = 0;
  uint64_t labels = 0;
  /// Validations since the last best one, and the most that this count has been.
  uint64_t stalled = 0;
  uint64_t mostStalled = 0;
};

/// The learning rate: a linear warm-up and an annealing, times an inverse square root, times a
/// factor that falls in steps.
struct Schedule {
  /// When the factor falls, with `a` and `b` for `decayStart` and `decayAlsoFrom`.
  enum class Strategy {
    epoch,           ///< on starting each epoch from number `a` on
    epochOrUpdates,  ///< the same, and on starting any epoch after `b` updates
    epochOrStalls,   ///< the same, and on starting any epoch once `b` validations in a row stalled
    updates,         ///< after update `a`, and then every `decayEvery` updates
    stalls,          ///< when the number of stalled validations rises to a multiple of `a`
  };
  enum class Curve { cosine, linear };
  enum class Event { updateDone, epochStarted, validationStalled };

  /// The rate for the next update.
  float rateAt(const Progress& progress) const;
  /// The same for a schedule that counts only updates.
  float rateAt(uint64_t updates) const { return rateAt(Progress{.updates = updates}); }
  /// Takes note of an event that `progress` already counts. True if the factor fell.
  bool observe(Event event, const Progress& progress);

  float rate = 1e-4f;
  /// The rate climbs from `warmupStartRate` to `rate` over this period.
  Period warmup;
  float warmupStartRate = 0;
  /// From the end of the warm-up, if that has the same unit, it falls to `finalRate` at this point.
  Period annealUntil;
  Curve curve = Curve::cosine;
  float finalRate = 0;
  /// With `n` and `n0` for these, progress `p > n0` multiplies by `sqrt(n / (p - n0 + n))`.
  Period inverseSqrt;
  Period inverseSqrtStart;

  /// What the factor is multiplied by when it falls; 0 means that it never does.
  float decay = 0;
  Strategy strategy = Strategy::epochOrStalls;
  uint64_t decayStart = 10;
  uint64_t decayAlsoFrom = 1;
  uint64_t decayEvery = 50000;
  bool decayRepeatsWarmup = false;

  /// The two values that `observe` changes, and so a checkpoint must keep.
  float factor = 1;
  uint64_t warmupOrigin = 0;
};

}  // namespace weft::optim
