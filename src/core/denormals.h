#pragma once

#include <xmmintrin.h>

namespace weft {

/// Flushes denormal floats to zero on this thread while it lives: arithmetic on them is many times
/// slower. Restores the caller's mode afterwards.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_;
};

}  // namespace weft
