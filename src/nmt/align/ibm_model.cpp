#include "align/ibm_model.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace weft::nmt {
namespace {

// These are fast_align's settings.
constexpr size_t kIterations = 5;
constexpr float kEmptyPrior = 0.08f;
constexpr double kDirichletAlpha = 0.01;
constexpr double kLeastTension = 0.1, kMostTension = 14;

constexpr Word kEmptyWord = UINT32_MAX - 1;
/// Also that of a pair that was never seen, so that the prior then decides.
constexpr float kLeastProbability = 1e-9f;

/// By its recurrence, and then its asymptotic series.
double digamma(double x) {
  double sum = 0;
  while (x < 6) sum -= 1 / x++;
  const double square = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x - square * (1. / 12 - square * (1. / 120 - square / 252));
}

std::span<const Word> withoutEndToken(std::span<const Word> sentence) {
  return sentence.first(sentence.empty() ? 0 : sentence.size() - 1);
}

}  // namespace

IbmModel::IbmModel(const Sentences& given, const Sentences& explained,
                   const std::function<void(double)>& onProgress) {
  constexpr size_t kPairsInReport = 256;
  const size_t pairs = given.size();
  for (size_t iteration = 0; iteration < kIterations; ++iteration) {
    Distances distances;
    for (size_t i = 0; i < pairs; ++i) {
      if (i % kPairsInReport == 0)
        onProgress(static_cast<double>(iteration * pairs + i) /
                   static_cast<double>(kIterations * pairs));
      expect(withoutEndToken(given[i]), withoutEndToken(explained[i]), distances);
    }
    maximize();
    // A step of Newton's method towards the tension that expects the distances that were seen.
    if (distances.variance > 0) {
      const double step = (distances.expected - distances.observed) / distances.variance;
      tension_ = static_cast<float>(std::clamp(tension_ + step, kLeastTension, kMostTension));
    }
  }
}

void IbmModel::listCauses(std::span<const Word> given, size_t position, size_t length,
                          std::vector<Cause>& causes) const {
  const auto size = static_cast<double>(given.size());
  const double diagonal = (static_cast<double>(position) + 0.5) / static_cast<double>(length);
  const size_t width = std::min(kBand, given.size());
  const auto centre = static_cast<size_t>(diagonal * size);
  const size_t first = std::min(centre - std::min(centre, width / 2), given.size() - width);
  causes.assign(1, {kNoLink, kEmptyWord, 0, kEmptyPrior});
  float sum = 0;
  for (auto i = static_cast<uint32_t>(first); i < first + width; ++i) {
    const auto distance = static_cast<float>(std::abs((i + 0.5) / size - diagonal));
    sum += causes.emplace_back(Cause{i, given[i], distance, std::exp(-tension_ * distance)}).prior;
  }
  for (Cause& cause : std::span(causes).subspan(1)) cause.prior *= (1 - kEmptyPrior) / sum;
}

void IbmModel::expect(std::span<const Word> given, std::span<const Word> explained,
                      Distances& distances) {
  std::vector<Cause> causes;
  std::vector<uint32_t> places;
  for (size_t position = 0; position < explained.size(); ++position) {
    const Word word = explained[position];
    listCauses(given, position, explained.size(), causes);
    for (const Cause& cause : causes) places_.prefetch(cause.word, word);
    places.clear();
    double sum = 0;
    for (const Cause& cause : causes) {
      uint32_t& place = places_.at(cause.word, word);
      if (place == 0) {
        entries_.push_back({cause.word});
        place = static_cast<uint32_t>(entries_.size());
      }
      places.push_back(place - 1);
      sum += cause.prior * entries_[place - 1].probability;
    }
    double linked = 0, mean = 0, meanSquare = 0;
    for (size_t i = 0; i < causes.size(); ++i) {
      const auto [from, cause, distance, prior] = causes[i];
      Entry& entry = entries_[places[i]];
      const double posterior = prior * entry.probability / sum;
      entry.count += posterior;
      if (from == kNoLink) continue;
      linked += posterior;
      distances.observed += posterior * distance;
      mean += prior / (1 - kEmptyPrior) * distance;
      meanSquare += prior / (1 - kEmptyPrior) * distance * distance;
    }
    distances.expected += linked * mean;
    distances.variance += linked * (meanSquare - mean * mean);
  }
}

// Variational Bayes, under which a rare word does not come to explain all that stands near it.
void IbmModel::maximize() {
  std::unordered_map<Word, double> totals;
  for (const Entry& entry : entries_) totals[entry.given] += entry.count + kDirichletAlpha;
  for (auto& [word, total] : totals) total = digamma(total);
  for (Entry& entry : entries_) {
    const double count = std::exchange(entry.count, 0) + kDirichletAlpha;
    const auto probability = static_cast<float>(std::exp(digamma(count) - totals[entry.given]));
    entry.probability = std::max(probability, kLeastProbability);
  }
}

std::vector<uint32_t> IbmModel::links(std::span<const Word> given,
                                      std::span<const Word> explained) const {
  explained = withoutEndToken(explained);
  std::vector<uint32_t> links;
  std::vector<Cause> causes;
  for (const Word word : explained) {
    listCauses(withoutEndToken(given), links.size(), explained.size(), causes);
    const auto likelihood = [&](const Cause& cause) {
      const uint32_t* place = places_.find(cause.word, word);
      return cause.prior * (place ? entries_[*place - 1].probability : kLeastProbability);
    };
    links.push_back(std::ranges::max(causes, {}, likelihood).position);
  }
  return links;
}

}  // namespace weft::nmt
