#include "translate/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace weft::nmt {

std::string formatFields(const ExtraFields& wanted, const Alignment& alignment,
                         const std::vector<float>& wordScores) {
  const std::optional<double>& threshold = wanted.threshold;
  std::vector<std::string> groups;
  std::set<std::pair<size_t, size_t>> points;
  for (size_t t = 0; t < alignment.size(); ++t) {
    const std::vector<float>& row = alignment[t];
    if (wanted.isSoft) groups.push_back(fmt::format("{:g}", fmt::join(row, ",")));
    if (threshold == 1) points.emplace(std::ranges::max_element(row) - row.begin(), t);
    for (size_t s = 0; threshold && s < row.size(); ++s) {
      if (row[s] > *threshold) points.emplace(s, t);
    }
  }
  for (const auto& [s, t] : points) groups.push_back(fmt::format("{}-{}", s, t));

  std::string fields;
  if (wanted.wantsAlignment())
    fields = fmt::format("{}{}", kFieldSeparator, fmt::join(groups, " "));
  if (!wanted.wantsWordScores) return fields;
  fields += fmt::format("{}WordScores=", kFieldSeparator);
  for (const float score : wordScores) fields += fmt::format(" {:.5f}", score);
  return fields;
}

}  // namespace weft::nmt
