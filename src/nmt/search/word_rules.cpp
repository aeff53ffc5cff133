#include "search/word_rules.h"

#include <algorithm>
#include <cmath>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool isControlByte(std::string_view token) {
  return token.size() == 6 && (token.starts_with("<0x0") || token.starts_with("<0x1")) &&
         token.ends_with('>');
}

void normalizeLogarithms(std::vector<Candidate>& candidates) {
  const float highest = std::ranges::max(candidates, {}, &Candidate::score).score;
  double sum = 0;
  for (const Candidate& candidate : candidates) sum += std::exp(candidate.score - highest);
  const auto total = static_cast<float>(highest + std::log(sum));
  for (Candidate& candidate : candidates) candidate.score -= total;
}

/// Keeps the best candidates, in order, for as long as the method asks for more.
void keepTopK(std::vector<Candidate>& heap, const Sampling& sampling) {
  using Method = Sampling::Method;
  if (sampling.method != Method::topk) normalizeLogarithms(heap);
  const auto rank = [](const Candidate& c) { return std::pair(c.score, ~c.column); };
  std::ranges::make_heap(heap, {}, rank);
  std::vector<Candidate> kept;
  for (double used = 0; !heap.empty(); heap.pop_back()) {
    std::ranges::pop_heap(heap, {}, rank);
    const float probability = std::exp(heap.back().score);
    const bool isOut = sampling.method == Method::topk
                           ? static_cast<float>(kept.size()) >= sampling.parameter
                       : sampling.method == Method::nucleus ? used > sampling.parameter
                                                            : probability < sampling.parameter;
    if (isOut && !kept.empty()) break;
    used += probability;
    kept.push_back(heap.back());
  }
  heap = std::move(kept);
}

void keepFiltered(std::vector<Candidate>& candidates, const Sampling& sampling) {
  const auto rank = [](const Candidate& c) { return std::pair(c.score, ~c.column); };
  const auto best = static_cast<std::ptrdiff_t>(std::min(sampling.topK, candidates.size()));
  std::ranges::nth_element(candidates, candidates.begin() + best - 1, std::greater<>(), rank);
  candidates.resize(best);
  std::ranges::sort(candidates, std::greater<>(), rank);
  const auto weightOf = [&](const Candidate& c) {
    return std::exp(double{c.score - candidates[0].score} / sampling.temperature);
  };
  double total = 0;
  for (const Candidate& candidate : candidates) total += weightOf(candidate);
  size_t kept = 1;
  for (double used = 1; kept < candidates.size() && used < sampling.topP * total &&
                        weightOf(candidates[kept]) >= sampling.minP;)
    used += weightOf(candidates[kept++]);
  candidates.resize(kept);
}

}  // namespace

WordRules::WordRules(Vocabulary target) : target_(std::move(target)) {
  for (Word word = 0; word < target_.rows(); ++word) {
    const std::string& token = target_.token(word);
    if (token.empty() || target_.isPadding(word)) useless_.push_back(word);
    if (isControlByte(token)) controlBytes_.push_back(word);
  }
}

std::vector<Word> WordRules::bansOf(const SearchOptions& options) const {
  std::vector<Word> words = options.allowUnused ? std::vector<Word>() : useless_;
  if (!options.allowUnknown && target_.unknown() != target_.endOfSentence())
    words.push_back(target_.unknown());
  if (!options.allowSpecial) words.insert(words.end(), controlBytes_.begin(), controlBytes_.end());
  return words;
}

std::span<const Rule> WordRules::rulesOf(const Beam& beam, size_t hypothesis, bool listsBans) {
  using Kind = Rule::Kind;
  const SearchOptions& options = beam.options();
  const Guidance& own = beam.task().guidance;
  std::vector<Rule>& rules = rules_;
  rules.clear();
  const auto add = [&](std::span<const Word> words, Kind kind) {
    for (const Word word : words) {
      const auto place = std::ranges::lower_bound(own.shortlist, word);
      if (own.shortlist.empty()) rules.push_back({word, kind});
      if (place != own.shortlist.end() && *place == word)
        rules.push_back({static_cast<IndexType>(place - own.shortlist.begin()), kind});
    }
  };
  if (beam.length() < own.prefix.size()) {
    add({&own.prefix[beam.length()], 1}, Kind::forced);
    return rules;
  }
  const Word end = target_.endOfSentence();
  if (options.forcesEnd && beam.length() + 1 == options.maxLength) add({&end, 1}, Kind::forced);
  if (!rules.empty()) return rules;
  if (listsBans) add(bansOf(options), Kind::banned);
  if (beam.length() + 1 < options.minLength) {
    add({&end, 1}, Kind::banned);
    add(options.stopWords, Kind::banned);
  }
  if (beam.length() == own.prefix.size()) add(options.bannedFirst, Kind::banned);
  if (!own.allowBlankStart && beam.length() == own.prefix.size()) {
    if (!blanks_) {
      blanks_.emplace();
      for (Word word = 0; word < target_.rows(); ++word) {
        if (isBlank(target_.decode({&word, 1}))) blanks_->push_back(word);
      }
    }
    add(*blanks_, Kind::banned);
  }
  if (options.repetitionPenalty != 1 || options.noRepeatNgram > 0 || !options.bannedRuns.empty()) {
    const Sentence& words = words_;
    beam.copyWords(hypothesis, words_);
    if (const Sentence& source = beam.task().source; options.continuesSource)
      words_.insert(words_.begin(), source.begin(), source.end());
    if (options.repetitionPenalty != 1) {
      add(own.prompt, Kind::penalized);
      add(words, Kind::penalized);
    }
    for (const std::span<const Word> run : options.bannedRuns) {
      if (!run.empty() && run.size() <= words.size() + 1 &&
          std::ranges::equal(run.first(run.size() - 1), std::span(words).last(run.size() - 1)))
        add(run.last(1), Kind::banned);
    }
    const size_t n = options.noRepeatNgram;
    for (size_t first = 0; n > 0 && first + n <= words.size(); ++first) {
      if (std::ranges::equal(std::span(words).subspan(first, n - 1), std::span(words).last(n - 1)))
        add({&words[first + n - 1], 1}, Kind::banned);
    }
  }
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules, {}, &Rule::column).begin(), rules.end());
  return rules;
}

// The best word after Gumbel noise is a draw from the distribution.
void sample(std::vector<Candidate>& candidates, const Sampling& sampling, std::mt19937_64& random) {
  if (candidates.empty()) return;
  if (sampling.method == Sampling::Method::filtered) {
    keepFiltered(candidates, sampling);
  } else if (sampling.method != Sampling::Method::full) {
    keepTopK(candidates, sampling);
  }
  for (Candidate& candidate : candidates) {
    const double uniform = (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52;
    candidate.score =
        candidate.score / sampling.temperature - static_cast<float>(std::log(-std::log(uniform)));
  }
  normalizeLogarithms(candidates);
}

}  // namespace weft::nmt
