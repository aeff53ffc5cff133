#include "memories/language_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/headings.h"
#include "text/tokens.h"
#include "tokens/languages.h"

namespace weft::nmt {
namespace {

enum Fit { kOtherLanguage, kOtherScript, kSameScript, kSameTag };

/// What is no language's code or name stands for itself.
std::string usualTagOf(const std::string& code) {
  for (std::string tag : {languageTagOf(code), languageOfHeading(code)}) {
    if (!tag.empty()) return tag;
  }
  return lowerCase(code);
}

Fit fitOf(const std::string& tag, const std::string& wanted) {
  const std::string own = usualTagOf(tag);
  const std::string asked = usualTagOf(wanted);
  const std::string language = withoutSubtags(asked);
  if (withoutSubtags(own) != language) return kOtherLanguage;
  if (own == asked) return kSameTag;
  if (scriptOf(own) == scriptOf(asked)) return kSameScript;
  return asked == language ? kOtherScript : kOtherLanguage;
}

/// A tag that fits the `other` side better is left to that, as from `en` into `en-GB`.
LanguageChoice::Ranks ranksOf(const std::set<std::string>& tags, const std::string& wanted,
                              const std::string& other) {
  LanguageChoice::Ranks ranks;
  int best = kOtherLanguage;
  for (const std::string& tag : tags) {
    if (const Fit fit = fitOf(tag, wanted); fit > fitOf(tag, other))
      best = std::max(best, ranks[tag] = fit);
  }
  const auto isBare = [](const std::string& tag) { return usualTagOf(tag).find('-') == tag.npos; };
  std::erase_if(ranks, [&](const auto& entry) {
    const auto& [tag, rank] = entry;
    return rank < best && !(rank == kSameScript && (isBare(wanted) || isBare(tag)));
  });
  return ranks;
}

/// The one language besides `known`, or nothing.
std::string onlyOtherLanguage(const std::set<std::string>& tags, const std::string& known) {
  std::set<std::string> languages, variants;
  for (const std::string& tag : tags) {
    const Fit fit = fitOf(tag, known);
    if (fit == kOtherLanguage) languages.insert(withoutSubtags(usualTagOf(tag)));
    if (fit != kSameTag) variants.insert(usualTagOf(tag));
  }
  if (variants.size() == 1) return *variants.begin();
  return languages.size() == 1 ? *languages.begin() : "";
}

template <class Tags>
std::string listOfTags(const Tags& tags) {
  constexpr size_t kMostBytes = 400;
  return excerpt(fmt::to_string(fmt::join(tags, ", ")), kMostBytes);
}

}  // namespace

LanguageChoice::LanguageChoice(const std::set<std::string>& tags, const std::string& sourceTag,
                               const MemoryOptions& options) {
  std::string from = options.sourceLanguage;
  std::string into = options.targetLanguage;
  if (from.empty() && !into.empty()) from = onlyOtherLanguage(tags, into);
  if (from.empty()) from = sourceTag;
  if (into.empty() && !from.empty()) into = onlyOtherLanguage(tags, from);
  if (from.empty() || into.empty()) {
    obstacle_ = fmt::format("it has text in {}; choose with --source-lang and --target-lang",
                            listOfTags(tags));
    return;
  }
  source = ranksOf(tags, from, into);
  target = ranksOf(tags, into, from);
  if (source.empty() || target.empty())
    obstacle_ = fmt::format("it has no pairs from {} into {}, but only text in {}", from, into,
                            listOfTags(tags));
}

std::string LanguageChoice::direction() const {
  const auto tagsOf = [](const Ranks& ranks) {
    std::vector<std::string> tags;
    for (const auto& [tag, rank] : ranks) tags.push_back(tag);
    return listOfTags(tags);
  };
  return fmt::format("from {} into {}", tagsOf(source), tagsOf(target));
}

MemoryPair tagsOfSides(std::string source, std::string target, const MemoryOptions& options) {
  std::string from = options.sourceLanguage;
  std::string into = options.targetLanguage;
  const bool isReversed = source.empty()
                              ? !target.empty() && fitOf(target, from) > fitOf(target, into)
                              : fitOf(source, into) > fitOf(source, from);
  if (isReversed) std::swap(from, into);
  if (source.empty()) source = from.empty() ? "the original" : from;
  if (target.empty()) target = into.empty() ? "its translation" : into;
  return {source, target};
}

}  // namespace weft::nmt
