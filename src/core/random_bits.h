// Included by the per-instruction-set files, so its functions are local to each file.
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

/// The key for attention's dropout. The product spreads the bits of the seed, which are those of
/// two floats, over the whole key.
WEFT_HOST_DEVICE static inline uint64_t keyOfSeed(const uint32_t* seed) {
  return (uint64_t{seed[1]} << 32 | seed[0]) * 0x9e3779b97f4a7c15U;
}

/// Where the dropout of an attention weight draws its number: the key and the head in the high
/// half, and the query's row in the low half.
WEFT_HOST_DEVICE static inline int64_t positionOfWeight(int64_t queryRow, int64_t key, int64_t head,
                                                        int64_t heads) {
  return static_cast<int64_t>(static_cast<uint64_t>(key * heads + head) << 32) + queryRow;
}

}  // namespace weft::kernel
