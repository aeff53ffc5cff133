#pragma once

#include <cstddef>

/// The GFLOP/s that a loop of independent multiply-adds, on the widest vectors that the CPU has,
/// reaches on that many threads at once.
double measurePeak(size_t threads);
