#pragma once

#include <vector>

#include "weft/graph.h"

namespace weft::nmt {

struct KeysAndValues {
  Expr keys;
  Expr values;
};

/// Where new rows go, in all the caches of a decoder.
struct CachePlaces {
  Expr rows;
  int capacity = 0;
};

/// Gives out the lowest rows that nobody holds, so that little of a cache's room is ever touched.
class CacheRows {
 public:
  explicit CacheRows(size_t capacity);

  /// A row is free at the next `take`, unless it is held before that.
  void hold(IndexType row) { isHeld_[row] = 1; }
  std::vector<IndexType> take(size_t count);
  int capacity() const { return static_cast<int>(capacity_); }

 private:
  std::vector<uint8_t> isHeld_;
  size_t capacity_;
};

/// One layer's keys and values. They are written in place, and each hypothesis lists its own rows.
class AttentionCache {
 public:
  /// Drop the result before the next call, which then copies nothing unless the capacity has grown.
  const KeysAndValues& write(const CachePlaces& places, const KeysAndValues& own);
  const KeysAndValues& contents() const { return contents_; }

 private:
  KeysAndValues contents_;
};

}  // namespace weft::nmt
