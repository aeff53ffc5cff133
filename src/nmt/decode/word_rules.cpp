#include "decode/word_rules.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool isControlByte(std::string_view token) {
  return token.size() == 6 && (token.starts_with("<0x0") || token.starts_with("<0x1")) &&
         token.ends_with('>');
}

void normalizeLogarithms(std::span<float> scores) {
  const float highest = std::ranges::max(scores);
  double sum = 0;
  for (const float score : scores) sum += std::exp(score - highest);
  const auto total = static_cast<float>(highest + std::log(sum));
  for (float& score : scores) score -= total;
}

/// The lowest log-probability that the method keeps.
float cutOff(std::span<const float> scores, const Sampling& sampling) {
  if (sampling.method == Sampling::Method::full) return -INFINITY;
  if (sampling.method == Sampling::Method::epsilon)
    return std::min(std::log(sampling.parameter), std::ranges::max(scores));
  std::vector<float> heap(scores.begin(), scores.end());
  std::ranges::make_heap(heap);
  for (double used = 0;; heap.pop_back()) {
    std::ranges::pop_heap(heap);
    used += sampling.method == Sampling::Method::topk ? 1 : std::exp(heap.back());
    const bool isLast = sampling.method == Sampling::Method::topk ? used >= sampling.parameter
                                                                  : used > sampling.parameter;
    if (isLast || heap.size() == 1) return heap.back();
  }
}

}  // namespace

WordRules::WordRules(const Vocabulary& target, const SearchOptions& options,
                     const std::vector<Guidance>& guidance)
    : target_(target), options_(options), guidance_(guidance), bans_(target.rows()) {
  for (Word word = 0; word < bans_.size(); ++word) {
    const std::string& token = target.token(word);
    if (token.empty() || token == "<pad>" || (word == target.unknown() && !options.allowUnknown) ||
        (!options.allowSpecial && isControlByte(token))) {
      bans_[word] = -INFINITY;
    }
  }
  if (options.sampling.method == Sampling::Method::none) return;
  for (const Guidance& own : guidance) randoms_.emplace_back(own.seed);
}

bool WordRules::onlyBans(size_t length) const {
  const auto hasOwnWords = [&](const Guidance& own) {
    return length < own.prefix.size() || !own.shortlist.empty();
  };
  return options_.repetitionPenalty == 1 && options_.noRepeatNgram == 0 && randoms_.empty() &&
         (options_.allowBlankStart || length > 0) && std::ranges::none_of(guidance_, hasOwnWords);
}

void WordRules::apply(const Beams& beams, const Beams::Live& hypothesis, std::span<float> scores) {
  const auto& [prefix, shortlist, seed] = guidance_[hypothesis.sentence];
  if (!shortlist.empty()) scores = scores.first(shortlist.size());
  const size_t length = beams.length();
  const bool startsWithText = !options_.allowBlankStart && length == 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const Word word = shortlist.empty() ? i : shortlist[i];
    const bool isOut =
        length < prefix.size()
            ? word != prefix[length]
            : bans_[word] != 0 || (startsWithText && isBlank(target_.decode({&word, 1})));
    if (isOut) scores[i] = -INFINITY;
  }
  if (length < prefix.size()) return;

  const auto scoreOf = [&](Word word) -> float& {
    return scores[shortlist.empty()
                      ? word
                      : std::ranges::lower_bound(shortlist, word) - shortlist.begin()];
  };
  if (const float penalty = options_.repetitionPenalty; penalty != 1) {
    const Sentence words = beams.wordsOf(hypothesis);
    for (const Word word : std::set(words.begin(), words.end()))
      scoreOf(word) *= scoreOf(word) < 0 ? penalty : 1 / penalty;
  }
  if (const size_t n = options_.noRepeatNgram; n > 0) {
    const Sentence words = beams.wordsOf(hypothesis);
    for (size_t first = 0; first + n <= length; ++first) {
      if (std::ranges::equal(std::span(words).subspan(first, n - 1), std::span(words).last(n - 1)))
        scoreOf(words[first + n - 1]) = -INFINITY;
    }
  }
  if (!randoms_.empty()) sample(scores, randoms_[hypothesis.sentence]);
}

// The best word after Gumbel noise is a draw from the distribution.
void WordRules::sample(std::span<float> scores, std::mt19937_64& random) const {
  normalizeLogarithms(scores);
  const float lowest = cutOff(scores, options_.sampling);
  for (float& score : scores) {
    if (score < lowest) {
      score = -INFINITY;
      continue;
    }
    const double uniform = (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52;
    score =
        score / options_.sampling.temperature - static_cast<float>(std::log(-std::log(uniform)));
  }
  normalizeLogarithms(scores);
}

}  // namespace weft::nmt
