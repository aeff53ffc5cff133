#include "documents/po/header.h"

#include <unicode/locid.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "documents/languages.h"
#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// `pt_BR` for `pt-BR`, `zh_TW` for `zh-Hant`, and `sr@latin` for `sr-Latn`.
std::string gettextLocale(const std::string& tag) {
  const icu::Locale locale(replaced(tag, "-", "_").c_str());
  const std::string language = locale.getLanguage();
  const std::string script = locale.getScript();
  std::string region = locale.getCountry();
  if (region.empty() && language == "zh" && !script.empty())
    region = script == "Hant" ? "TW" : "CN";
  icu::Locale usual(language.c_str());
  UErrorCode ignored = U_ZERO_ERROR;  // the script then counts as unusual
  usual.addLikelySubtags(ignored);
  std::string name = region.empty() ? language : language + "_" + region;
  if (script == usual.getScript()) return name;
  return name + (script == "Latn" ? "@latin" : script == "Cyrl" ? "@cyrillic" : "");
}

/// ICU has these rules too, but neither as C expressions nor in the order that catalogues use.
std::string pluralRuleOf(const std::string& locale) {
  constexpr std::pair<std::string_view, std::string_view> kRules[] = {
      {"bo id ja jv km ko lo ms my su th vi yo yue zh", "1; plural=0"},
      {"am fa fil fr hy ln mg oc pt_BR ti tl", "2; plural=(n > 1)"},
      {"is mk", "2; plural=(n%10 != 1 || n%100 == 11)"},
      {"cs sk", "3; plural=(n == 1 ? 0 : n >= 2 && n <= 4 ? 1 : 2)"},
      {"be bs hr ru sr uk",
       "3; plural=(n%10 == 1 && n%100 != 11 ? 0 : "
       "n%10 >= 2 && n%10 <= 4 && (n%100 < 12 || n%100 > 14) ? 1 : 2)"},
      {"pl",
       "3; plural=(n == 1 ? 0 : n%10 >= 2 && n%10 <= 4 && (n%100 < 12 || n%100 > 14) ? 1 : 2)"},
      {"lt",
       "3; plural=(n%10 == 1 && n%100 != 11 ? 0 : "
       "n%10 >= 2 && (n%100 < 10 || n%100 > 19) ? 1 : 2)"},
      {"lv", "3; plural=(n%10 == 1 && n%100 != 11 ? 0 : n != 0 ? 1 : 2)"},
      {"ro", "3; plural=(n == 1 ? 0 : n == 0 || (n%100 > 0 && n%100 < 20) ? 1 : 2)"},
      {"sl", "4; plural=(n%100 == 1 ? 0 : n%100 == 2 ? 1 : n%100 == 3 || n%100 == 4 ? 2 : 3)"},
      {"mt",
       "4; plural=(n == 1 ? 0 : n == 0 || (n%100 > 1 && n%100 < 11) ? 1 : "
       "n%100 > 10 && n%100 < 20 ? 2 : 3)"},
      {"ga", "5; plural=(n == 1 ? 0 : n == 2 ? 1 : n > 2 && n < 7 ? 2 : n > 6 && n < 11 ? 3 : 4)"},
      {"ar",
       "6; plural=(n == 0 ? 0 : n == 1 ? 1 : n == 2 ? 2 : n%100 >= 3 && n%100 <= 10 ? 3 : "
       "n%100 >= 11 ? 4 : 5)"}};
  for (const std::string& name : {locale, primaryLanguageOf(locale)}) {
    for (const auto& [languages, rule] : kRules) {
      if (isNamedIn(languages, name)) return "nplurals=" + std::string(rule) + ";";
    }
  }
  return "nplurals=2; plural=(n != 1);";
}

/// What follows the colon.
std::optional<std::string_view> poHeaderField(std::string_view header, const std::string& name) {
  for (const std::string_view line : lineViews(header)) {
    if (lowerCase(std::string(line)).starts_with(lowerCase(name) + ":"))
      return line.substr(name.size() + 1);
  }
  return std::nullopt;
}

void setPoHeaderField(std::string& header, const std::string& name, const std::string& value) {
  if (const auto old = poHeaderField(header, name)) {
    header.replace(old->data() - header.data(), old->size(), " " + value);
  } else {
    header += (header.empty() || header.ends_with('\n') ? "" : "\n") + name + ": " + value + "\n";
  }
}

}  // namespace

std::string updatedPoHeader(std::string header, const std::string& language, PoPlurals plurals) {
  const std::string type(poHeaderField(header, "Content-Type").value_or(""));
  if (lowerCase(type).find("utf-8") == std::string::npos)
    setPoHeaderField(header, "Content-Type", "text/plain; charset=UTF-8");

  const std::string declared(poLanguageIn(header));
  const std::string locale = language.empty() ? declared : gettextLocale(language);
  if (poHeaderField(header, "Language") && locale != declared)
    setPoHeaderField(header, "Language", locale);

  // A template may come with the rule of English, and `pt_BR` has another than `pt`.
  const bool isOfAnotherLanguage =
      !plurals.areTranslated &&
      (pluralRuleOf(declared) != pluralRuleOf(locale) ||
       (!declared.empty() && primaryLanguageOf(declared) != primaryLanguageOf(locale)));
  const bool hasRule = poHeaderField(header, "Plural-Forms").has_value();
  if (hasRule ? pluralFormsIn(header) == 0 || isOfAnotherLanguage : plurals.areUsed)
    setPoHeaderField(header, "Plural-Forms", pluralRuleOf(locale));
  return header;
}

std::string_view poLanguageIn(std::string_view header) {
  return trimmed(poHeaderField(header, "Language").value_or(""));
}

size_t pluralFormsIn(std::string_view header) {
  std::string_view rule = poHeaderField(header, "Plural-Forms").value_or("");
  rule = trimmed(rule.substr(std::min(rule.find('=') + 1, rule.size())));
  size_t forms = 0;
  std::from_chars(rule.data(), rule.data() + rule.size(), forms);
  return forms;
}

}  // namespace weft::nmt
