// Sentences as flat arrays of word ids, and their division into batches. Nothing is padded.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

/// Sentences back to back.
class Sentences {
 public:
  void add(std::span<const Word> sentence);

  size_t size() const { return ends_.size(); }
  std::span<const Word> operator[](size_t i) const;
  const std::vector<Word>& words() const { return words_; }
  std::vector<IndexType> lengths() const;
  /// All that it holds, for sending it to another process.
  static auto members(auto& self) { return std::tie(self.words_, self.ends_); }

 private:
  std::vector<Word> words_;
  std::vector<size_t> ends_;
};

/// A corpus, or a batch of it. Text that is yet to be translated has no targets.
struct SentencePairs {
  size_t size() const { return source.size(); }
  SentencePairs select(const std::vector<size_t>& positions) const;

  Sentences source;
  Sentences target;
  /// Empty, or what the decoder reads before each target, such as a start token and a language.
  Sentences prompts;
};

struct CorpusOptions {
  /// A pair with a longer side is left out, or cropped.
  size_t maxLength = SIZE_MAX;
  bool crop = false;
};

/// Reads two files of equally many lines. `tooLong` gets the number of pairs over the length.
SentencePairs readCorpus(const std::string& sourceFile, const std::string& targetFile,
                         const Vocabulary& source, const Vocabulary& target,
                         const CorpusOptions& options = {}, size_t* tooLong = nullptr);

struct BatchOptions {
  enum class Sort { none, source, target };
  enum class Shuffle { none, batches, data };

  /// A batch has this many sentences, unless `sourceWords` is set: then it closes with the
  /// sentence that takes it past that many source words.
  size_t sentences = 64;
  size_t sourceWords = 0;
  /// It also closes before either side would pass this many words, unless it is empty.
  size_t maxWords = SIZE_MAX;
  /// For that, a word counts as `1 + lengthCost * n`, in a batch whose longest sentence has `n`.
  double lengthCost = 0;
  /// This many times `sentences` pairs are sorted together, longest first; unsorted, last first.
  size_t pool = 100;
  Sort sort = Sort::target;
  /// `batches` shuffles those of each pool; `data` also shuffles the pairs beforehand.
  Shuffle shuffle = Shuffle::none;

  bool operator==(const BatchOptions&) const = default;
};

/// One epoch: for each batch, the positions to `select`. Every pair occurs once.
std::vector<std::vector<size_t>> planBatches(const SentencePairs& pairs,
                                             const BatchOptions& options, uint64_t seed = 0);

}  // namespace weft::nmt
