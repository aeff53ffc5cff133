#include "search/beam.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace weft::nmt {

Beam::Beam(SearchTask task, Word end, size_t mostWords, size_t longest)
    : task_(std::move(task)), end_(end), mostWords_(mostWords) {
  const SearchOptions& options = *task_.options;
  Guidance& guidance = task_.guidance;
  const size_t text = task_.source.size() - std::min(task_.source.size(), options.framingWords);
  const float limit = std::ceil(options.maxLengthFactor * static_cast<float>(text + 1));
  limit_ = std::max(
      {static_cast<size_t>(std::clamp(limit, 1.f, 1e9f)), options.minLength, options.leastLimit});
  if (options.maxLength > 0) limit_ = std::min(limit_, options.maxLength);
  limit_ = std::min(std::max(limit_, guidance.prefix.size() + 1), longest);
  if (text > 0 || !guidance.prefix.empty()) {
    // Room for a usual sentence, so that its steps allocate nothing.
    const size_t usualLinks =
        std::min<size_t>(limit_, 256) * std::min<size_t>(options.beamSize, 16);
    links_.reserve(usualLinks);
    modelSums_.reserve(usualLinks);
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

void Beam::copyWordsUpTo(size_t link, Sentence& words) const {
  words.resize(length_);
  for (size_t i = length_; i-- > 0; link = links_[link].previous) words[i] = links_[link].word;
}

void Beam::choose(std::vector<Candidate>& candidates) const {
  // Each finished hypothesis narrows the beam.
  const size_t capacity = heldWords_ > mostWords_ ? 1 : options().beamSize - finished_.size();
  const size_t width = std::min(capacity, candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(width), {},
                            [&](const Candidate& c) {
                              return std::tuple(-(sumOf(c.hypothesis) + c.score), c.hypothesis,
                                                c.column);
                            });
  candidates.resize(width);
}

void Beam::advance(std::span<const Candidate> chosen, size_t firstRow,
                   std::span<const float> modelScores, std::span<const float> alignment,
                   size_t width) {
  const std::vector<Live>& before = liveBefore_;
  live_.swap(liveBefore_);
  live_.clear();
  ++length_;
  const std::vector<Word>& shortlist = task_.guidance.shortlist;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const auto& [hypothesis, column, score, unruled] = chosen[i];
    const size_t row = firstRow + hypothesis;
    const Link link{before[hypothesis].link, shortlist.empty() ? column : shortlist[column], score};
    const size_t models = modelScores.size() / chosen.size();
    const std::span own =
        models > 0 ? modelScores.subspan(i * models, models) : std::span(&unruled, 1);
    for (size_t model = 0; model < own.size(); ++model)
      modelSums_.push_back(own[model] +
                           (length_ > 1 ? modelSums_[link.previous * own.size() + model] : 0));
    if (options().alignment) {
      const std::span weights = alignment.subspan(row * width, task_.source.size());
      alignments_.insert(alignments_.end(), weights.begin(), weights.end());
    }
    const Live grown{links_.size(), before[hypothesis].sum + score, static_cast<IndexType>(row)};
    links_.push_back(link);
    const bool stops =
        link.word == end_ || (length_ > task_.guidance.prefix.size() &&
                              std::ranges::binary_search(options().stopWords, link.word));
    if (stops || length_ == limit_) {
      finished_.push_back(trace(grown));
    } else {
      live_.push_back(grown);
      hold(grown.link);
      if (task_.onWord && options().beamSize == 1) task_.onWord(length_ - 1, link.word);
    }
  }
  for (const Live& parent : before) release(parent.link);
}

Hypothesis Beam::trace(const Live& last) const {
  const auto length = static_cast<float>(length_);
  const auto ofLink = [&](const std::vector<float>& all, size_t link) {
    const size_t each = all.size() / links_.size();
    return std::vector(all.data() + link * each, all.data() + (link + 1) * each);
  };
  Hypothesis hypothesis{
      {},
      std::vector<float>(length_),
      last.sum,
      (last.sum - options().wordPenalty * length) / std::pow(length, options().normalize),
      ofLink(modelSums_, last.link),
      Alignment(options().alignment ? length_ : 0)};
  copyWordsUpTo(last.link, hypothesis.words);
  for (size_t i = length_, link = last.link; i-- > 0; link = links_[link].previous) {
    hypothesis.wordScores[i] = links_[link].wordScore;
    if (options().alignment) hypothesis.alignment[i] = ofLink(alignments_, link);
  }
  return hypothesis;
}

void Beam::finish() try {
  if (finished_.empty()) throwError("the model gives no word a finite score; is it damaged?");
  std::ranges::stable_sort(finished_, std::greater<>(), &Hypothesis::score);
  task_.finish(std::move(finished_));
} catch (...) {
  if (!task_.fail) throw;
  task_.fail(std::current_exception());
}

}  // namespace weft::nmt
