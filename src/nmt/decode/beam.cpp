#include "decode/beam.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace weft::nmt {

Beam::Beam(SearchTask task, Word end, const SearchOptions& options, size_t mostWords)
    : task_(std::move(task)), end_(end), options_(&options), mostWords_(mostWords) {
  Guidance& guidance = task_.guidance;
  const float limit = std::ceil(options.maxLengthFactor * static_cast<float>(task_.source.size()));
  limit_ = std::max(static_cast<size_t>(std::clamp(limit, 1.f, 1e9f)), guidance.prefix.size() + 1);
  if (task_.source.size() > 1 || !guidance.prefix.empty()) {
    live_.emplace_back();
  } else {
    finished_.resize(options.beamSize);
  }
  std::vector<Word>& shortlist = guidance.shortlist;
  if (shortlist.empty()) return;
  shortlist.insert(shortlist.end(), guidance.prefix.begin(), guidance.prefix.end());
  if (!std::ranges::is_sorted(shortlist)) std::ranges::sort(shortlist);
  shortlist.erase(std::unique(shortlist.begin(), shortlist.end()), shortlist.end());
}

std::mt19937_64& Beam::random() {
  if (!random_) random_ = std::make_unique<std::mt19937_64>(task_.guidance.seed);
  return *random_;
}

void Beam::hold(size_t link) {
  for (; link != kNoLink && links_[link].holders++ == 0; link = links_[link].previous) ++heldWords_;
}

void Beam::release(size_t link) {
  for (; link != kNoLink && --links_[link].holders == 0; link = links_[link].previous) --heldWords_;
}

Sentence Beam::wordsUpTo(size_t link) const {
  Sentence words(length_);
  for (size_t i = length_; i-- > 0; link = links_[link].previous) words[i] = links_[link].word;
  return words;
}

void Beam::advance(const StepResult& step, size_t firstRow, size_t first, size_t count,
                   Survivors& survivors) {
  struct Candidate {
    float sum;
    size_t row, position;
  };
  const std::vector<Live> before = std::exchange(live_, {});
  std::vector<Candidate> candidates;
  candidates.reserve(count);
  for (size_t i = first; i < first + count; ++i) {
    const float sum = before[step.parents[i] - firstRow].sum + step.scores[i];
    if (std::isfinite(sum)) candidates.push_back({sum, step.parents[i], i});
  }
  // Each finished hypothesis narrows the beam.
  const size_t room = heldWords_ > mostWords_ ? 1 : options_->beamSize - finished_.size();
  const size_t width = std::min(room, candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(width),
                            [&](const Candidate& a, const Candidate& b) {
                              return std::tie(b.sum, a.row, step.columns[a.position]) <
                                     std::tie(a.sum, b.row, step.columns[b.position]);
                            });

  ++length_;
  live_.reserve(width);
  const std::vector<Word>& shortlist = task_.guidance.shortlist;
  for (const auto& [sum, row, position] : std::span(candidates).first(width)) {
    const Word word =
        shortlist.empty() ? step.columns[position] : shortlist[step.columns[position]];
    Link link{before[row - firstRow].link, word, step.scores[position]};
    for (size_t model = 0; model < step.modelScores.size(); ++model)
      link.modelSums.push_back(step.modelScores[model][position] +
                               (length_ > 1 ? links_[link.previous].modelSums[model] : 0));
    if (!step.alignment.empty()) {
      const float* weights = &step.alignment[row * (step.alignment.size() / step.rows)];
      link.alignment.assign(weights, weights + task_.source.size());
    }
    links_.push_back(std::move(link));
    const Live grown{links_.size() - 1, sum};
    if (word == end_ || length_ == limit_) {
      finished_.push_back(trace(grown));
    } else {
      live_.push_back(grown);
      hold(grown.link);
      survivors.parents.push_back(row);
      survivors.words.push_back(word);
    }
  }
  for (const Live& parent : before) release(parent.link);
}

Hypothesis Beam::trace(const Live& last) const {
  const auto length = static_cast<float>(length_);
  Hypothesis hypothesis{
      wordsUpTo(last.link),
      std::vector<float>(length_),
      last.sum,
      (last.sum - options_->wordPenalty * length) / std::pow(length, options_->normalize),
      links_[last.link].modelSums,
      Alignment(options_->alignment ? length_ : 0)};
  if (hypothesis.modelScores.empty()) hypothesis.modelScores = {last.sum};
  for (size_t i = length_, link = last.link; i-- > 0; link = links_[link].previous) {
    hypothesis.wordScores[i] = links_[link].wordScore;
    if (options_->alignment) hypothesis.alignment[i] = links_[link].alignment;
  }
  return hypothesis;
}

void Beam::finish() {
  if (finished_.empty()) throwError("the model gives no word a finite score; is it damaged?");
  std::ranges::stable_sort(finished_, std::greater<>(), &Hypothesis::score);
  task_.finish(std::move(finished_));
}

}  // namespace weft::nmt
