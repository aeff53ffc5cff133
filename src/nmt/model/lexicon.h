// What all models share: their embedding tables, their output layer and their decoder's input.
#pragma once

#include <string>
#include <vector>

#include "weft/nmt/model.h"

namespace weft::nmt {

/// One of weft's own models, which computes the alignment only if it is given a place for it.
class AligningModel : public Model {
 public:
  Expr logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const final;
  Expr alignedLogits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                     Expr& alignment) const final;
  Expr costs(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             float labelSmoothing) const override;

 private:
  /// The logits as an OutputLayer gives them.
  virtual Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
                     Expr* alignment) const = 0;
};

struct EmbeddingTable {
  Expr matrix(const Ptr<ExpressionGraph>& graph) const;

  std::string name;
  int words = 0;
  int width = 0;
  /// Of whole words.
  float dropout = 0;
};

/// A matrix with a row per word, and a row of biases or null.
struct OutputLayer {
  /// In training they may have 16 bits, so that the loss reads no more.
  Expr logits(const Expr& hidden) const;

  Expr matrix;
  Expr bias;
  /// Unless it is 0, a logit `x` becomes `cap * tanh(x / cap)`.
  float cap = 0;
};

/// Tables of one name are tied.
struct Lexicon {
  bool hasTable(const std::string& name) const {
    return name == source.name || name == target.name || name == output.name;
  }
  OutputLayer outputLayer(const Ptr<ExpressionGraph>& graph) const;
  /// `scale` times the words' rows, with word dropout. With `startsBlank`, position 0 gets zeros.
  Expr embed(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
             const std::vector<Word>& words, const std::vector<IndexType>& positions,
             bool startsBlank) const;

  /// The same for words that are none at position 0, in decoding.
  Expr embed(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
             const Expr& words) const;

  EmbeddingTable source, target, output;
  /// Empty if there is none.
  std::string bias;
  float scale = 1;
  float logitCap = 0;
};

/// The output layer of each hypothesis of a Decoder, which its shortlist may restrict.
class OutputLayers {
 public:
  explicit OutputLayers(OutputLayer whole) : whole_(std::move(whole)) {}

  /// Checks the arguments of `Decoder::step`, and follows them.
  void advance(const std::vector<IndexType>& parents, const std::vector<Word>& words,
               const Arrivals& arrivals);
  Expr logits(const Expr& hidden) const;
  bool hasShortlists() const;

 private:
  /// A short list has a layer of its own. A long one picks its `columns` from the whole layer's.
  struct Restricted {
    OutputLayer layer;
    Ptr<const std::vector<Word>> columns;
  };

  Restricted restrictedTo(const std::vector<Word>& shortlist) const;
  Expr pickedLogits(const Expr& hidden, const std::vector<IndexType>& hypotheses) const;

  OutputLayer whole_;
  std::vector<Restricted> own_, next_;
};

/// Each word's position in its sentence.
std::vector<IndexType> positionsOf(const std::vector<IndexType>& lengths);
/// What a decoder reads to predict the batch's targets: each one's prompt, or else `start`, and
/// then all its words but the last. A language model reads the sources as its prompts.
Sentences decoderInputs(const SentencePairs& batch, Word start, bool readsSources = false);

}  // namespace weft::nmt
