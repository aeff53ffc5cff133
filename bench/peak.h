#pragma once

#include <cstddef>

/// The GFLOP/s that a loop of independent multiply-adds, on the widest vectors that the CPU has,
/// reaches on that many threads at once.
double measurePeak(size_t threads);
/// The same for products of bytes.
double measureInt8Peak(size_t threads);

/// More than the caches hold.
constexpr size_t kUncachedBytes = size_t{256} << 20;

/// The GB/s at which that many threads read their shares of that many bytes.
double measureBandwidth(size_t threads, size_t bytes);
