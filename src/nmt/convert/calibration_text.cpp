#include "convert/calibration_text.h"

#include <algorithm>
#include <random>

#include "text/parallel_reader.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr size_t kMostCalibrationPairs = 1000000;
/// Firefox's `max-length-break`.
constexpr size_t kLongestFirefoxSentence = 128;

}  // namespace

CalibrationText::CalibrationText(const std::vector<std::string>& files, const std::string& option,
                                 const MemoryOptions& memories, const Vocabularies& vocabularies)
    : name_(files.at(0)) {
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): results must repeat
  size_t count = 0;
  const auto add = [&](ParallelReader::Row row) {
    if (std::ranges::any_of(row, isBlank)) return;
    // Fisher and Yates's shuffle, from the inside out, of which only the start is kept.
    const size_t place = random() % ++count;
    if (place < rows_.size()) std::swap(row, rows_[place]);
    if (rows_.size() < kMostCalibrationPairs) rows_.push_back(std::move(row));
  };
  if (areMemories(files, memories)) {
    for (const std::string& file : files) {
      for (const MemoryPair& pair : readMemory(file, memories).pairs)
        add({pair.source, pair.target});
    }
  } else {
    ParallelReader reader(filePair(files, option, 2));
    for (ParallelReader::Row row; reader.next(row);) add(row);
  }
  if (rows_.empty()) throwError("{} has no line of text with a translation", name_);
  for (std::vector<std::string>& row : rows_) {
    std::ranges::transform(row, row.begin(), composed);
    pairs_.source.add(vocabularies.source.encode(row[0]));
    pairs_.target.add(vocabularies.target.encode(row[1]));
  }
}

TrialLines CalibrationText::take(size_t most, SentencePairs* others) const {
  TrialLines lines;
  std::vector<size_t> left;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const std::span<const Word> source = pairs_.source[i];
    if (lines.sources.size() == most || source.size() > kLongestFirefoxSentence) {
      left.push_back(i);
      continue;
    }
    lines.sources.push_back(rows_[i][0]);
    lines.references.push_back(rows_[i][1]);
    lines.encoded.emplace_back(source.begin(), source.end());
  }
  if (lines.sources.empty()) {
    throwError("each line of {} has more than {} tokens; give it a sentence in each line", name_,
               kLongestFirefoxSentence);
  }
  if (others) *others = pairs_.select(left);
  return lines;
}

}  // namespace weft::nmt
