#pragma once

#include <cstddef>

#include "weft/expr.h"

namespace weft::nn {

/// A matrix that grows by rows from one `forward()` of an inference graph to the next, such as a
/// decoder's keys. It lasts until the graph's `clear()`.
class RowCache {
 public:
  /// Returns the cache with `rows` after those it had; rows from `size()` on are unspecified.
  /// Drop the result before the next call, which then appends without copying.
  Expr append(const Expr& rows);
  size_t size() const { return used_; }

 private:
  Expr storage_;
  size_t used_ = 0;
};

}  // namespace weft::nn
