#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "model/parameter_trail.h"
#include "model/row_decoder.h"
#include "model/transformer_config.h"

namespace weft::nmt {

/// What the rows of a stack attend to.
struct Attended {
  const AttentionLayout* self = nullptr;
  /// If set, turns a layer's keys and values of these rows into those that `self` refers to.
  std::function<KeysAndValues(size_t layer, const KeysAndValues&)> remember;
  /// In place of those two: takes a layer's recurrence along the sentences, and gives its outputs.
  std::function<Expr(size_t layer, const RnnInputs&, const RnnStep&)> recur;
  /// For a decoder: the source, and the keys and values of it that a layer's queries attend to.
  const AttentionLayout* source = nullptr;
  std::function<KeysAndValues(size_t layer, const Expr& queries)> memory;
};

/// Builds the encoder, or the decoder, over some tokens, each a row at a position of its sentence.
/// Training passes whole sentences and decoding one position at a time, and then a `trail` for
/// `run`.
class TransformerStack {
 public:
  TransformerStack(Ptr<ExpressionGraph> graph, const TransformerConfig& config,
                   const TransformerConfig::Side& side, std::vector<IndexType> positions,
                   ParameterTrail* trail = nullptr);

  /// The last layer's output. In a decoder `words` are those before each position, and are not
  /// read at position 0.
  Expr run(const std::vector<Word>& words, const Attended& attended) const;
  /// A decoder's `Attended::memory`, from the encoder's output.
  KeysAndValues memoryOf(size_t layer, const Expr& encoded) const;

 private:
  /// The start of some parameters' names: the layer's number, if not 0, and what follows it.
  struct Scope {
    Scope operator+(const char* part) const;

    int number = 0;
    std::array<const char*, 3> parts{};
    /// Of the parameters' first values.
    float initScale = 1;
  };

  std::string nameOf(const Scope& scope) const;
  template <class Find>
  Expr parameter(const Find& find) const {
    return trail_ ? trail_->next(find) : find();
  }
  bool isDecoder() const { return &side_ == &config_.decoder; }
  Scope layerScope(size_t layer) const;
  Expr positionVectors() const;
  Expr embed(std::vector<Word> words) const;
  /// Without an `input` to add or mix in, this is the string before a sublayer.
  Expr process(const Scope& scope, const std::string& steps, Expr y, const Expr& input = {}) const;
  Expr dense(const Scope& scope, const std::string& name, const Expr& x, int width) const;
  KeysAndValues project(const Scope& scope, const Expr& x) const;
  Expr attend(
      const Scope& scope, const Expr& x, const AttentionLayout& layout, bool causal,
      const std::function<KeysAndValues(const Expr& prepared, const Expr& queries)>& memory) const;
  Expr lookBack(size_t layer, const Expr& x, const Attended& attended) const;
  Expr average(size_t layer, const Expr& x, const Attended& attended) const;
  Expr recur(size_t layer, const Expr& x, const Attended& attended) const;
  Expr feedForward(const Scope& scope, const Expr& x) const;

  Ptr<ExpressionGraph> graph_;
  const TransformerConfig& config_;
  const TransformerConfig::Side& side_;
  std::vector<IndexType> positions_;
  ParameterTrail* trail_;
};

}  // namespace weft::nmt
