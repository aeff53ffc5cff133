// Multi-head attention over sequences that lie back to back in a matrix, with no padding.
#pragma once

#include <vector>

#include "weft/graph.h"

namespace weft {

/// Which queries see which keys. Sequence `s` owns the next `queryLengths[s]` query rows and the
/// next `keyLengths[s]` keys (at least one). It lasts until the graph's `clear()`, and any number
/// of layers may share it.
class AttentionLayout {
 public:
  /// The keys are the rows of `k` and `v`, in order.
  AttentionLayout(const Ptr<ExpressionGraph>& graph, const std::vector<IndexType>& queryLengths,
                  const std::vector<IndexType>& keyLengths);
  /// Key `i` is row `keyRows[i]` of `k` and `v`, so that sequences can share the rows of a cache.
  /// For decoding: attention over such a layout has no gradient.
  AttentionLayout(const Ptr<ExpressionGraph>& graph, const std::vector<IndexType>& queryLengths,
                  const std::vector<IndexType>& keyLengths, const std::vector<IndexType>& keyRows);

 private:
  friend struct AttentionBuilder;
  Expr offsets_;
  Expr keyRows_;
  size_t queries_ = 0;
  size_t keys_ = 0;
  size_t pairs_ = 0;
  size_t rowsNeeded_ = 0;
  bool fitsCausal_ = true;
};

struct AttentionOptions {
  /// Head `j` owns the `j`-th of this many equal blocks of columns.
  int heads = 1;
  /// A query sees no key after its own position. Queries are the last positions of their keys.
  bool causal = false;
  /// Multiplies the scores; 0 means one over the square root of a head's width.
  float scale = 0;
  /// The share of attention weights to drop, each drawn on its own.
  float dropout = 0;
};

/// `softmax(scale * q * k^T) * v` per sequence and head, as one kernel. `q`, `k` and `v` are
/// `{rows, width}`; the result has `q`'s shape. A sequence's result does not depend on the others.
Expr packedAttention(Expr q, Expr k, Expr v, const AttentionLayout& layout,
                     const AttentionOptions& options = {});

/// `a` with `source` written over the positions from `begin` on along `axis`. If nothing else
/// needs `a`, its memory is reused, so `cache = overwrite(cache, 0, used, rows)` on an inference
/// graph appends to a cache without copying it.
Expr overwrite(Expr a, int axis, size_t begin, Expr source);

}  // namespace weft
