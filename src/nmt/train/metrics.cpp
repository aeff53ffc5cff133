#include "weft/nmt/metrics.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

using Units = std::vector<std::string_view>;

/// The first character of the text, and its length in bytes.
std::pair<utf8proc_int32_t, size_t> firstCharacter(std::string_view text) {
  utf8proc_int32_t character = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
  if (length <= 0) throwError("the text to score is not UTF-8");
  return {character, length};
}

/// Words, or without `wholeWords` their characters. White space is Unicode's.
Units unitsOf(std::string_view text, bool wholeWords) {
  Units units;
  for (bool isInWord = false; !text.empty();) {
    const auto [character, length] = firstCharacter(text);
    const utf8proc_property_t& kind = *utf8proc_get_property(character);
    const bool isSpace =
        kind.category == UTF8PROC_CATEGORY_ZS || kind.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
        kind.bidi_class == UTF8PROC_BIDI_CLASS_B || kind.bidi_class == UTF8PROC_BIDI_CLASS_S;
    if (!isSpace && isInWord && wholeWords) {
      units.back() = {units.back().data(), units.back().size() + length};
    } else if (!isSpace) {
      units.push_back(text.substr(0, length));
    }
    isInWord = !isSpace;
    text.remove_prefix(length);
  }
  return units;
}

/// Puts spaces around one of each two neighbours that `match`. Pairs do not overlap.
template <class Match>
std::string withPairsParted(const std::string& text, bool aroundFirst, const Match& match) {
  std::string parted;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i + 1 == text.size() || !match(text[i], text[i + 1])) {
      parted += text[i];
    } else {
      parted += aroundFirst ? std::string{' ', text[i], ' ', text[i + 1]}
                            : std::string{text[i], ' ', text[i + 1], ' '};
      ++i;
    }
  }
  return parted;
}

/// Han, kana and Thai, whose texts have no spaces between words.
bool isUnspaced(UChar32 character) {
  constexpr UBlockCode kBlocks[] = {UBLOCK_HIRAGANA, UBLOCK_KATAKANA,
                                    UBLOCK_KATAKANA_PHONETIC_EXTENSIONS,
                                    UBLOCK_ENCLOSED_CJK_LETTERS_AND_MONTHS, UBLOCK_THAI};
  UErrorCode status = U_ZERO_ERROR;
  return uscript_getScript(character, &status) == USCRIPT_HAN ||
         std::ranges::count(kBlocks, ublock_getCode(character)) > 0;
}

std::string withUnspacedParted(std::string_view text) {
  std::string parted;
  while (!text.empty()) {
    const auto [character, length] = firstCharacter(text);
    const char* space = isUnspaced(character) ? " " : "";
    parted.append(space).append(text.substr(0, length)).append(space);
    text.remove_prefix(length);
  }
  return parted;
}

/// By the rules of NIST's mteval-v13a.
std::string tokenized13a(std::string line) {
  for (const auto& [entity, by] : {std::pair("<skipped>", ""),
                                   {"-\n", ""},
                                   {"&quot;", "\""},
                                   {"&amp;", "&"},
                                   {"&lt;", "<"},
                                   {"&gt;", ">"}})
    line = replaced(std::move(line), entity, by);
  constexpr std::string_view kSymbols = R"(!"#$%&()*+/:;<=>?@[\]^_`{|}~)";
  std::string text = " ";
  for (const char c : line)
    text += kSymbols.find(c) == std::string_view::npos ? std::string{c} : std::string{' ', c, ' '};
  text += ' ';
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  const auto isStop = [](char c) { return c == '.' || c == ','; };
  text = withPairsParted(text, false, [&](char a, char b) { return !isDigit(a) && isStop(b); });
  text = withPairsParted(text, true, [&](char a, char b) { return isStop(a) && !isDigit(b); });
  return withPairsParted(text, false, [&](char a, char b) { return isDigit(a) && b == '-'; });
}

/// Of the runs of one length.
struct Overlap {
  double translated = 0;
  double referenced = 0;
  double shared = 0;
};

Overlap overlapOf(const Units& translation, const Units& reference, size_t length) {
  using Run = std::span<const std::string_view>;
  const auto isBefore = [](Run a, Run b) { return std::ranges::lexicographical_compare(a, b); };
  std::map<Run, int, decltype(isBefore)> unmatched;
  Overlap overlap;
  for (size_t i = 0; i + length <= reference.size(); ++i, ++overlap.referenced)
    ++unmatched[Run(reference).subspan(i, length)];
  for (size_t i = 0; i + length <= translation.size(); ++i, ++overlap.translated)
    overlap.shared += unmatched[Run(translation).subspan(i, length)]-- > 0 ? 1 : 0;
  return overlap;
}

void addTo(Overlap& total, const Overlap& more) {
  total = {total.translated + more.translated, total.referenced + more.referenced,
           total.shared + more.shared};
}

void requireAsMany(const std::vector<std::string>& translations,
                   const std::vector<std::string>& references) {
  if (translations.size() != references.size())
    throwError("{} translations have {} references", translations.size(), references.size());
}

}  // namespace

double bleu(const std::vector<std::string>& translations,
            const std::vector<std::string>& references, bool tokenizes) {
  requireAsMany(translations, references);
  std::vector<Overlap> totals(4);
  for (size_t i = 0; i < translations.size(); ++i) {
    const std::string texts[] = {
        tokenizes ? withUnspacedParted(tokenized13a(translations[i])) : translations[i],
        tokenizes ? withUnspacedParted(tokenized13a(references[i])) : references[i]};
    const Units words[] = {unitsOf(texts[0], true), unitsOf(texts[1], true)};
    for (size_t n = 0; n < totals.size(); ++n)
      addTo(totals[n], overlapOf(words[0], words[1], n + 1));
  }
  if (totals.front().shared == 0 || totals.back().translated == 0) return 0;
  double logarithm = std::min(0.0, 1 - totals[0].referenced / totals[0].translated);
  double insteadOfNone = 1;
  for (const Overlap& total : totals)
    logarithm +=
        std::log((total.shared > 0 ? total.shared : insteadOfNone /= 2) / total.translated) / 4;
  return 100 * std::exp(logarithm);
}

double chrf(const std::vector<std::string>& translations,
            const std::vector<std::string>& references) {
  requireAsMany(translations, references);
  std::vector<Overlap> totals(6);
  for (size_t i = 0; i < translations.size(); ++i) {
    const Units characters[] = {unitsOf(translations[i], false), unitsOf(references[i], false)};
    // A run that is longer than the reference does not count against the translation.
    for (size_t n = 0; n < std::min(totals.size(), characters[1].size()); ++n)
      addTo(totals[n], overlapOf(characters[0], characters[1], n + 1));
  }
  std::erase_if(totals, [](const Overlap& total) { return total.translated == 0; });
  double precision = 0;
  double recall = 0;
  for (const Overlap& total : totals) {
    precision += total.shared / total.translated / static_cast<double>(totals.size());
    recall += total.shared / total.referenced / static_cast<double>(totals.size());
  }
  return precision == 0 ? 0 : 100 * 5 * precision * recall / (4 * precision + recall);
}

}  // namespace weft::nmt
