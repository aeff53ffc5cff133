#include "translate/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "options/values.h"

namespace weft::nmt {

ExtraFields::ExtraFields(const Options& options)
    : wantsWordScores_(options.get<bool>("word-scores")) {
  const auto kind = options.get<std::string>("alignment");
  isSoft_ = kind == "soft";
  if (isSoft_ || kind.empty() || kind == "false" || kind == "none") return;
  threshold_ = kind == "hard" ? 1 : parseNumber(kind);
  if (!threshold_ || *threshold_ < 0 || *threshold_ > 1)
    throwError("option 'alignment' takes hard, soft or a threshold from 0 to 1, not '{}'", kind);
}

std::string ExtraFields::of(const Alignment& alignment,
                            const std::vector<float>& wordScores) const {
  std::vector<std::string> groups;
  std::set<std::pair<size_t, size_t>> points;
  for (size_t t = 0; t < alignment.size(); ++t) {
    const std::vector<float>& row = alignment[t];
    if (isSoft_) groups.push_back(fmt::format("{:g}", fmt::join(row, ",")));
    if (threshold_ == 1) points.emplace(std::ranges::max_element(row) - row.begin(), t);
    for (size_t s = 0; threshold_ && s < row.size(); ++s) {
      if (row[s] > *threshold_) points.emplace(s, t);
    }
  }
  for (const auto& [s, t] : points) groups.push_back(fmt::format("{}-{}", s, t));

  std::string fields;
  if (wantsAlignment()) fields = fmt::format("{}{}", kFieldSeparator, fmt::join(groups, " "));
  if (!wantsWordScores_) return fields;
  fields += fmt::format("{}WordScores=", kFieldSeparator);
  for (const float score : wordScores) fields += fmt::format(" {:.5f}", score);
  return fields;
}

}  // namespace weft::nmt
