#pragma once

#include <string>
#include <vector>

#include "weft/graph.h"
#include "weft/nmt/corpus.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// The state of translating one batch a word at a time. Each call builds `{hypotheses, words}`
/// logits, and the caller runs `forward()` before the next. It lasts until the graph's `clear()`.
class Decoder {
 public:
  virtual ~Decoder() = default;
  /// For one empty hypothesis per sentence.
  virtual Expr first() = 0;
  /// Hypothesis `i` is now hypothesis `parents[i]` of the step before, followed by `words[i]`.
  virtual Expr next(const std::vector<IndexType>& parents, const std::vector<Word>& words) = 0;
  /// The last step's attention, `{hypotheses, at least the words of their longest source}`.
  virtual Expr alignment() { throwError("this model has no alignment with a source"); }
};

struct DecodingRequest {
  /// Unless it is empty, the logits are those of these words.
  std::vector<Word> shortlist;
  /// Whether `Decoder::alignment` will be called.
  bool alignment = false;
};

/// An architecture. Its parameters live in the graph, which creates those that it lacks.
/// Dropout is on while the graph `isTraining()`.
class Model {
 public:
  virtual ~Model() = default;
  /// One row per target word of the batch.
  virtual Expr logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const = 0;
  virtual UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph, const Sentences& source,
                                      const DecodingRequest& request) const = 0;

  /// The cross-entropy of each target word.
  Expr costs(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             float labelSmoothing = 0) const;
};

/// The model that the architecture options describe. `dim-vocabs` must hold the real sizes.
Ptr<Model> createModel(const Options& options);

/// Reads a model file into `graph` and returns its model. The architecture stored in the file
/// replaces that of `options`, unless they say `ignore-model-config`.
Ptr<Model> loadModel(const std::string& file, const Ptr<ExpressionGraph>& graph, Options& options);

/// A cost summed over some sentences.
struct CostTotal {
  /// `ce-sum`; `ce-mean` or `cross-entropy`, per sentence; `ce-mean-words`; or `perplexity`.
  double as(const std::string& metric) const;

  double cost = 0;
  size_t labels = 0;
  size_t sentences = 0;
};

/// The cross-entropy of a whole corpus, on an inference graph, which it clears.
CostTotal crossEntropy(const Model& model, const Ptr<ExpressionGraph>& graph,
                       const SentencePairs& corpus, const BatchOptions& batches = {});

}  // namespace weft::nmt
