#include "documents/languages.h"

#include <unicode/locid.h>

#include <algorithm>

#include "text/tokens.h"

namespace weft::nmt {

std::string primaryLanguageOf(std::string_view tag) {
  tag = trimmed(tag);
  std::string primary = lowerCase(std::string(tag.substr(0, tag.find_first_of("_-@."))));
  if (primary.empty() || primary.size() > 3) return primary;
  const std::string usual = icu::Locale::createCanonical(primary.c_str()).getLanguage();
  // Norwegian is written as Bokmål unless it says otherwise.
  return usual == "no" ? "nb" : usual;
}

void requireSameLanguage(SplicedDocument& document, size_t place, std::string_view declared,
                         std::string_view wanted) {
  const std::string own = primaryLanguageOf(declared);
  if (own.empty() || wanted.empty() || own == primaryLanguageOf(wanted)) return;
  document.rejectAt(place,
                    "the file holds translations into '{}', but the target language is '{}'; start "
                    "from a file without translations",
                    excerpt(trimmed(declared)), wanted);
}

std::string LanguageTally::commonest() const {
  const auto best =
      std::ranges::min_element(ranks_, {}, [](const auto& own) { return own.second; });
  return best == ranks_.end() ? "" : best->first;
}

}  // namespace weft::nmt
