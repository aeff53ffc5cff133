#include "weft/nn/key_value_cache.h"

#include <numeric>

#include "weft/operators.h"

namespace weft::nn {

Expr KeyValueCache::attend(const Expr& q, const Expr& k, const Expr& v,
                           const AttentionOptions& options) {
  if (!q || !k || !v) throwError("KeyValueCache: an operand is null");
  if (q->graph() && q->graph()->isTraining())
    throwError("KeyValueCache: it has no gradient; use an inference graph or setTraining(false)");
  const int batch = q->shape()[0];
  if (q->shape().size() != 3 || k->shape().size() != 3 || k->shape()[0] != batch ||
      v->shape() != k->shape() || (length() > 0 && std::ssize(rows_) != batch)) {
    throwError(
        "KeyValueCache: q ({}), k ({}) and v ({}) must be [batch, positions, width], with one "
        "batch throughout",
        q->shape(), k->shape(), v->shape());
  }
  // The first positions lie in order, and so can use the matrix products.
  Expr y = length() == 0 ? attention(q, k, v, options) : nullptr;

  SequenceRows rows = rows_;
  std::vector<IndexType> same(rows.size());
  std::iota(same.begin(), same.end(), 0);
  const CacheSlots slots =
      rows.advance(q->graph(), same, std::vector<IndexType>(batch, k->shape()[1]));
  const Expr keys = keys_.write(slots, flatten_2d(k));
  const Expr values = values_.write(slots, flatten_2d(v));
  if (!y) {
    const AttentionLayout layout =
        rows.layout(q->graph(), std::vector<IndexType>(batch, q->shape()[1]));
    y = reshape(packedAttention(flatten_2d(q), keys, values, layout, options), q->shape());
  }
  rows_ = std::move(rows);
  return y;
}

}  // namespace weft::nn
