// What the engine asks of the processor outside its kernels, on x86-64 and on 64-bit ARM.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace weft {

#ifdef __x86_64__
constexpr uint64_t kFlushesDenormals = 0x8040;
inline uint64_t floatMode() { return _mm_getcsr(); }
inline void setFloatMode(uint64_t mode) { _mm_setcsr(mode); }
inline void pauseInSpin() { _mm_pause(); }
#else
constexpr uint64_t kFlushesDenormals = 1 << 24;
inline uint64_t floatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void setFloatMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
inline void pauseInSpin() { asm volatile("yield"); }
#endif

/// Flushes denormal floats to zero on this thread while it lives: arithmetic on them is many times
/// slower. Restores the caller's mode afterwards.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(floatMode()) { setFloatMode(saved_ | kFlushesDenormals); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { setFloatMode(saved_); }

 private:
  uint64_t saved_;
};

}  // namespace weft
