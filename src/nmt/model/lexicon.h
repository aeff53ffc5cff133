// The two ends of every Marian model: its embedding tables and its output layer.
#pragma once

#include <string>
#include <vector>

#include "weft/nmt/model.h"

namespace weft::nmt {

/// Whether the model has a single stream of text, and no encoder.
bool isLanguageModel(const Options& options);

struct EmbeddingTable {
  Expr matrix(const Ptr<ExpressionGraph>& graph) const;

  std::string name;
  int words = 0;
  int width = 0;
  /// Of whole words.
  float dropout = 0;
  bool isOutputToo = false;
};

/// A matrix with a row per word, and a row of biases or null.
struct OutputLayer {
  /// For an inference graph.
  OutputLayer restrictedTo(const std::vector<Word>& shortlist) const;
  Expr logits(const Expr& hidden) const;

  Expr matrix;
  Expr bias;
};

struct Lexicon {
  /// `outputName` starts the names of the output layer's parameters.
  Lexicon(const Options& options, const std::string& outputName);

  OutputLayer outputLayer(const Ptr<ExpressionGraph>& graph) const;

  EmbeddingTable source, target, output;
  /// Empty if there is none.
  std::string bias;
};

/// Each word's position in its sentence.
std::vector<IndexType> positionsOf(const std::vector<IndexType>& lengths);
/// The word before each; at the start of a sentence it is unspecified.
std::vector<Word> previousWords(const Sentences& sentences);
/// Dropout with one mask, over positions and `width` features, for all sentences.
Expr dropShared(const Expr& x, float rate, const std::vector<IndexType>& positions, int width);
/// Where gradient checkpointing keeps a value.
Expr checkpointed(const Expr& x);
/// The words' rows of an embedding table.
Expr lookUp(const Expr& table, const std::vector<Word>& words, bool isOutputToo);
/// `scale` times the words' rows, with word dropout. With `startsBlank`, position 0 gets zeros.
Expr embedWords(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
                const std::vector<Word>& words, const std::vector<IndexType>& positions,
                float scale, bool startsBlank);

}  // namespace weft::nmt
