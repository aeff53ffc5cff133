#include "text/headings.h"

#include <unicode/locid.h>

#include <algorithm>
#include <map>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// In lower case, and without the words that say nothing about which column it is.
std::string gistOfHeading(const std::string& heading) {
  std::string gist = replaced(lowerCase(heading), "_", " ");
  for (const char* filler : {" term", " text", " language", " segment", " sentence"})
    gist = replaced(gist, filler, "");
  return gist;
}

std::map<icu::UnicodeString, std::string> languagesByName() {
  std::map<icu::UnicodeString, std::string> languages;
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    // Among the three-letter codes and their names are too many common words.
    if (std::string_view(*code).size() != 2) continue;
    const icu::Locale language(*code);
    for (const char* own : {*code, language.getISO3Language()}) languages.emplace(own, *code);
    for (const char* reader : {"en", "de", "es", "fr", *code}) {
      icu::UnicodeString name;
      languages.emplace(language.getDisplayLanguage(reader, name).foldCase(), *code);
    }
  }
  return languages;
}

}  // namespace

std::string languageOfHeading(const std::string& heading) {
  static const std::map<icu::UnicodeString, std::string> kLanguages = languagesByName();
  const std::string word(trimmed(gistOfHeading(heading.substr(0, heading.find_first_of("-_(")))));
  const auto found = kLanguages.find(icu::UnicodeString::fromUTF8(word).foldCase());
  return found == kLanguages.end() || word.empty() ? "" : found->second;
}

bool isSourceHeading(const std::string& heading) {
  constexpr std::string_view kWords[] = {"source", "src", "term", "terms", "original", "word"};
  return std::ranges::count(kWords, gistOfHeading(heading)) > 0;
}

bool isTargetHeading(const std::string& heading) {
  constexpr std::string_view kWords[] = {"target",      "tgt",          "trg",
                                         "translation", "translations", "translated"};
  return std::ranges::count(kWords, gistOfHeading(heading)) > 0;
}

}  // namespace weft::nmt
