#include "data/annotations.h"

#include <charconv>
#include <cmath>

#include "options/values.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr size_t kMostQuoted = 40;

bool parseIndex(std::string_view text, uint32_t& index) {
  const char* first = text.data();
  const auto [end, failure] = std::from_chars(first, first + text.size(), index);
  return failure == std::errc() && end == first + text.size();
}

}  // namespace

std::vector<AlignmentPoint> parseAlignment(std::string_view line, size_t sourceLength,
                                           size_t targetLength) {
  std::vector<AlignmentPoint> points;
  for (const std::string_view word : splitAt(trimmed(line), ' ')) {
    const size_t dash = word.find('-');
    AlignmentPoint& point = points.emplace_back();
    if (dash == std::string_view::npos || !parseIndex(word.substr(0, dash), point.source) ||
        !parseIndex(word.substr(dash + 1), point.target))
      throwError("'{}' is not an alignment point such as 0-2", word.substr(0, kMostQuoted));
    if (point.source >= sourceLength || point.target >= targetLength) {
      throwError(
          "the alignment point {} is outside a pair of {} and {} tokens; points count the "
          "vocabulary's tokens, from 0",
          word.substr(0, kMostQuoted), sourceLength - 1, targetLength - 1);
    }
  }
  return points;
}

std::vector<float> parseWeights(std::string_view line, size_t length, bool byWord) {
  std::vector<float> weights;
  for (const std::string_view word : splitAt(trimmed(line), ' ')) {
    const double weight = parseNumber(word).value_or(INFINITY);
    if (std::abs(weight) > 1e30) throwError("'{}' is not a weight", word.substr(0, kMostQuoted));
    weights.push_back(static_cast<float>(weight));
  }
  if (!byWord && weights.size() != 1)
    throwError("expected one weight for the sentence, not {}", weights.size());
  if (byWord && weights.size() != length && weights.size() + 1 != length)
    throwError("there are {} weights for a target of {} tokens", weights.size(), length - 1);
  weights.resize(length, byWord ? 1 : float{weights[0]});
  return weights;
}

}  // namespace weft::nmt
