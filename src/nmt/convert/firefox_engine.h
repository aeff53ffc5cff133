#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "convert/firefox_product.h"
#include "options/parsed/firefox_shape.h"
#include "weft/attention.h"
#include "weft/nmt/shortlist.h"

namespace weft::nmt {

/// What follows a matrix's name in that of its activations' multiplier.
constexpr const char* kMultiplierSuffix = "_QuantMultA";

/// Translates as Firefox's engine does, to calibrate a model for it and to tell what that loses.
/// It searches greedily, and bans `<unk>`.
class FirefoxEngine {
 public:
  struct Search {
    Word end, unknown;
    /// May be null. Each sentence gets its own words, as if it were translated alone.
    const Shortlist* shortlist = nullptr;
    /// Is told the length of each output that is done.
    std::function<void(size_t)> onProgress;
  };

  /// In 8 bits, the items must have the multipliers of the activations.
  FirefoxEngine(FirefoxShape shape, const std::vector<io::Item>& items,
                FirefoxArithmetic arithmetic, size_t threads = 0);

  std::vector<Sentence> translate(const std::vector<Sentence>& sources, const Search& search);
  /// For each matrix, from what it has translated in float32.
  std::map<std::string, float> calibratedMultipliers() const;

 private:
  /// What a decoder's layer keeps from step to step.
  struct LayerState {
    Expr sourceKeys, sourceValues;
    /// An SSRU's, with a row for each sentence that goes on; or else the rows of all steps so far.
    Expr cell, keys, values;
  };
  struct Batch;

  Expr linear(const std::string& scope, const std::string& name, const Expr& x);
  Expr normalizedSum(const std::string& scope, const Expr& x, const Expr& y) const;
  Expr attend(const std::string& scope, const Expr& x, const Expr& keys, const Expr& values,
              const AttentionLayout& layout);
  Expr feedForward(const std::string& layer, const Expr& x);
  Expr recur(const std::string& layer, const Expr& x, LayerState& state);
  Expr embed(const std::string& table, const std::vector<Word>& words) const;

  void encode(Batch& batch);
  /// The logits of the next words of the sentences that go on.
  Expr step(Batch& batch);
  /// Adds those words, and leaves out the sentences that have ended.
  static void advance(Batch& batch, const Expr& logits, const Search& search);

  FirefoxShape shape_;
  Ptr<ExpressionGraph> graph_;
  std::map<std::string, FirefoxProduct> products_;
};

}  // namespace weft::nmt
