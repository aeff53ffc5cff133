#pragma once

#include "weft/nn/row_cache.h"

namespace weft::nn {

/// One attention layer's keys and values, for decoding step by step. They are appended in place,
/// in memory that grows by half when it is full. It lasts until the graph's `clear()`, and the
/// graph must not be training.
class KeyValueCache {
 public:
  /// Appends `k` and `v`, and returns the `attention` of `q` to all positions so far. The three are
  /// `{batch, new positions, width}`.
  Expr attend(const Expr& q, const Expr& k, const Expr& v, const AttentionOptions& options = {});
  /// The positions so far.
  int length() const { return rows_.size() == 0 ? 0 : static_cast<int>(rows_[0].size()); }

 private:
  RowCache keys_;
  RowCache values_;
  SequenceRows rows_;
};

}  // namespace weft::nn
