#pragma once

#include <memory>
#include <random>
#include <vector>

#include "tokens/json/document.h"
#include "tokens/json/pre_tokenizer.h"
#include "tokens/json/token_table.h"

namespace weft::nmt::json_tokens {

struct Sampling {
  float alpha = 0;
  /// Null asks for the best cut.
  std::mt19937_64* random = nullptr;

  /// From 0 up to 1, and the same with every standard library.
  double draw() const { return static_cast<double>((*random)() >> 11) * 0x1p-53; }
};

/// Cuts chunks into tokens.
class SubwordModel {
 public:
  virtual ~SubwordModel() = default;

  /// Appends to `words`. No chunk may reach 4 GiB.
  virtual void cut(const Chunks& chunks, Sampling sampling, std::vector<Word>& words) const = 0;
  /// It may be kNoWord.
  virtual Word unknown() const = 0;
};

/// The table must outlive the model.
std::unique_ptr<SubwordModel> makeUnigram(const Setting& model, const TokenTable& table,
                                          std::vector<double> scores);
std::unique_ptr<SubwordModel> makeBpe(const Setting& model, const TokenTable& table,
                                      const MergeList& merges);

}  // namespace weft::nmt::json_tokens
