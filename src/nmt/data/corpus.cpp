#include "weft/nmt/corpus.h"

#include "text/parallel_reader.h"
#include "text/tokens.h"

namespace weft::nmt {

void Sentences::add(std::span<const Word> sentence) {
  if (sentence.empty()) throwError("a sentence must hold at least its </s>");
  words_.insert(words_.end(), sentence.begin(), sentence.end());
  ends_.push_back(words_.size());
}

std::span<const Word> Sentences::operator[](size_t i) const {
  if (i >= size()) throwError("there is no sentence {} among {}", i, size());
  const size_t begin = i == 0 ? 0 : ends_[i - 1];
  return std::span(words_).subspan(begin, ends_[i] - begin);
}

std::vector<IndexType> Sentences::lengths() const {
  std::vector<IndexType> lengths(size());
  for (size_t i = 0; i < size(); ++i) lengths[i] = static_cast<IndexType>((*this)[i].size());
  return lengths;
}

SentencePairs SentencePairs::select(const std::vector<size_t>& positions) const {
  SentencePairs selected;
  for (const size_t i : positions) {
    selected.source.add(source[i]);
    if (target.size() > 0) selected.target.add(target[i]);
    if (prompts.size() > 0) selected.prompts.add(prompts[i]);
  }
  return selected;
}

SentencePairs readCorpus(const std::string& sourceFile, const std::string& targetFile,
                         const Vocabulary& source, const Vocabulary& target,
                         const CorpusOptions& options, size_t* tooLong) {
  constexpr size_t kBlockLines = 1024;
  ParallelReader reader(sourceFile == targetFile ? std::vector{sourceFile}
                                                 : std::vector{sourceFile, targetFile});
  SentencePairs corpus;
  size_t longPairs = 0;
  for (ParallelReader::Block block; reader.next(block, kBlockLines);) {
    for (size_t i = 0; i < block[0].size(); ++i) {
      bool longSource = false;
      bool longTarget = false;
      const Sentence sourceWords =
          source.encode(composed(block[0][i]), options.maxLength, &longSource);
      const Sentence targetWords =
          target.encode(composed(block.back()[i]), options.maxLength, &longTarget);
      if (longSource || longTarget) {
        ++longPairs;
        if (!options.crop) continue;
      }
      corpus.source.add(sourceWords);
      corpus.target.add(targetWords);
    }
  }
  if (tooLong) *tooLong = longPairs;
  return corpus;
}

}  // namespace weft::nmt
