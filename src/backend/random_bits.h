// Included by the per-instruction-set files, so its function is local to each file.
#pragma once

#include <cstdint>

#include "core/host_device.h"

namespace weft::kernel {

/// 24 random bits for a position, given as two halves. `Word` is uint32_t or a vector of them.
/// Two rounds of multiply and shift, each under its own half of the key.
template <class Word>
WEFT_HOST_DEVICE static Word randomBits(uint64_t key, Word low, uint32_t high) {
  Word bits = low;
  for (int round = 0; round < 2; ++round, key >>= 32) {
    bits = (bits ^ static_cast<uint32_t>(key)) + high;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  }
  return bits >> 8;
}

inline constexpr float kRandomBitsToUnit = 0x1p-24f;

/// Uniform on `[0, 1)`.
WEFT_HOST_DEVICE static inline float randomUnit(uint64_t key, int64_t position) {
  const uint32_t bits = randomBits(key, static_cast<uint32_t>(position), position >> 32);
  return static_cast<float>(bits) * kRandomBitsToUnit;
}

}  // namespace weft::kernel
