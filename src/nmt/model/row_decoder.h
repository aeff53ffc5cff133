// The bookkeeping of a decoder that works on rows without padding.
#pragma once

#include <vector>

#include "model/attention_cache.h"
#include "model/lexicon.h"
#include "weft/attention.h"

namespace weft::nmt {

/// Keeps track of each hypothesis's source, shortlist and ancestors. Subclasses build the layers.
class RowDecoder : public Decoder {
 public:
  Expr step(const std::vector<IndexType>& parents, const std::vector<Word>& words,
            const Arrivals& arrivals) final;

 protected:
  RowDecoder(Ptr<ExpressionGraph> owner, const DecodingRequest& request, OutputLayer output);

  /// Returns what the output layer reads. `words` is 0 for the hypotheses of the `arrivals`.
  virtual Expr hidden(const std::vector<IndexType>& parents, const std::vector<Word>& words,
                      const Sentences& arrivals) = 0;

  /// For attention to an AttentionCache that gets a row per hypothesis at `ownPlaces`. Call it once
  /// a step.
  AttentionLayout selfLayout(const std::vector<IndexType>& parents);
  /// For attention to one that has got the arrivals' words at `arrivalPlaces`.
  AttentionLayout sourceLayout() const;
  /// The weights of the first head's attention to the source.
  Expr firstHeadWeights(const Expr& queries, const Expr& keys, int headWidth, float scale) const;

  Ptr<ExpressionGraph> graph;
  /// How many words each hypothesis has.
  std::vector<IndexType> positions;
  CachePlaces ownPlaces;
  CachePlaces arrivalPlaces;

 private:
  struct Source {
    std::vector<IndexType> rows;
    OutputLayer output;
  };

  void admit(const Arrivals& arrivals);
  Expr logitsOf(const Expr& top) const;

  OutputLayer output_;
  /// Of each hypothesis.
  std::vector<Ptr<const Source>> sources_;
  CacheRows sourceRows_;
  CacheRows ownRows_;
  /// The hypotheses' rows of the caches, one per position, and where each one's start.
  std::vector<IndexType> ancestors_;
  std::vector<size_t> firstAncestors_;
};

void requirePairs(const SentencePairs& batch);

}  // namespace weft::nmt
