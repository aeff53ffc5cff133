#include "distil/sentences.h"

#include <algorithm>
#include <map>

#include "distil/buffered_lines.h"
#include "distil/checksum.h"
#include "distil/recombiner.h"
#include "distil/stage.h"
#include "documents/formats.h"
#include "prose/protection.h"
#include "prose/sentence_cutter.h"
#include "prose/words.h"
#include "text/output.h"
#include "text/parallel_reader.h"
#include "text/tokens.h"
#include "tokens/languages.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kTaughtStandIns[] = {"X1", "X2", "X3"};

/// A translator hides addresses and placeholders behind stand-ins, which a student copies only if
/// it has seen some. They take the place of the longest words, which are mostly nouns. The result
/// is empty for a short sentence.
std::string variantWithStandIns(std::string_view sentence, size_t wanted) {
  constexpr size_t kWordsForEach = 4;
  std::vector<Span> words = wordsIn(sentence);
  std::erase_if(words, [&](Span word) { return !hasLetter(word.of(sentence)); });
  std::ranges::stable_sort(words, std::greater<>(), &Span::size);
  words.resize(std::min(wanted, words.size() / kWordsForEach));
  if (words.empty()) return {};
  std::ranges::sort(words, {}, &Span::start);
  std::string variant(sentence);
  for (size_t i = words.size(); i-- > 0;)
    variant.replace(words[i].start, words[i].size(), kTaughtStandIns[i]);
  return variant;
}

/// `use` is also told the fraction of the text that is done.
void forEachSegmentOf(const std::string& text, const MemoryOptions& languages,
                      const std::function<void(Segment, double)>& use) {
  size_t done = 0;
  // For `train`, a single .txt can only be a table. Here it is far more likely to be text.
  const bool isPlain = lowerCase(unpackedName(text)).ends_with(".txt") && languages.columns.empty();
  if (!isPlain && areMemories({text}, languages)) {
    const std::vector<MemoryPair> pairs = readMemory(text, languages).pairs;
    for (const MemoryPair& pair : pairs) use({pair.source}, fractionOf(++done, pairs.size()));
  } else if (DocumentReader* read = readerOf(formatOfFile(text))) {
    const auto document = read(readDocumentBytes(text), {text});
    for (const Segment& segment : document->segments)
      use(segment, fractionOf(++done, document->segments.size()));
  } else {
    ParallelReader reader({text});
    const size_t lines = reader.countLines().value_or(SIZE_MAX);
    for (ParallelReader::Row row; reader.next(row);)
      use({composed(row[0])}, fractionOf(++done, lines));
  }
}

/// No model is shown tags, so a student need not learn them.
std::string withoutMarkup(const Slice& sentence) {
  const std::string_view all = sentence.segment->text;
  std::string text;
  size_t done = sentence.span.start;
  for (const Mark& mark : sentence.marks()) {
    if (mark.kind == Mark::Kind::kept || mark.at < done || mark.end() > sentence.span.end) continue;
    text += all.substr(done, mark.at - done);
    done = mark.end();
  }
  return asField(text.append(all.substr(done, sentence.span.end - done)));
}

/// Takes a text's sentences one by one, and writes those that the teacher is to translate.
class SentenceList {
 public:
  explicit SentenceList(const Writer& write) : write_(write) {}

  void add(const std::string& sentence) {
    // What has no end within so many bytes is no sentence, and too long to train on.
    constexpr size_t kLongest = 2000;
    constexpr size_t kMostHeldOut = 500;
    if (!hasLetter(sentence)) return;
    if (sentence.size() > kLongest || !keep(sentence)) {
      ++skipped_;
      return;
    }
    if (++own_ <= kAmpleSentences) smallText_.push_back(sentence);
    // The lowest lots are held out, and the highest get stand-ins.
    const uint32_t lot = Checksum().add(sentence).value();
    if (lot > UINT32_MAX - UINT32_MAX / 32) {
      keep(variantWithStandIns(sentence, 1 + lot % std::size(kTaughtStandIns)));
    } else {
      lowestLots_.emplace(lot, sentence);
      if (lowestLots_.size() > kMostHeldOut) lowestLots_.erase(std::prev(lowestLots_.end()));
    }
  }

  SourceSentences finish(const SentenceOptions& options, Log& log) {
    if (own_ == 0) throwError("{} has no sentence to translate", options.text);
    constexpr size_t kOneHeldOutIn = 20;
    for (const auto& [lot, sentence] : lowestLots_) {
      if (options.holdsOut && result_.heldOut.size() <= own_ / kOneHeldOutIn)
        result_.heldOut.add(sentence);
    }
    if (own_ < kAmpleSentences) recombine(options.recombinations);
    log.info(fmt::format(
        "Read {} sentences from {}, left out {} repeated or overlong ones, and made {} new ones",
        fmt::group_digits(own_), options.text, fmt::group_digits(skipped_),
        fmt::group_digits(result_.all.size() - own_)));
    result_.checksum = checksum_.text();
    return std::move(result_);
  }

 private:
  /// Recombining fills a text up to this size at most.
  static constexpr size_t kAmpleSentences = 300000;

  bool keep(std::string_view sentence) {
    if (sentence.empty() || !result_.all.add(sentence)) return false;
    checksum_.add(sentence).add("\n");
    write_(sentence);
    return true;
  }

  void recombine(size_t rounds) {
    std::erase_if(smallText_,
                  [&](const std::string& own) { return result_.heldOut.contains(own); });
    Recombiner recombiner(smallText_);
    for (size_t i = 0; i < rounds * smallText_.size() && result_.all.size() < kAmpleSentences; ++i)
      keep(asField(recombiner.draw()));
  }

  const Writer& write_;
  SourceSentences result_;
  Checksum checksum_;
  size_t own_ = 0, skipped_ = 0;
  std::vector<std::string> smallText_;
  std::multimap<uint32_t, std::string> lowestLots_;
};

}  // namespace

SourceSentences listSentences(const SentenceOptions& options, const std::string& output, Log& log) {
  const Protection protection({}, false);
  const std::string language = withoutSubtags(languageTagOf(options.languages.sourceLanguage));
  const SentenceCutter::Setup cutting{&SentenceRules::of(language), SIZE_MAX,
                                      [](std::string_view) { return size_t{0}; }};
  Stage stage(log, "Reading");
  SourceSentences sentences;
  writeBufferedLines(output, [&](const Writer& write) {
    SentenceList list(write);
    forEachSegmentOf(options.text, options.languages, [&](Segment segment, double fraction) {
      stage.advance(fraction, std::ranges::count(segment.text, ' ') + 1);
      protection.mark(segment);
      SentenceCutter cutter(segment, cutting);
      while (const std::optional<Slice> slice = cutter.next()) list.add(withoutMarkup(*slice));
    });
    sentences = list.finish(options, log);
  });
  return sentences;
}

std::string asField(std::string_view text) {
  std::string field = replaced(composed(text), "\uFEFF", "");
  std::ranges::replace_if(field, [](unsigned char byte) { return byte < ' '; }, ' ');
  return std::string(trimmed(field));
}

bool copiesStandIns(std::string_view source, std::string_view target) {
  const auto timesIn = [](std::string_view text, std::string_view part) {
    size_t times = 0;
    for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
      ++times;
    return times;
  };
  return std::ranges::all_of(kTaughtStandIns, [&](std::string_view standIn) {
    return timesIn(source, standIn) == timesIn(target, standIn);
  });
}

}  // namespace weft::nmt
