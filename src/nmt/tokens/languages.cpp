#include "tokens/languages.h"

#include <fmt/format.h>
#include <unicode/locid.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// The parts of a code, after ICU has replaced its aliases.
struct Subtags {
  explicit Subtags(std::string_view code) {
    // Models have these for the language that a user would call by the other name.
    static const std::map<std::string, std::string> kUsualNames{
        {"fuv", "ff"}, {"no", "nb"},     {"nor", "nb"}, {"ns", "nso"},
        {"pbt", "ps"}, {"pob", "pt_BR"}, {"quy", "qu"}};
    std::string name = replaced(std::string(code), "-", "_");
    const size_t length = std::min(name.find('_'), name.size());
    if (const auto usual = kUsualNames.find(lowerCase(name.substr(0, length)));
        usual != kUsualNames.end())
      name.replace(0, length, usual->second);
    spelt = icu::Locale(name.c_str()).getLanguage();
    icu::Locale locale = icu::Locale::createCanonical(name.c_str());
    language = locale.getLanguage();
    region = locale.getCountry();
    namesScript = *locale.getScript() != 0;
    hasVariant = *locale.getVariant() != 0;
    UErrorCode ignored = U_ZERO_ERROR;  // the script then stays unknown
    locale.addLikelySubtags(ignored);
    script = locale.getScript();
  }

  /// `spelt` keeps apart the languages that ICU counts as one, such as Twi and Akan.
  std::string spelt, language, script, region;
  bool namesScript, hasVariant;
};

std::string folded(std::string_view code) {
  return lowerCase(replaced(std::string(code), "-", "_"));
}

}  // namespace

bool looksLikeLanguage(std::string_view code) {
  constexpr size_t kLongest = 32;
  const size_t letters = std::min(code.find_first_of("_-"), code.size());
  return (letters == 2 || letters == 3) && code.size() <= kLongest &&
         std::ranges::all_of(code.substr(0, letters),
                             [](char c) { return c >= 'a' && c <= 'z'; }) &&
         std::ranges::all_of(code, [](unsigned char c) {
           return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-');
         });
}

bool isLanguageCode(std::string_view code) {
  if (!looksLikeLanguage(code)) return false;
  return code.size() > 2 || *icu::Locale(std::string(code).c_str()).getISO3Language() != 0;
}

const Language* matchLanguage(const std::vector<Language>& choices, std::string_view wanted) {
  for (const Language& choice : choices) {
    if (choice.marker == wanted || folded(choice.code) == folded(wanted)) return &choice;
  }
  if (!looksLikeLanguage(folded(wanted))) return nullptr;
  const Subtags asked(wanted);
  const Language* best = nullptr;
  std::tuple<bool, bool, bool, bool, bool> bestRank;
  for (const Language& choice : choices) {
    const Subtags own(choice.code);
    // Text in another script is of no use to someone who has said which they want.
    const bool isOtherScript = own.script != asked.script;
    if (own.language != asked.language || own.hasVariant ||
        (isOtherScript && (asked.namesScript || (!asked.region.empty() && !asked.script.empty()))))
      continue;
    const std::tuple rank(!isOtherScript, own.region == asked.region, own.region.empty(),
                          own.spelt == asked.spelt, own.namesScript);
    if (!best || rank > bestRank) std::tie(best, bestRank) = std::pair(&choice, rank);
  }
  return best;
}

std::string languageTagOf(std::string_view code) {
  if (!looksLikeLanguage(folded(code))) return {};
  const Subtags own(code);
  // mBART's codes end in XX where they mean no region.
  const bool hasRegion = !own.region.empty() && own.region != "XX";
  const bool needsScript =
      own.namesScript && (own.language == "zh" || own.script != Subtags(own.language).script);
  return own.language + (needsScript ? '-' + own.script : "") + (hasRegion ? '-' + own.region : "");
}

std::vector<std::string> wideningTagsOf(std::string_view code) {
  std::vector<std::string> tags{languageTagOf(code)};
  if (tags[0].empty()) return {std::string(code)};
  const Subtags own(code);
  if (!own.script.empty()) tags.push_back(own.language + '-' + own.script);
  if (own.script == Subtags(own.language).script) tags.push_back(own.language);
  return tags;
}

std::string withoutSubtags(const std::string& tag) { return tag.substr(0, tag.find('-')); }

std::string scriptOf(std::string_view code) { return Subtags(code).script; }

std::string languageNameOf(std::string_view code) {
  const std::string tag = languageTagOf(code);
  if (tag.empty()) return std::string(code);
  const icu::Locale locale(tag.c_str());
  icu::UnicodeString name;
  if (locale.getDisplayLanguage(icu::Locale::getEnglish(), name) == locale.getLanguage()) return {};
  std::string text;
  return locale.getDisplayName(icu::Locale::getEnglish(), name).toUTF8String(text);
}

std::string listOf(const std::vector<Language>& choices) {
  std::set<std::string_view> codes;
  for (const Language& choice : choices) codes.insert(choice.code);
  return fmt::to_string(fmt::join(codes, ", "));
}

}  // namespace weft::nmt
