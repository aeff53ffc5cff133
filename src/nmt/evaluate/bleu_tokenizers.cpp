#include "evaluate/bleu_tokenizers.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>

#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

using CharacterTest = bool (*)(char32_t);

std::string_view withoutLastSeparators(std::string_view text) {
  for (size_t at = text.size(); at > 0 && separatesWords(previousCharacter(text, at));)
    text = text.substr(0, at);
  return text;
}

std::string_view withoutFirstSeparators(std::string_view text) {
  for (size_t at = 0; !text.empty() && separatesWords(nextCharacter(text, at)); at = 0)
    text.remove_prefix(at);
  return text;
}

/// Puts spaces around each character that `matches`.
std::string withEachParted(std::string_view text, CharacterTest matches) {
  std::string parted;
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    const char* space = matches(nextCharacter(text, at)) ? " " : "";
    parted.append(space).append(text, start, at - start).append(space);
  }
  return parted;
}

/// Puts spaces around one of each two neighbours that match. Pairs do not overlap.
std::string withPairsParted(std::string_view text, CharacterTest isFirst, CharacterTest isSecond,
                            bool aroundFirst) {
  std::string parted;
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    const bool begins = isFirst(nextCharacter(text, at));
    const std::string_view first = text.substr(start, at - start);
    size_t end = at;
    if (!begins || at == text.size() || !isSecond(nextCharacter(text, end))) {
      parted += first;
      continue;
    }
    parted.append(aroundFirst ? " " : "").append(first).append(" ");
    parted.append(text, at, end - at).append(aroundFirst ? "" : " ");
    at = end;
  }
  return parted;
}

/// Parts the punctuation that does not stand between two digits.
template <CharacterTest kIsPunctuation, CharacterTest kIsDigit>
std::string withPunctuationParted(std::string_view text) {
  const auto isOther = [](char32_t c) { return !kIsDigit(c); };
  return withPairsParted(withPairsParted(text, isOther, kIsPunctuation, false), kIsPunctuation,
                         isOther, true);
}

bool isArabicNumeral(char32_t c) { return c >= '0' && c <= '9'; }
bool isPointOrComma(char32_t c) { return c == '.' || c == ','; }

template <uint32_t kCategories>
bool isInCategories(char32_t c) {
  return (U_GET_GC_MASK(c) & kCategories) != 0;
}

/// The rules of NIST's mteval-v13a for symbols, punctuation and numbers.
std::string withAsciiMarksParted(std::string_view text) {
  const auto isSymbol = [](char32_t c) {
    return std::u32string_view(UR"(!"#$%&()*+/:;<=>?@[\]^_`{|}~)").find(c) != std::string::npos;
  };
  return withPairsParted(
      withPunctuationParted<isPointOrComma, isArabicNumeral>(withEachParted(text, isSymbol)),
      isArabicNumeral, [](char32_t c) { return c == '-'; }, false);
}

std::string tokenized13a(std::string line) {
  for (const auto& [entity, by] : {std::pair("<skipped>", ""),
                                   {"-\n", ""},
                                   {"&quot;", "\""},
                                   {"&amp;", "&"},
                                   {"&lt;", "<"},
                                   {"&gt;", ">"}})
    line = replaced(std::move(line), entity, by);
  return withAsciiMarksParted(' ' + line + ' ');
}

/// sacreBLEU means to list the ideographs from U+20000 on, but as it spells them it lists U+2001
/// to U+2A6D instead. Published scores include that.
bool isWordOfZh(char32_t c) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x2001, 0x2A6D}, {0x2E80, 0x2FDF}, {0x2FF0, 0x303F}, {0x3100, 0x312F}, {0x31A0, 0x31EF},
      {0x3200, 0x4DB5}, {0x4E00, 0x9FBB}, {0xF900, 0xFA2D}, {0xFA30, 0xFA6A}, {0xFA70, 0xFAD9},
      {0xFE10, 0xFE1F}, {0xFE30, 0xFE4F}, {0xFF00, 0xFFEF}};
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return c >= range.first && c <= range.second; });
}

}  // namespace

bool separatesWords(char32_t character) {
  return isWhiteSpace(character) || (character >= 0x1C && character <= 0x1F);
}

std::string tokenizedForBleu(std::string_view line, std::string_view tokenizer) {
  line = withoutLastSeparators(line);
  if (tokenizer == "13a") return tokenized13a(std::string(line));
  if (tokenizer == "none") return std::string(line);
  if (tokenizer == "char") return withEachParted(line, [](char32_t) { return true; });
  if (tokenizer == "zh")
    return withAsciiMarksParted(withEachParted(withoutFirstSeparators(line), isWordOfZh));
  if (tokenizer != "intl") throwError("BLEU has no tokenizer '{}'", tokenizer);
  return withEachParted(
      withPunctuationParted<isInCategories<U_GC_P_MASK>, isInCategories<U_GC_N_MASK>>(line),
      isInCategories<U_GC_S_MASK>);
}

std::string_view bleuTokenizerFor(const std::vector<std::string>& lines) {
  size_t spaces = 0;
  size_t unspaced = 0;
  size_t han = 0;
  for (const std::string& line : lines) {
    for (size_t at = 0; at < line.size();) {
      const char32_t c = nextCharacter(line, at);
      if (c == ' ') ++spaces;
      if (!isUnspaced(c) || !isInCategories<U_GC_L_MASK>(c)) continue;
      ++unspaced;
      if (u_getIntPropertyValue(static_cast<UChar32>(c), UCHAR_SCRIPT) == USCRIPT_HAN) ++han;
    }
  }
  if (unspaced <= spaces) return "13a";
  // Even formal Japanese has far more than one kana in ten letters.
  return 10 * han > 9 * unspaced ? "zh" : "char";
}

}  // namespace weft::nmt
