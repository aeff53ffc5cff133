// Index arithmetic and checks that the back ends share.
#pragma once

#include "backend/kernels.h"
#include "core/random_bits.h"

namespace weft::kernel {

inline void checkIndices(const uint32_t* indices, int64_t count, int64_t extent) {
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] >= extent) {
      // No extent reaches 2^31, so such an index was negative before it became unsigned.
      throwError("index {} at position {} is outside an axis of extent {}",
                 static_cast<int32_t>(indices[i]), i, extent);
    }
  }
}

inline int64_t indexCount(const Indexing& at) {
  return (at.perOuter ? at.outer : 1) * at.count * (at.perInner ? at.inner : 1);
}

inline void checkIndices(const Indexing& at) {
  checkIndices(at.indices, indexCount(at), at.extent);
}

/// The index of list position `(o, j, i)`.
WEFT_HOST_DEVICE inline uint32_t indexAt(const Indexing& at, int64_t o, int64_t j, int64_t i) {
  const int64_t slot = (at.perOuter ? o * at.count : 0) + j;
  return at.indices[at.perInner ? slot * at.inner + i : slot];
}

/// The table position that it is linked to.
inline int64_t tablePosition(const Indexing& at, int64_t o, int64_t j, int64_t i) {
  return (o * at.extent + indexAt(at, o, j, i)) * at.inner + i;
}

struct SequenceStart {
  int64_t query, key;
};

WEFT_HOST_DEVICE inline int64_t sequenceCount(const Attention& a) { return a.starts[0]; }

WEFT_HOST_DEVICE inline SequenceStart startOf(const Attention& a, int64_t sequence) {
  return {a.starts[1 + 2 * sequence], a.starts[2 + 2 * sequence]};
}

/// Where the rows that no sequence owns begin.
WEFT_HOST_DEVICE inline SequenceStart endOfSequences(const Attention& a) {
  return startOf(a, sequenceCount(a));
}

WEFT_HOST_DEVICE inline uint64_t dropoutKeyOf(const Attention& a) {
  return a.seed ? keyOfSeed(a.seed) : 0;
}

inline int64_t scoreCount(const AttentionGrad& grad) {
  return grad.forward.sequences * grad.forward.heads * grad.forward.longestQuery * grad.longestKeys;
}

/// One head of one sequence of an Attention.
struct Head {
  WEFT_HOST_DEVICE Head(const Attention& a, int64_t sequenceNumber, int64_t headNumber)
      : sequence(sequenceNumber),
        head(headNumber),
        heads(a.heads),
        start(startOf(a, sequence)),
        queries(startOf(a, sequence + 1).query - start.query),
        keys(startOf(a, sequence + 1).key - start.key),
        rowStride(a.heads * a.headWidth),
        column(head * a.headWidth),
        keyStride(a.keyHeads * a.headWidth),
        keyColumn(head / (a.heads / a.keyHeads) * a.headWidth),
        firstMask(sequence * a.maskStrides[0] + head * a.maskStrides[1]),
        firstHighest(2 * head * a.queries + start.query),
        firstLogSum(firstHighest + a.queries),
        firstSeen(a.window > 0 ? keys - queries - a.window + 1 : -queries),
        endSeen(a.causal       ? keys - queries + 1
                : a.window > 0 ? keys - queries + a.window
                               : keys),
        keyRows(a.keyRows ? a.keyRows + start.key : nullptr) {}

  WEFT_HOST_DEVICE int64_t queryOffset(int64_t i) const {
    return (start.query + i) * rowStride + column;
  }
  WEFT_HOST_DEVICE int64_t keyOffset(int64_t j) const {
    return (keyRows ? keyRows[j] : start.key + j) * keyStride + keyColumn;
  }
  WEFT_HOST_DEVICE int64_t scoreOffset(const AttentionGrad& grad, int64_t i) const {
    return ((sequence * heads + head) * grad.forward.longestQuery + i) * grad.longestKeys;
  }

  /// Query `i` sees the keys from the first of these up to the second, and at least one.
  WEFT_HOST_DEVICE int64_t firstKeyOf(int64_t i) const {
    return firstSeen + i > 0 ? firstSeen + i : 0;
  }
  WEFT_HOST_DEVICE int64_t endKeyOf(int64_t i) const {
    return endSeen + i < keys ? endSeen + i : keys;
  }

  WEFT_HOST_DEVICE int64_t dropoutPosition(int64_t i, int64_t j) const {
    return positionOfWeight(start.query + i, j, head, heads);
  }

  int64_t sequence, head, heads;
  SequenceStart start;
  int64_t queries, keys, rowStride, column, keyStride, keyColumn;
  int64_t firstMask, firstHighest, firstLogSum;
  /// The band of keys that query 0 sees, which moves on by one with each query. It may reach
  /// past either end of the keys.
  int64_t firstSeen, endSeen;
  const uint32_t* keyRows;
};

}  // namespace weft::kernel
