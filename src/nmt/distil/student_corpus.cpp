#include "distil/student_corpus.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "align/word_aligner.h"
#include "distil/buffered_lines.h"
#include "distil/stage.h"
#include "distil/translations.h"
#include "options/values.h"
#include "text/characters.h"
#include "text/files.h"
#include "text/output.h"
#include "text/parallel_reader.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Why a student should not learn from the pair, or nothing. `usualRatio` is that of the targets'
/// bytes to the sources'.
std::string_view faultOf(const TaughtPair& pair, double usualRatio) {
  // Short sentences vary more, and a name or a label may well be its own translation.
  constexpr double kMostRatio = 2.5, kSlackBytes = 15;
  constexpr size_t kLongestCopy = 30;
  if (isBlank(pair.target)) return "the translation is empty";
  if (!pair.doubt.empty()) return pair.doubt;
  if (pair.target == pair.source && pair.source.size() > kLongestCopy)
    return "the source is only copied";
  if (!copiesStandIns(pair.source, pair.target)) return "a stand-in is not copied";
  const double ratio = (static_cast<double>(pair.target.size()) / usualRatio + kSlackBytes) /
                       (static_cast<double>(pair.source.size()) + kSlackBytes);
  return ratio > kMostRatio       ? "the translation is far too long"
         : ratio < 1 / kMostRatio ? "the translation is far too short"
                                  : "";
}

size_t charactersIn(const std::vector<std::string>& files) {
  constexpr char32_t kCodePoints = 0x110000;
  std::vector<bool> seen(kCodePoints);
  for (const std::string& file : files) {
    LineReader reader(file);
    for (std::string line; reader.next(line);) {
      for (size_t at = 0; at < line.size();) seen[nextCharacter(line, at)] = true;
    }
  }
  return std::count(seen.begin(), seen.end(), true);
}

/// As the trainer will read them.
void forEachEncodedPair(const WorkFolder& work, const std::vector<std::string>& vocabularies,
                        size_t stride, const std::function<void(Sentence, Sentence)>& use) {
  const Vocabulary source(vocabularies[0]), target(vocabularies[1]);
  ParallelReader reader({work.source, work.target});
  size_t line = 0;
  for (ParallelReader::Row row; reader.next(row);) {
    if (line++ % stride == 0) use(source.encode(row[0]), target.encode(row[1]));
  }
}

}  // namespace

void selectPairs(const WorkFolder& work, const std::string& translations,
                 const SourceSentences& sentences, Log& log) {
  if (fileExists(work.source) && fileExists(work.target)) return;
  const SentenceSet& wanted = sentences.all;
  // The file may also have the sentences of an earlier text.
  const auto forEachWanted = [&](const std::function<void(const TaughtPair&)>& use) {
    forEachTaughtPair(translations, [&](const TaughtPair& pair) {
      if (wanted.contains(pair.source)) use(pair);
    });
  };
  uint64_t sourceBytes = 1, targetBytes = 1;
  forEachWanted([&](const TaughtPair& pair) {
    sourceBytes += pair.source.size();
    targetBytes += pair.target.size();
  });
  const double usualRatio = fractionOf(targetBytes, sourceBytes);
  std::map<std::string, size_t> dropped;
  size_t sound = 0;
  forEachWanted([&](const TaughtPair& pair) {
    const std::string_view fault = faultOf(pair, usualRatio);
    if (fault.empty()) ++sound;
    if (!fault.empty()) ++dropped[std::string(fault)];
  });
  for (const auto& [fault, count] : dropped)
    log.info(fmt::format("Dropped {} of the pairs: {}", fmt::group_digits(count), fault));
  constexpr size_t kFewestPairs = 10;
  if (sound < kFewestPairs)
    throwError("only {} of the {} translations in {} are sound, and a student needs at least {}",
               sound, wanted.size(), translations, kFewestPairs);
  if (2 * sound < wanted.size())
    log.warn("most pairs were dropped; see whether the teacher suits the text: " + translations);

  size_t trained = 0;
  const auto writeSide = [&](const std::string& training, const std::string& validation,
                             std::string_view TaughtPair::* side) {
    writeBufferedLines(training, [&](const Writer& write) {
      std::string held, last;
      trained = 0;
      forEachWanted([&](const TaughtPair& pair) {
        if (!faultOf(pair, usualRatio).empty()) return;
        last.assign(pair.*side);
        if (sentences.heldOut.contains(pair.source)) {
          held.append(last) += '\n';
        } else {
          write(last);
          ++trained;
        }
      });
      // Validation needs a pair, even if all that were held out have been dropped.
      if (sentences.heldOut.size() > 0) writeSideFile(validation, held.empty() ? last : held);
    });
  };
  writeSide(work.target, work.validTarget, &TaughtPair::target);
  writeSide(work.source, work.validSource, &TaughtPair::source);
  log.info(fmt::format("Kept {} pairs to train on, and held out {}", fmt::group_digits(trained),
                       sound - trained));
}

void learnStudentVocabulary(const WorkFolder& work, NewVocabularyOptions options, Log& log) {
  if (fileExists(work.vocabulary)) return;
  constexpr size_t kLargest = 32000;  // Firefox's own size
  const std::vector<std::string> texts{work.source, work.target};
  const auto bytes = static_cast<double>(std::filesystem::file_size(work.source) +
                                         std::filesystem::file_size(work.target));
  // The different words of a text grow about as the root of its length.
  const auto suited = static_cast<size_t>(1.1 * std::sqrt(bytes)) + charactersIn(texts);
  if (options.size == 0) options.size = std::min((suited / 1000 + 1) * 1000, kLargest);
  // A large text teaches how to copy rare characters as bytes. A small one needs a piece for each.
  options.sentencePieceFlags.insert(0, options.size >= kLargest
                                           ? "--split_digits --byte_fallback "
                                           : "--split_digits --character_coverage=1 ");
  log.info(
      fmt::format("Learning a vocabulary of up to {} pieces", fmt::group_digits(options.size)));
  createVocabulary(work.vocabulary, texts, options);
}

uint64_t alignCorpus(const WorkFolder& work, const std::vector<std::string>& vocabularies,
                     Log& log) {
  if (fileExists(work.alignment) && fileExists(work.tokens)) {
    if (const auto tokens = parseNumber(trimmed(readBytes(work.tokens))); tokens && *tokens >= 0)
      return static_cast<uint64_t>(*tokens);
  }
  // A sample of this size bounds the aligner's memory, and has all pieces that are not rare.
  constexpr uint64_t kSampleBytes = uint64_t{16} << 20;
  log.info("Aligning the pairs");
  const size_t stride = std::filesystem::file_size(work.source) / kSampleBytes + 1;
  SentencePairs sample;
  forEachEncodedPair(work, vocabularies, stride, [&](const auto& source, const auto& target) {
    sample.source.add(source);
    sample.target.add(target);
  });
  Stage learning(log, "Learning to align");
  uint64_t shown = 0;
  const WordAligner aligner(sample, [&](double fraction) {
    const auto words = std::llround(fraction * static_cast<double>(sample.source.words().size()));
    learning.advance(fraction, words - std::exchange(shown, words));
  });

  Stage aligning(log, "Aligning");
  uint64_t tokens = 0, pairs = 0;
  writeBufferedLines(work.alignment, [&](const Writer& write) {
    forEachEncodedPair(work, vocabularies, 1, [&](const auto& source, const auto& target) {
      std::string points;
      for (const auto [from, to] : aligner.align(source, target))
        points += fmt::format("{}-{} ", from, to);
      write(trimmed(points));
      tokens += source.size();
      aligning.advance(fractionOf(++pairs, sample.size() * stride), source.size());
    });
    writeSideFile(work.tokens, std::to_string(tokens) + '\n');
  });
  return tokens;
}

}  // namespace weft::nmt
