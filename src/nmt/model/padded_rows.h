#pragma once

#include <vector>

#include "weft/graph.h"

namespace weft::nmt {

/// Some sentences' rows of a matrix, each filled up to the longest.
struct PaddedRows {
  /// Those `chosen` of the sentences that lie back to back with these lengths.
  static PaddedRows ofSentences(const std::vector<IndexType>& lengths,
                                const std::vector<IndexType>& chosen);

  /// `{sentences, longest, width}`.
  Expr of(const Expr& matrix) const;
  /// `{sentences, longest}`: `real` for words, and `filler` after them.
  Expr mask(const Ptr<ExpressionGraph>& graph, float real, float filler) const;
  size_t longest() const;

  std::vector<std::vector<IndexType>> sentences;
};

/// 0, 1, ... below `count`.
std::vector<IndexType> firstRows(size_t count);

/// Joins them along the first axis, each filled up to the longest along the second.
Expr stackedWithFiller(std::vector<Expr> parts, float filler);

}  // namespace weft::nmt
