#pragma once

#include <cstdint>

namespace weft {

/// 2^64 divided by the golden ratio: odd, with bits that show no pattern.
inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

/// Folds `value` into a running hash.
constexpr uint64_t hashStep(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * kGoldenGamma;
  return hash ^ (hash >> 29);
}

/// A bijection after which every output bit depends on every input bit.
constexpr uint64_t scramble(uint64_t value) {
  for (uint64_t round = 1; round <= 3; ++round) value = hashStep(value, round * kGoldenGamma);
  return value;
}

}  // namespace weft
