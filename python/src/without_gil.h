#pragma once

#include <chrono>
#include <thread>

#include "casters.h"

namespace weft::python {

/// Spans long work, during which other Python threads run.
class WithoutGil {
 public:
  /// Has the interpreter's exit wait for all such work to stop.
  static void prepareForExit();
  /// Whether the exit has begun, so that the thread will never come back from such work.
  static bool isCutOff(std::thread::id thread);

  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Throws what a signal's handler raises, or an Error at the interpreter's exit. Any thread may
  /// call it.
  void poll();

 private:
  PyThreadState* state_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point lastHeard_ = std::chrono::steady_clock::now();
};

}  // namespace weft::python
