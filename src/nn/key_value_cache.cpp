#include "weft/nn/key_value_cache.h"

#include "weft/operators.h"

namespace weft::nn {

Expr KeyValueCache::attend(const Expr& q, const Expr& k, const Expr& v,
                           const AttentionOptions& options) {
  if (!q || !k || !v) throwError("KeyValueCache: an operand is null");
  if (q->graph() && q->graph()->isTraining())
    throwError("KeyValueCache: it has no gradient; use an inference graph or setTraining(false)");
  const int batch = q->shape()[0];
  if (q->shape().size() != 3 || k->shape().size() != 3 || k->shape()[0] != batch ||
      v->shape() != k->shape() || (!rows_.empty() && std::ssize(rows_) != batch)) {
    throwError(
        "KeyValueCache: q ({}), k ({}) and v ({}) must be [batch, positions, width], with one "
        "batch throughout",
        q->shape(), k->shape(), v->shape());
  }
  // The first positions lie in order, and so can use the matrix products.
  Expr y = rows_.empty() ? attention(q, k, v, options) : nullptr;

  std::vector<std::vector<IndexType>> rows = rows_;
  rows.resize(batch);
  std::vector<IndexType> keyRows;
  auto next = static_cast<IndexType>(keys_.size());
  for (std::vector<IndexType>& own : rows) {
    for (int i = 0; i < k->shape()[1]; ++i) own.push_back(next++);
    keyRows.insert(keyRows.end(), own.begin(), own.end());
  }
  const Expr keys = keys_.append(flatten_2d(k));
  const Expr values = values_.append(flatten_2d(v));
  if (!y) {
    const AttentionLayout layout(q->graph(), std::vector<IndexType>(batch, q->shape()[1]),
                                 std::vector<IndexType>(batch, length() + k->shape()[1]), keyRows);
    y = reshape(packedAttention(flatten_2d(q), keys, values, layout, options), q->shape());
  }
  rows_ = std::move(rows);
  return y;
}

}  // namespace weft::nn
