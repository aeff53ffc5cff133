#include "align/word_aligner.h"

#include <algorithm>

namespace weft::nmt {

WordAligner::WordAligner(const SentencePairs& pairs, const std::function<void(double)>& onProgress)
    : ofTargets_(pairs.source, pairs.target, [&](double done) { onProgress(done / 2); }),
      ofSources_(pairs.target, pairs.source, [&](double done) { onProgress((1 + done) / 2); }) {}

std::vector<AlignmentPoint> WordAligner::align(std::span<const Word> source,
                                               std::span<const Word> target) const {
  return symmetrized(ofTargets_.links(source, target), ofSources_.links(target, source));
}

std::vector<AlignmentPoint> symmetrized(const std::vector<uint32_t>& ofTargets,
                                        const std::vector<uint32_t>& ofSources) {
  std::vector<AlignmentPoint> points;
  std::vector<bool> hasTarget(ofSources.size()), hasSource(ofTargets.size());
  const auto add = [&](uint32_t s, uint32_t t) {
    points.push_back({s, t});
    hasTarget[s] = true;
    hasSource[t] = true;
  };
  const auto isInside = [&](uint32_t s, uint32_t t) {
    return s < ofSources.size() && t < ofTargets.size();
  };

  // The points that both directions have.
  for (uint32_t s = 0; s < ofSources.size(); ++s) {
    if (isInside(s, ofSources[s]) && ofTargets[ofSources[s]] == s) add(s, ofSources[s]);
  }
  // Their neighbours that either direction has, as long as each gives a word its first link.
  constexpr std::pair<int, int> kNeighbours[] = {{-1, 0},  {0, -1}, {1, 0},  {0, 1},
                                                 {-1, -1}, {-1, 1}, {1, -1}, {1, 1}};
  for (size_t grown = 0; grown < points.size();) {
    const AlignmentPoint point = points[grown++];  // the list grows meanwhile
    for (const auto& [across, down] : kNeighbours) {
      const uint32_t s = point.source + across, t = point.target + down;
      if (isInside(s, t) && (ofSources[s] == t || ofTargets[t] == s) &&
          !(hasTarget[s] && hasSource[t]))
        add(s, t);
    }
  }
  // The other points of either direction that join two words without a link.
  const auto addIfFree = [&](uint32_t s, uint32_t t) {
    if (isInside(s, t) && !hasTarget[s] && !hasSource[t]) add(s, t);
  };
  for (uint32_t t = 0; t < ofTargets.size(); ++t) addIfFree(ofTargets[t], t);
  for (uint32_t s = 0; s < ofSources.size(); ++s) addIfFree(s, ofSources[s]);

  std::ranges::sort(points, {},
                    [](AlignmentPoint point) { return std::pair(point.source, point.target); });
  return points;
}

}  // namespace weft::nmt
