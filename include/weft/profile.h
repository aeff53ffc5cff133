#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace weft {

/// Times kernels: pass one to `Backend::setProfile`. It belongs to one thread at a time.
class Profile {
 public:
  using Clock = std::chrono::steady_clock;
  /// Later calls still count in the totals, but are left out of the trace.
  static constexpr size_t kMaxTraceEvents = 1'000'000;

  struct Total {
    std::string kernel;
    size_t calls = 0;
    double seconds = 0;
    double flops = 0;
    double bytes = 0;
  };

  void record(const char* kernel, Clock::time_point start, Clock::time_point end, double flops,
              double bytes);
  void clear();

  /// One entry per kernel, the most costly first.
  std::vector<Total> totals() const;
  /// The totals as text: calls, time, share, GFLOP/s and GB/s.
  std::string table() const;
  /// Every call, as JSON for chrome://tracing and Perfetto.
  std::string chromeTrace() const;

 private:
  struct Event {
    size_t kernel;
    Clock::time_point start, end;
    double flops, bytes;
  };
  std::vector<Total> totals_;
  std::vector<Event> events_;
};

/// After `node->record(recorder, hash, last)` the node's forward step is bracketed by `start` and
/// `stop`. Its backward step is preceded by `start` and, only if `last`, followed by `stop`.
class AutoTunerRecorder {
 public:
  virtual ~AutoTunerRecorder() = default;
  virtual void start(size_t hash) = 0;
  virtual void stop(size_t hash, bool last) = 0;
};

}  // namespace weft
