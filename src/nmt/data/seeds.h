#pragma once

#include <cstdint>

namespace weft::nmt {

/// An unrelated seed for each `stream`, and a different one (SplitMix64). Checkpoints count on
/// these very numbers.
constexpr uint64_t seedOf(uint64_t seed, uint64_t stream) {
  uint64_t bits = seed + (stream + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

}  // namespace weft::nmt
