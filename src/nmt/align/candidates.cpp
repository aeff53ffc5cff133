#include "align/candidates.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "align/word_aligner.h"

namespace weft::nmt {
namespace {

using Votes = std::unordered_map<Word, double>;

/// The neighbours of a linked word get a share too. They are the other pieces of a compound, and
/// the words that have no link of their own, and they fill the list of a rare word.
void addVotes(Votes& votes, std::span<const Word> target, size_t linked) {
  constexpr double kShareByDistance[] = {1, 0.1, 0.03, 0.01};
  constexpr size_t kReach = std::size(kShareByDistance) - 1;
  const size_t last = std::min(linked + kReach, target.size() - 1);
  for (size_t t = linked - std::min(linked, kReach); t <= last; ++t)
    votes[target[t]] += kShareByDistance[t > linked ? t - linked : linked - t];
}

std::vector<Word> bestOf(const Votes& votes, size_t first, size_t best) {
  std::vector<std::pair<double, Word>> ranked;
  for (const auto& [word, count] : votes) {
    if (word >= first) ranked.emplace_back(-count, word);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), best));
  std::vector<Word> words(ranked.size());
  std::ranges::transform(ranked, words.begin(), &std::pair<double, Word>::second);
  std::ranges::sort(words);
  return words;
}

}  // namespace

std::vector<std::vector<Word>> shortlistCandidates(const SentencePairs& pairs, size_t sourceWords,
                                                   size_t first, size_t best) {
  const WordAligner aligner(pairs);
  std::vector<Votes> votes(sourceWords);
  for (size_t i = 0; i < pairs.size(); ++i) {
    for (const AlignmentPoint point : aligner.align(pairs.source[i], pairs.target[i]))
      addVotes(votes.at(pairs.source[i][point.source]), pairs.target[i], point.target);
  }
  std::vector<std::vector<Word>> candidates;
  candidates.reserve(sourceWords);
  for (const Votes& own : votes) candidates.push_back(bestOf(own, first, best));
  return candidates;
}

}  // namespace weft::nmt
