#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tokens/pair_table.h"
#include "weft/nmt/corpus.h"

namespace weft::nmt {

/// IBM model 2 in one direction, with the prior of Dyer, Chahuneau and Smith (2013), which favours
/// the diagonal. Each word of one sentence is explained by one of the `given` sentence, or by none.
/// The end token of a sentence takes no part.
class IbmModel {
 public:
  static constexpr uint32_t kNoLink = UINT32_MAX;
  /// A word is explained by one of this many around the diagonal, so that a long line costs no more
  /// for each word than a short one.
  static constexpr size_t kBand = 128;

  /// `onProgress` is often told the fraction that is done. It may throw.
  IbmModel(const Sentences& given, const Sentences& explained,
           const std::function<void(double)>& onProgress);

  /// For each explained word, the position of its most likely cause, or `kNoLink`.
  std::vector<uint32_t> links(std::span<const Word> given, std::span<const Word> explained) const;

 private:
  /// One of the causes that a word may have.
  struct Cause {
    uint32_t position;
    Word word;
    /// From the diagonal, as a share of the sentence's length.
    float distance;
    float prior;
  };

  /// The translation of one word by another.
  struct Entry {
    Word given;
    float probability = 1;
    double count = 0;
  };

  /// Sums over the words that have a link, from which the tension is estimated anew.
  struct Distances {
    double observed = 0, expected = 0, variance = 0;
  };

  /// For word `position` of `length`. The first is the empty word.
  void listCauses(std::span<const Word> given, size_t position, size_t length,
                  std::vector<Cause>& causes) const;
  void expect(std::span<const Word> given, std::span<const Word> explained, Distances& distances);
  void maximize();

  /// An entry's place in `entries_`, plus 1.
  PairTable<uint32_t> places_;
  std::vector<Entry> entries_;
  /// How quickly the prior falls with the distance from the diagonal.
  float tension_ = 4;
};

}  // namespace weft::nmt
