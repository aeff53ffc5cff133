// The bookkeeping of a decoder that works on rows without padding.
#pragma once

#include <vector>

#include "weft/attention.h"
#include "weft/nmt/model.h"
#include "weft/nn/row_cache.h"

namespace weft::nmt {

struct KeysAndValues {
  Expr keys;
  Expr values;
};

/// Keys and values are appended and never moved: each hypothesis lists its own rows.
struct AttentionCache {
  KeysAndValues append(const KeysAndValues& own) {
    return {keys.append(own.keys), values.append(own.values)};
  }

  nn::RowCache keys;
  nn::RowCache values;
};

/// Some sentences' rows of a matrix, each filled up to the longest.
struct PaddedRows {
  /// `{sentences, longest, width}`.
  Expr of(const Expr& matrix) const;
  /// `{sentences, longest}`: `real` for words, and `filler` after them.
  Expr mask(const Ptr<ExpressionGraph>& graph, float real, float filler) const;

  std::vector<IndexType> firsts;
  std::vector<IndexType> lengths;
};

/// Keeps track of each hypothesis's source and ancestors. Subclasses build one step.
class RowDecoder : public Decoder {
 public:
  Expr first() final;
  Expr next(const std::vector<IndexType>& parents, const std::vector<Word>& words) final;

 protected:
  RowDecoder(Ptr<ExpressionGraph> owner, const Sentences& source);

  /// At position 0 there are no `parents`, and the `words` are all 0.
  virtual Expr step(const std::vector<IndexType>& parents, const std::vector<Word>& words) = 0;

  /// For attention to an AttentionCache that gets one row per hypothesis and step. Call it once a
  /// step.
  AttentionLayout selfLayout();
  AttentionLayout sourceLayout() const;
  /// The weights of the first head's attention to the source.
  Expr firstHeadWeights(const Expr& queries, const Expr& keys, int headWidth, float scale) const;

  Ptr<ExpressionGraph> graph;
  size_t position = 0;
  /// Each hypothesis's rows of the encoded source.
  PaddedRows sources;

 private:
  std::vector<IndexType> parents_;
  /// For each hypothesis, its rows of the caches, one per position.
  std::vector<IndexType> ancestors_;
  IndexType cachedRows_ = 0;
};

PaddedRows rowsOfSentences(const std::vector<IndexType>& lengths,
                           const std::vector<IndexType>& chosen);
void requirePairs(const SentencePairs& batch);

}  // namespace weft::nmt
