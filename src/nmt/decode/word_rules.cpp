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

WordRules::WordRules(Vocabulary target, const SearchOptions& options)
    : target_(std::move(target)), options_(options), bans_(target_.rows()) {
  for (Word word = 0; word < bans_.size(); ++word) {
    const std::string& token = target_.token(word);
    if (token.empty() || token == "<pad>" || (word == target_.unknown() && !options.allowUnknown) ||
        (!options.allowSpecial && isControlByte(token))) {
      bans_[word] = -INFINITY;
    }
  }
}

bool WordRules::onlyBans(const Beam& beam) const {
  const Guidance& own = beam.task().guidance;
  return options_.repetitionPenalty == 1 && options_.noRepeatNgram == 0 &&
         options_.sampling.method == Sampling::Method::none &&
         (own.allowBlankStart || beam.length() > 0) && beam.length() >= own.prefix.size() &&
         own.shortlist.empty();
}

void WordRules::apply(Beam& beam, size_t hypothesis, std::span<float> scores) const {
  const Guidance& own = beam.task().guidance;
  const std::vector<Word>& prefix = own.prefix;
  const std::vector<Word>& shortlist = own.shortlist;
  if (!shortlist.empty()) scores = scores.first(shortlist.size());
  const size_t length = beam.length();
  const bool startsWithText = !own.allowBlankStart && length == 0;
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
    const Sentence words = beam.wordsOf(hypothesis);
    for (const Word word : std::set(words.begin(), words.end()))
      scoreOf(word) *= scoreOf(word) < 0 ? penalty : 1 / penalty;
  }
  if (const size_t n = options_.noRepeatNgram; n > 0) {
    const Sentence words = beam.wordsOf(hypothesis);
    for (size_t first = 0; first + n <= length; ++first) {
      if (std::ranges::equal(std::span(words).subspan(first, n - 1), std::span(words).last(n - 1)))
        scoreOf(words[first + n - 1]) = -INFINITY;
    }
  }
  if (options_.sampling.method != Sampling::Method::none) sample(scores, beam.random());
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
