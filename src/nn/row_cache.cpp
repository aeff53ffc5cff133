#include "weft/nn/row_cache.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "weft/attention.h"

namespace weft::nn {

Expr RowCache::append(const Expr& rows) {
  const Shape& shape = rows->shape();
  if (shape.size() != 2) throwError("RowCache: rows must be a matrix, not {}", shape);
  const size_t needed = used_ + shape[0];
  const size_t capacity = storage_ ? storage_->shape()[0] : 0;
  if (needed > capacity) {
    const size_t grown = std::min<size_t>(needed + needed / 2, INT_MAX);
    Expr larger = rows->graph()->constant({static_cast<int>(grown), shape[1]}, inits::dummy(),
                                          rows->value_type());
    storage_ = storage_ ? overwrite(std::move(larger), 0, 0, storage_) : larger;
  }
  storage_ = overwrite(storage_, 0, used_, rows);
  used_ = needed;
  return storage_;
}

}  // namespace weft::nn
