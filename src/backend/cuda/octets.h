// Eight neighbouring elements, which a thread moves 16 bytes at a time wherever they are aligned.
#pragma once

#include "backend/cuda/elements.h"

namespace weft::kernel::cuda {

inline constexpr int kOctet = 8;

/// A compiled program may know that each of its octets is whole and aligned, or else empty. Its
/// loads then have no branches, which would make each wait for the one before.
#ifdef WEFT_WHOLE_OCTETS
inline constexpr bool kAreOctetsWhole = true;
#else
inline constexpr bool kAreOctetsWhole = false;
#endif

struct Octet {
  __device__ float& operator[](int i) { return lanes[i]; }
  __device__ float operator[](int i) const { return lanes[i]; }
  float lanes[kOctet];
};

/// Half of one.
struct alignas(16) Quad {
  float lanes[4];
};

/// One in a 16-bit float.
struct alignas(16) NarrowOctet {
  uint32_t pairs[kOctet / 2];
};

/// How many elements an octet has, if `left` are left from its first on.
__device__ inline int upToOctet(int64_t left) {
  if (kAreOctetsWhole) return left > 0 ? kOctet : 0;
  return left >= kOctet ? kOctet : (left > 0 ? static_cast<int>(left) : 0);
}

__host__ __device__ inline bool isAligned(const void* start) {
  return reinterpret_cast<uintptr_t>(start) % sizeof(Quad) == 0;
}

__device__ inline bool isWhole(const void* start, int count) {
  return count == kOctet && (kAreOctetsWhole || isAligned(start));
}

/// Whether an octet that is not whole has that lane.
__device__ inline bool hasLane(int i, int count) { return !kAreOctetsWhole && i < count; }

__device__ inline Octet filledWith(float value) {
  return {{value, value, value, value, value, value, value, value}};
}

__device__ inline Octet joined(const Quad& low, const Quad& high) {
  Octet octet;
  for (int i = 0; i < 4; ++i) {
    octet[i] = low.lanes[i];
    octet[i + 4] = high.lanes[i];
  }
  return octet;
}

__device__ inline Quad halfOf(const Octet& octet, int half) {
  return {{octet[4 * half], octet[4 * half + 1], octet[4 * half + 2], octet[4 * half + 3]}};
}

template <class Narrow>
__device__ NarrowOctet narrowedOctet(const Octet& octet) {
  NarrowOctet narrow;
  for (int i = 0; i < kOctet / 2; ++i)
    narrow.pairs[i] = narrowedPair<Narrow>(octet[2 * i], octet[2 * i + 1]);
  return narrow;
}

template <class Narrow>
__device__ Octet widenedOctet(const NarrowOctet& narrow) {
  Octet octet;
  for (int i = 0; i < kOctet; ++i) {
    Narrow element;
    element.bits = static_cast<uint16_t>(narrow.pairs[i / 2] >> i % 2 * 16);
    octet[i] = widened(element);
  }
  return octet;
}

// In all loads, the lanes from `count` on are 0.

__device__ inline Octet loadFloats(const float* from, int count) {
  if (isWhole(from, count)) {
    const auto* quads = reinterpret_cast<const Quad*>(from);
    const Quad low = quads[0];
    const Quad high = quads[1];
    return joined(low, high);
  }
  Octet octet;
  for (int i = 0; i < kOctet; ++i) octet[i] = hasLane(i, count) ? from[i] : 0;
  return octet;
}

__device__ inline void storeFloats(float* to, int count, const Octet& octet) {
  if (isWhole(to, count)) {
    for (int half = 0; half < 2; ++half) reinterpret_cast<Quad*>(to)[half] = halfOf(octet, half);
    return;
  }
  for (int i = 0; i < kOctet; ++i) {
    if (hasLane(i, count)) to[i] = octet[i];
  }
}

__device__ inline NarrowOctet loadNarrow(const void* array, int64_t first, int count) {
  const uint16_t* from = static_cast<const uint16_t*>(array) + first;
  if (isWhole(from, count)) return *reinterpret_cast<const NarrowOctet*>(from);
  NarrowOctet narrow{};
  for (int i = 0; i < kOctet; ++i) {
    if (hasLane(i, count)) narrow.pairs[i / 2] |= uint32_t{from[i]} << i % 2 * 16;
  }
  return narrow;
}

__device__ inline void storeNarrow(void* array, int64_t first, int count,
                                   const NarrowOctet& narrow) {
  uint16_t* to = static_cast<uint16_t*>(array) + first;
  if (isWhole(to, count)) {
    *reinterpret_cast<NarrowOctet*>(to) = narrow;
    return;
  }
  for (int i = 0; i < kOctet; ++i) {
    if (hasLane(i, count)) to[i] = static_cast<uint16_t>(narrow.pairs[i / 2] >> i % 2 * 16);
  }
}

// These take an array of float32 or of a 16-bit float.

__device__ inline Octet loadOctet(const void* array, Type type, int64_t first, int count) {
  if (type == Type::float32) return loadFloats(static_cast<const float*>(array) + first, count);
  const NarrowOctet narrow = loadNarrow(array, first, count);
  return type == Type::float16 ? widenedOctet<float16>(narrow) : widenedOctet<bfloat16>(narrow);
}

__device__ inline void storeOctet(void* array, Type type, int64_t first, int count,
                                  const Octet& octet) {
  if (type == Type::float32) return storeFloats(static_cast<float*>(array) + first, count, octet);
  storeNarrow(
      array, first, count,
      type == Type::float16 ? narrowedOctet<float16>(octet) : narrowedOctet<bfloat16>(octet));
}

/// From an array of `Narrow` itself, or of float32.
template <class Narrow>
__device__ NarrowOctet loadAs(const void* array, Type type, int64_t first, int count) {
  if (type != Type::float32) return loadNarrow(array, first, count);
  return narrowedOctet<Narrow>(loadFloats(static_cast<const float*>(array) + first, count));
}

__device__ inline Octet roundedTo(Type type, const Octet& octet) {
  if (type == Type::float32) return octet;
  return type == Type::float16 ? widenedOctet<float16>(narrowedOctet<float16>(octet))
                               : widenedOctet<bfloat16>(narrowedOctet<bfloat16>(octet));
}

/// Calls `visit(first, count)` for this thread's share of a row that its team takes.
template <class Visit>
__device__ void forEachOctet(int64_t columns, const Visit& visit) {
  for (const int64_t octet : Share(divideUp(columns, kOctet)))
    visit(kOctet * octet, upToOctet(columns - kOctet * octet));
}

}  // namespace weft::kernel::cuda
