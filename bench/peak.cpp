#include "peak.h"

#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

namespace {

constexpr long kIterations = 20'000'000;
// Two units with a latency of four or five cycles need ten chains in flight.
constexpr int kChains = 12;

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

std::atomic<float> sink;  // keeps the loops from being optimized away

// Returns the operations done. The compiler fuses `x * a + b` where the caller's target can.
template <class Vector>
[[gnu::always_inline]] inline double multiplyAdds() {
  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  const Vector a = Vector{} + (sink * 0 + 0.5f);
  const Vector b = Vector{} + (sink * 0 + 1);
  Vector chains[kChains];
#pragma GCC unroll kChains
  for (int c = 0; c < kChains; ++c) chains[c] = a * static_cast<float>(c);
  for (long i = 0; i < kIterations; ++i) {
#pragma GCC unroll kChains
    for (Vector& x : chains) x = x * a + b;
  }
  Vector total{};
#pragma GCC unroll kChains
  for (const Vector& x : chains) total += x;
  for (int lane = 0; lane < kLanes; ++lane) sink = total[lane];
  return 2.0 * kLanes * kChains * kIterations;
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double withAvx512() { return multiplyAdds<Floats16>(); }
[[gnu::target("avx2,fma")]] double withAvx2() { return multiplyAdds<Floats8>(); }
#endif

double widestLoop() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return withAvx512();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return withAvx2();
#endif
  return multiplyAdds<Floats4>();
}

#if defined(__x86_64__)
// In assembly, which no compiler shortens. Without VNNI, sums of 16 bits are the most that can be.
#define BYTE_LOOP(Vector, instructions)                                                          \
  const Vector a{};                                                                              \
  Vector pairs{};                                                                                \
  Vector chains[kChains] = {};                                                                   \
  for (long i = 0; i < kIterations; ++i) {                                                       \
    _Pragma("GCC unroll kChains") for (Vector & x : chains) asm volatile(instructions : "+v"(x), \
                                                                         "=&v"(pairs) : "v"(a)); \
  }                                                                                              \
  return 2.0 * sizeof(Vector) * kChains * kIterations

[[gnu::target("avx512f")]] double bytesWithVnni() { BYTE_LOOP(Floats16, "vpdpbusd %2, %2, %0"); }
[[gnu::target("avx512f")]] double bytesWithAvx512() {
  BYTE_LOOP(Floats16, "vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0");
}
[[gnu::target("avx2")]] double bytesWithAvx2() {
  BYTE_LOOP(Floats8, "vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0");
}
#endif

double widestByteLoop() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vnni")) return bytesWithVnni();
  if (__builtin_cpu_supports("avx512bw")) return bytesWithAvx512();
  if (__builtin_cpu_supports("avx2")) return bytesWithAvx2();
#endif
  return widestLoop();
}

// One word of each cache line, from several places at once, which is the fastest way to read.
double readLines(const char* first, size_t bytes) {
  constexpr size_t kStreams = 4;
  const size_t part = bytes / kStreams;
  char total = 0;
  for (size_t at = 0; at < part; at += 64) {
#pragma GCC unroll 4
    for (size_t stream = 0; stream < kStreams; ++stream)
      total = static_cast<char>(total ^ first[stream * part + at]);
  }
  sink = total;
  return static_cast<double>(bytes);
}

/// What `work(thread)` returns, summed over the threads, per nanosecond.
template <class Work>
double rateOf(size_t threads, const Work& work) {
  std::atomic<double> done = 0;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> workers;
  for (size_t i = 1; i < threads; ++i) workers.emplace_back([&, i] { done += work(i); });
  done += work(0);
  for (std::thread& worker : workers) worker.join();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return done / taken.count();
}

}  // namespace

double measurePeak(size_t threads) {
  return rateOf(threads, [](size_t) { return widestLoop(); });
}

double measureInt8Peak(size_t threads) {
  return rateOf(threads, [](size_t) { return widestByteLoop(); });
}

double measureBandwidth(size_t threads, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const std::unique_ptr<char, decltype(&std::free)> memory(
      static_cast<char*>(std::aligned_alloc(kHugePage, bytes)), std::free);
  madvise(memory.get(), bytes, MADV_HUGEPAGE);
  std::memset(memory.get(), 1, bytes);
  const auto read = [&](size_t i) {
    return readLines(memory.get() + i * (bytes / threads), bytes / threads);
  };
  rateOf(threads, read);  // writes back what filling it left in the caches
  return rateOf(threads, read);
}
