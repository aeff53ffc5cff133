#include "convert/shortlist_learner.h"

#include <algorithm>

#include "align/candidates.h"

namespace weft::nmt {
namespace {

/// As in the name `lex.50.50`.
constexpr size_t kUsualFirstWords = 50;
constexpr size_t kEntriesOfWord = 50;
/// For so many tokens that the model writes without a list, the list may lack one that was right.
/// The aim is often out of reach on a model's own corpus, whose rarest words it knows by heart.
constexpr size_t kTokensForOneMissAimedAt = 1500;
constexpr size_t kTokensForOneMissAtWorst = 500;

}  // namespace

ShortlistLearner::ShortlistLearner(const Vocabularies& vocabularies, std::vector<size_t> rows,
                                   bool copiesSource, Ptr<const Shortlist> base)
    : vocabularies_(vocabularies),
      rows_(std::move(rows)),
      copiesSource_(copiesSource),
      base_(std::move(base)) {}

double ShortlistLearner::knownShare(const SentencePairs& pairs) const {
  // With one vocabulary, most pieces belong to one language, so either side counts.
  const size_t firstTarget = copiesSource_ ? 0 : vocabularies_.source.size();
  std::vector<bool> known(firstTarget + rows_[1]);
  for (const Word word : pairs.source.words()) known[word] = true;
  for (const Word word : pairs.target.words()) known[firstTarget + word] = true;
  for (Word word = 0; base_ && word < vocabularies_.source.size(); ++word) {
    for (const Word entry : base_->entriesOf(word)) known[word] = known[firstTarget + entry] = true;
  }
  return static_cast<double>(std::ranges::count(known, true)) / static_cast<double>(known.size());
}

ShortlistLearner::Entries ShortlistLearner::learn(const SentencePairs& pairs) const {
  Entries entries = shortlistCandidates(pairs, rows_[0], kUsualFirstWords, kEntriesOfWord);
  for (Word word = 0; base_ && word < entries.size(); ++word)
    std::ranges::copy(base_->entriesOf(word), std::back_inserter(entries[word]));
  // Firefox has no rule of its own that keeps the end token, and it refuses a list whose last
  // source word has no entry.
  const Word end = vocabularies_.target.endOfSentence();
  entries[vocabularies_.source.endOfSentence()].push_back(end);
  entries.back().push_back(end);
  return entries;
}

// SentencePiece numbers its pieces from the most frequent on.
size_t ShortlistLearner::firstWordsFor(const Entries& entries, const TrialLines& lines,
                                       const std::vector<Sentence>& outputs) const {
  const Shortlist usual = listOf(entries, kUsualFirstWords);
  std::vector<Word> missed;
  size_t tokens = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::vector<Word> offered = usual.wordsFor(lines.encoded[i]);
    const Sentence right = vocabularies_.target.encode(lines.references[i]);
    std::ranges::copy_if(outputs[i], std::back_inserter(missed), [&](Word word) {
      return !std::ranges::binary_search(offered, word) && std::ranges::count(right, word) > 0;
    });
    tokens += outputs[i].size();
  }
  std::ranges::sort(missed, std::greater());
  const auto neededFor = [&](size_t tokensForOneMiss) {
    const size_t allowed = tokens / tokensForOneMiss;
    return missed.size() <= allowed ? kUsualFirstWords : missed[allowed] + size_t{1};
  };
  const size_t most = std::max(rows_[1] / 4, kUsualFirstWords);
  if (neededFor(kTokensForOneMissAtWorst) > most) return rows_[1];
  return std::min(neededFor(kTokensForOneMissAimedAt), most);
}

Shortlist ShortlistLearner::listOf(const Entries& entries, size_t first) const {
  return {entries,
          rows_[1],
          vocabularies_.target.endOfSentence(),
          {.first = first, .best = kEntriesOfWord, .copiesSource = copiesSource_}};
}

}  // namespace weft::nmt
