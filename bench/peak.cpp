#include "peak.h"

#include <atomic>
#include <chrono>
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

}  // namespace

double measurePeak(size_t threads) {
  std::atomic<double> operations = 0;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> workers(threads);
  for (std::thread& worker : workers) worker = std::thread([&] { operations += widestLoop(); });
  for (std::thread& worker : workers) worker.join();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return operations / taken.count();
}
