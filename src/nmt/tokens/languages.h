// Language codes as people write them, and as models do.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// One of a model's languages: its code there, and the token or the text that asks for it.
struct Language {
  std::string code;
  std::string marker;
};

/// Whether it has the form of `de`, `pt-BR` or `deu_Latn`.
bool looksLikeLanguage(std::string_view code);
/// Also that it is not two letters that ISO 639 lacks, such as the `bt` of back-translated text.
bool isLanguageCode(std::string_view code);

/// The choice that has that code or marker, or else the same language in the same script, with the
/// closest region. Null if there is none.
const Language* matchLanguage(const std::vector<Language>& choices, std::string_view wanted);
/// As BCP 47 spells it, such as `de` for `deu_Latn`. Empty for what is no language.
std::string languageTagOf(std::string_view code);
/// The code's tag, and then the wider ones for the same script, such as `zh-CN`, `zh-Hans` and
/// `zh`. What is no code stays as it is.
std::vector<std::string> wideningTagsOf(std::string_view code);
/// The language alone, such as `pt` for the tag `pt-BR`.
std::string withoutSubtags(const std::string& tag);
/// The one that the code names or implies, such as `Cyrl` for `ru`.
std::string scriptOf(std::string_view code);
/// In English, such as `Portuguese (Brazil)` for `pt-BR`. What is no code is taken for a name, and
/// a code that ICU lacks gives nothing.
std::string languageNameOf(std::string_view code);
/// Their codes, for a message.
std::string listOf(const std::vector<Language>& choices);

}  // namespace weft::nmt
