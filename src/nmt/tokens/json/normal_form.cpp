// ICU supplies only the tables, as its own way to order a run of accents takes quadratic time.
#include "tokens/json/normal_form.h"

#include <unicode/normalizer2.h>

#include <algorithm>
#include <vector>

#include "text/characters.h"
#include "weft/error.h"

namespace weft::nmt::json_tokens {
namespace {

constexpr int kUnicodeOfForms = 9;
constexpr char32_t kFirstAccent = 0x300;

struct ClassedCharacter {
  char32_t character : 24;
  uint32_t combiningClass : 8;
};
using ClassedText = std::vector<ClassedCharacter>;

ClassedText decomposedBy(const icu::Normalizer2& tables, std::string_view text) {
  ClassedText result;
  result.reserve(text.size());
  const auto add = [&](char32_t c) {
    const uint8_t combiningClass = c < kFirstAccent ? 0 : tables.getCombiningClass(c);
    const bool counts = combiningClass != 0 && isInUnicode(kUnicodeOfForms, c);
    result.push_back({c, counts ? combiningClass : 0U});
  };
  icu::UnicodeString parts;
  for (size_t at = 0; at < text.size();) {
    const char32_t c = nextCharacter(text, at);
    if (c >= 0x80 && tables.getDecomposition(c, parts) && isInUnicode(kUnicodeOfForms, c)) {
      for (int i = 0; i < parts.length(); i = parts.moveIndex32(i, 1)) add(parts.char32At(i));
    } else {
      add(c);
    }
  }
  const auto isStarter = [](ClassedCharacter c) { return c.combiningClass == 0; };
  for (auto end = result.begin(); end != result.end();) {
    const auto start = std::find_if_not(end, result.end(), isStarter);
    end = std::find_if(start, result.end(), isStarter);
    if (end - start < 2) continue;
    std::stable_sort(start, end,
                     [](auto a, auto b) { return a.combiningClass < b.combiningClass; });
  }
  return result;
}

void composeBy(const icu::Normalizer2& tables, ClassedText& text) {
  size_t kept = 0;
  ClassedCharacter* starter = nullptr;
  for (const ClassedCharacter c : text) {
    if (starter && c.character >= kFirstAccent &&
        (starter == &text[kept - 1] || text[kept - 1].combiningClass < c.combiningClass)) {
      const UChar32 both = tables.composePair(starter->character, c.character);
      if (both >= 0 && isInUnicode(kUnicodeOfForms, both)) {
        starter->character = both;
        continue;
      }
    }
    if (c.combiningClass == 0) starter = &text[kept];
    text[kept++] = c;
  }
  text.resize(kept);
}

}  // namespace

void bringIntoForm(std::string& text, NormalForm form) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return;
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* tables = form == NormalForm::nfc || form == NormalForm::nfd
                                       ? icu::Normalizer2::getNFCInstance(status)
                                       : icu::Normalizer2::getNFKCInstance(status);
  if (U_FAILURE(status)) throwError("cannot load Unicode's tables: {}", u_errorName(status));
  ClassedText characters = decomposedBy(*tables, text);
  if (form == NormalForm::nfc || form == NormalForm::nfkc) composeBy(*tables, characters);
  text.clear();
  for (const ClassedCharacter c : characters) appendCharacter(text, c.character);
}

}  // namespace weft::nmt::json_tokens
