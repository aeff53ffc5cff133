#include "translate/n_best.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "options/values.h"
#include "text/tokens.h"
#include "translate/fields.h"

namespace weft::nmt {
namespace {

bool isWordScores(std::string_view field) { return field.starts_with("WordScores="); }

/// Points such as `0-1`, or for each target token its weights with commas between them.
bool isAlignment(std::string_view field) {
  return std::ranges::all_of(splitAt(field, ' '), [](std::string_view group) {
    const bool isSoft = group.find(',') != std::string_view::npos;
    const std::vector<std::string_view> numbers = splitAt(group, isSoft ? ',' : '-');
    return (isSoft ? numbers.size() >= 2 : numbers.size() == 2) &&
           std::ranges::all_of(numbers,
                               [](std::string_view n) { return parseNumber(n).has_value(); });
  });
}

}  // namespace

std::optional<NBestEntry> NBestEntry::parse(std::string_view line) {
  const size_t first = line.find(kFieldSeparator);
  if (first == std::string_view::npos || first == 0) return std::nullopt;
  NBestEntry entry{};
  if (std::from_chars(&line[0], &line[first], entry.source).ptr != &line[first])
    return std::nullopt;

  // Only the text can hold anything, so the fields are taken off its end.
  entry.text = line.substr(first + kFieldSeparator.size());
  const auto take = [&](const auto& fits, bool mayBeLast = true) {
    const size_t at = entry.text.rfind(kFieldSeparator);
    if (at == std::string_view::npos || !fits(entry.text.substr(at + kFieldSeparator.size())))
      return false;
    if (!mayBeLast && entry.text.substr(0, at).rfind(kFieldSeparator) == std::string_view::npos)
      return false;
    entry.text = entry.text.substr(0, at);
    return true;
  };
  take(isWordScores, false);
  take(isAlignment, false);
  take([](std::string_view field) { return field.find('=') == std::string_view::npos; }, false);
  entry.endOfFeatures = first + kFieldSeparator.size() + entry.text.size();
  if (!take([](std::string_view) { return true; })) return std::nullopt;
  take(isWordScores);
  take(isAlignment);
  return entry;
}

}  // namespace weft::nmt
