#pragma once

#include <optional>
#include <string>

#include "weft/nmt/model.h"

namespace weft::nmt {

/// What a stored Transformer can ask for that Marian's options cannot say.
struct TransformerTraits {
  float normEpsilon = 1e-6f;
  bool scalesEmbeddings = true;
  /// If not 0, positions come from a table of that many rows: `Wpos`, or one for each side.
  int positionRows = 0;
  bool sharesPositions = true;
  /// The decoder's first input, in place of zeros.
  std::optional<Word> startWord;
};

/// Under the names of Hugging Face's config.json.
struct T5Config {
  int words, width, heads, headWidth, ffnWidth, encoderLayers, decoderLayers, buckets, maxDistance;
  float normEpsilon;
  /// `relu`, `gelu` (exact), `gelu_new` (tanh) or `silu`.
  std::string activation;
  bool isGated, hasOutputMatrix, scalesOutput;
  Word startWord;
  float dropout = 0, attentionDropout = 0, ffnDropout = 0;
};

/// One of weft's own, which computes the alignment only if it is given a place for it.
class AligningModel : public Model {
 public:
  Expr logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const final {
    return build(graph, batch, nullptr);
  }
  Expr alignedLogits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                     Expr& alignment) const final {
    return build(graph, batch, &alignment);
  }

 private:
  virtual Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                     Expr* alignment) const = 0;
};

Ptr<Model> createTransformer(const Options& options, const TransformerTraits& traits = {});
Ptr<Model> createS2s(const Options& options);
/// Its parameters have Hugging Face's names.
Ptr<Model> createT5(const T5Config& config);

}  // namespace weft::nmt
