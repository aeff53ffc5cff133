// A tuner that times nodes to pick the fastest way to build something.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <unordered_map>
#include <vector>

#include "weft/error.h"
#include "weft/profile.h"

namespace weft {

template <class Return, class... Args>
class AutoTuner : public AutoTunerRecorder {
 public:
  struct Candidate {
    size_t hash;
    std::function<Return(Args...)> build;
  };

  void insert(const Candidate& candidate) { candidates_.push_back(candidate); }
  /// Removes the candidates but keeps what was measured.
  void clear() { candidates_.clear(); }

  /// Calls the first candidate that needs more measurements, and after that the fastest.
  Return run(Args... args) { return choose().build(args...); }

  void start(size_t hash) override {
    if (running_ || timings_[hash].decided) return;
    running_ = true;
    started_ = Clock::now();
  }

  void stop(size_t hash, bool last) override {
    Timing& timing = timings_[hash];
    if (!last || !running_ || timing.decided) return;
    running_ = false;
    timing.total += Clock::now() - started_;
    ++timing.measurements;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kMeasurements = 50;
  struct Timing {
    Clock::duration total{};
    size_t measurements = 0;
    bool decided = false;
  };

  const Candidate& choose() {
    if (candidates_.empty()) throwError("AutoTuner::run: there are no candidates");
    for (const Candidate& candidate : candidates_) {
      if (timings_[candidate.hash].measurements < kMeasurements) return candidate;
    }
    for (const Candidate& candidate : candidates_) timings_[candidate.hash].decided = true;
    return *std::min_element(candidates_.begin(), candidates_.end(), [&](auto& a, auto& b) {
      return timings_[a.hash].total < timings_[b.hash].total;
    });
  }

  std::vector<Candidate> candidates_;
  std::unordered_map<size_t, Timing> timings_;
  Clock::time_point started_;
  bool running_ = false;
};

}  // namespace weft
