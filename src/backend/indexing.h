// Index arithmetic and checks that the back ends share.
#pragma once

#include "backend/kernels.h"

namespace weft::kernel {

inline void checkIndices(const uint32_t* indices, int64_t count, int64_t extent) {
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] >= extent) {
      throwError("index {} at position {} is outside an axis of extent {}", indices[i], i, extent);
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

/// One head of one sequence of an Attention.
struct Head {
  WEFT_HOST_DEVICE Head(const Attention& a, int64_t number)
      : Head(a, number / a.heads, number % a.heads) {}
  WEFT_HOST_DEVICE Head(const Attention& a, int64_t sequence, int64_t head)
      : start(a.starts[sequence]),
        queries(a.starts[sequence + 1].query - start.query),
        keys(a.starts[sequence + 1].key - start.key),
        rowStride(a.heads * a.headWidth),
        column(head * a.headWidth),
        keyStride(a.keyHeads * a.headWidth),
        keyColumn(head / (a.heads / a.keyHeads) * a.headWidth),
        firstWeight(start.pair * a.heads + head * queries * keys),
        firstMask(sequence * a.maskStrides[0] + head * a.maskStrides[1]),
        keyRows(a.keyRows ? a.keyRows + start.key : nullptr),
        causal(a.causal),
        sharesEarlierKeys(head % (a.heads / a.keyHeads) != 0) {}

  WEFT_HOST_DEVICE int64_t queryOffset(int64_t i) const {
    return (start.query + i) * rowStride + column;
  }
  WEFT_HOST_DEVICE int64_t keyOffset(int64_t j) const {
    return (keyRows ? keyRows[j] : start.key + j) * keyStride + keyColumn;
  }
  WEFT_HOST_DEVICE int64_t keysSeenBy(int64_t query) const {
    return causal ? keys - queries + query + 1 : keys;
  }

  SequenceStart start;
  int64_t queries, keys, rowStride, column, keyStride, keyColumn, firstWeight, firstMask;
  const uint32_t* keyRows;
  bool causal, sharesEarlierKeys;
};

}  // namespace weft::kernel
