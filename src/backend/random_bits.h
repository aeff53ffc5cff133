// Included by the per-instruction-set files, so its function is local to each file.
#pragma once

#include <cstdint>

namespace weft::kernel {

/// 24 random bits for a position, given as two halves. `Word` is uint32_t or a vector of them.
/// Two rounds of multiply and shift, each under its own half of the key.
template <class Word>
static Word randomBits(uint64_t key, Word low, uint32_t high) {
  Word bits = low;
  for (int round = 0; round < 2; ++round, key >>= 32) {
    bits = (bits ^ static_cast<uint32_t>(key)) + high;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  }
  return bits >> 8;
}

inline constexpr float kRandomBitsToUnit = 0x1p-24f;

}  // namespace weft::kernel
