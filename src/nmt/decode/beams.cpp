#include "decode/beams.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace weft::nmt {

Beams::Beams(const Sentences& sources, const std::vector<Guidance>& guidance, Word end,
             const SearchOptions& options)
    : sources_(sources),
      guidance_(guidance),
      end_(end),
      options_(options),
      finished_(sources.size()) {
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].size() > 1 || !guidance[i].prefix.empty()) {
      live_.push_back({.sentence = i});
    } else {
      finished_[i].resize(options.beamSize);
    }
  }
}

Sentence Beams::wordsOf(const Live& hypothesis) const {
  Sentence words(length_);
  for (size_t i = length_, link = hypothesis.link; i-- > 0; link = links_[link].previous)
    words[i] = links_[link].word;
  return words;
}

void Beams::advance(const StepResult& step) {
  const std::vector<Live> before = std::exchange(live_, {});
  const size_t perRow = step.scores.size() / before.size();
  parents_.clear();
  words_.clear();
  ++length_;
  std::vector<Candidate> candidates;
  for (IndexType row = 0; row < before.size(); ++row) {
    for (size_t i = row * perRow; i < (row + 1) * perRow; ++i) {
      const float sum = before[row].sum + step.scores[i];
      if (std::isfinite(sum)) candidates.push_back({sum, row, i});
    }
    if (row + 1 == before.size() || before[row + 1].sentence != before[row].sentence) {
      if (!candidates.empty()) keepBest(candidates, before, step);
      candidates.clear();
    }
  }
}

// A beam is not refilled: each finished hypothesis narrows it.
void Beams::keepBest(std::vector<Candidate>& candidates, const std::vector<Live>& before,
                     const StepResult& step) {
  const size_t sentence = before[candidates[0].parent].sentence;
  const size_t width = std::min(options_.beamSize - finished_[sentence].size(), candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(width),
                            [&](const Candidate& a, const Candidate& b) {
                              return std::tie(b.sum, a.parent, step.words[a.position]) <
                                     std::tie(a.sum, b.parent, step.words[b.position]);
                            });
  const size_t sourceWords = sources_[sentence].size();
  const bool isAtLimit =
      static_cast<float>(length_) >= options_.maxLengthFactor * static_cast<float>(sourceWords) &&
      length_ > guidance_[sentence].prefix.size();
  for (const auto& [sum, parent, position] : std::span(candidates).first(width)) {
    Link link{before[parent].link, step.words[position], step.scores[position]};
    for (size_t model = 0; model < step.modelScores.size(); ++model) {
      link.modelSums.push_back(step.modelScores[model][position] +
                               (length_ > 1 ? links_[link.previous].modelSums[model] : 0));
    }
    if (!step.alignment.empty()) {
      const float* row = &step.alignment[parent * (step.alignment.size() / before.size())];
      link.alignment.assign(row, row + sourceWords);
    }
    links_.push_back(std::move(link));
    const Live grown{sentence, links_.size() - 1, sum};
    if (step.words[position] == end_ || isAtLimit) {
      finished_[sentence].push_back(trace(grown));
    } else {
      live_.push_back(grown);
      parents_.push_back(parent);
      words_.push_back(step.words[position]);
    }
  }
}

Hypothesis Beams::trace(const Live& last) const {
  const auto length = static_cast<float>(length_);
  Hypothesis hypothesis{
      wordsOf(last),
      std::vector<float>(length_),
      last.sum,
      (last.sum - options_.wordPenalty * length) / std::pow(length, options_.normalize),
      links_[last.link].modelSums,
      Alignment(options_.alignment ? length_ : 0)};
  if (hypothesis.modelScores.empty()) hypothesis.modelScores = {last.sum};
  for (size_t i = length_, link = last.link; i-- > 0; link = links_[link].previous) {
    hypothesis.wordScores[i] = links_[link].wordScore;
    if (options_.alignment) hypothesis.alignment[i] = links_[link].alignment;
  }
  return hypothesis;
}

std::vector<std::vector<Hypothesis>> Beams::ranked() && {
  for (std::vector<Hypothesis>& beam : finished_) {
    if (beam.empty()) throwError("the model gives no word a finite score; is it damaged?");
    std::ranges::stable_sort(beam, std::greater<>(), &Hypothesis::score);
  }
  return std::move(finished_);
}

}  // namespace weft::nmt
