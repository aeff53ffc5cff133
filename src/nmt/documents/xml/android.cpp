#include "documents/xml/android.h"

#include <unicode/utf16.h>

#include <charconv>
#include <optional>
#include <utility>

#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kAndroidValues =
    "array attr bool color declare-styleable dimen drawable fraction id integer integer-array "
    "macro style";

bool startsAndroidReference(std::string_view text) {
  return text.starts_with('@') || text.starts_with('?');
}

struct AndroidEscape {
  char32_t character;
  size_t length;
};

/// The text starts with a backslash, and has more.
AndroidEscape leadingAndroidEscape(std::string_view text) {
  const auto unitAt = [&](size_t at) -> std::optional<char32_t> {
    if (text.size() < at + 6 || text.substr(at, 2) != "\\u") return std::nullopt;
    const char* end = text.data() + at + 6;
    uint16_t unit = 0;
    if (std::from_chars(end - 4, end, unit, 16).ptr != end) return std::nullopt;
    return unit;
  };
  if (const auto first = unitAt(0)) {
    const char32_t second = unitAt(6).value_or(0);
    if (!U16_IS_LEAD(*first) || !U16_IS_TRAIL(second)) return {*first, 6};
    return {static_cast<char32_t>(U16_GET_SUPPLEMENTARY(*first, second)), 12};
  }
  size_t end = 1;
  const char32_t own = nextCharacter(text, end);
  return {own == 'n' ? U'\n' : own == 't' ? U'\t' : own, end};
}

/// White space that is escaped is meant, so it gets a piece of its own, which does not collapse.
void addAndroidText(std::vector<MarkupPiece>& pieces, std::string_view source,
                    const MarkupPiece& whole) {
  const std::string_view text = whole.text;
  source = source.substr(0, whole.end);
  MarkupPiece rest{whole.kind, whole.start, whole.end};
  for (size_t at = 0, inSource = whole.start; at < text.size();) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      rest.text += text[at++];
      continue;
    }
    const auto [character, length] = leadingAndroidEscape(text.substr(at));
    const std::string_view escape = text.substr(at, length);
    at += length;
    // XML's references shift the places, but the backslashes come in the same order.
    const size_t start = std::min(source.find('\\', inSource), source.size());
    const bool isFound = source.substr(start).starts_with(escape);
    inSource = start + (isFound ? length : 1);
    const bool isControl = character < ' ' || U16_IS_SURROGATE(character);
    if (!isFound || (!isControl && !isWhiteSpace(character))) {
      appendCharacter(rest.text, isControl ? U' ' : character);
      continue;
    }
    rest.end = start;
    if (rest.start < rest.end) pieces.push_back(std::move(rest));
    pieces.push_back(
        {isControl ? MarkupPiece::Kind::divider : MarkupPiece::Kind::preserved, start, inSource});
    if (!isControl) appendCharacter(pieces.back().text, character);
    rest = {whole.kind, inSource, whole.end};
  }
  if (rest.start < rest.end) pieces.push_back(std::move(rest));
}

void dropEnclosingQuotes(std::string_view source, MarkupPiece& first, MarkupPiece& last) {
  if (!first.isText() || !last.isText()) return;
  const size_t start = skipAny(source, first.start, kMarkupSpaces);
  const size_t end = source.find_last_not_of(kMarkupSpaces, last.end - 1);
  if (start >= first.end || end < last.start || start >= end) return;
  if (source[start] != '"' || source[end] != '"' || source[end - 1] == '\\') return;
  first.start = start + 1;
  first.text.erase(0, first.text.find('"') + 1);
  last.end = end;
  last.text = last.text.substr(0, last.text.rfind('"'));
}

}  // namespace

bool isAndroidValue(const XmlNode& element) {
  if (isNamedIn(kAndroidValues, element.name)) return true;
  if (!isNamedIn("item string", element.name)) return false;
  const auto isTyped = [&](const char* name) {
    return element.attribute(name) != nullptr && element.valueOf(name) != "string";
  };
  const std::string text = element.plainText();
  return isTyped("type") || isTyped("format") ||
         (startsAndroidReference(trimmed(text)) &&
          trimmed(text).find_first_of(kMarkupSpaces) == std::string_view::npos);
}

std::vector<MarkupPiece> withAndroidEscapesRead(std::string_view source,
                                                std::vector<MarkupPiece> pieces) {
  size_t bareQuotes = 0;
  for (const MarkupPiece& piece : pieces) {
    for (size_t i = 0; piece.isText() && i < piece.text.size(); i += piece.text[i] == '\\' ? 2 : 1)
      bareQuotes += piece.text[i] == '"' ? 1 : 0;
  }
  if (bareQuotes == 2) dropEnclosingQuotes(source, pieces.front(), pieces.back());
  std::vector<MarkupPiece> result;
  for (MarkupPiece& piece : pieces) {
    if (piece.isText()) {
      addAndroidText(result, source, piece);
    } else {
      result.push_back(std::move(piece));
    }
  }
  return result;
}

std::string withAndroidEscapes(std::string_view text, bool startsString) {
  std::string result = startsString && startsAndroidReference(text) ? "\\" : "";
  for (const char c : text) {
    if (c == '\'' || c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result;
}

}  // namespace weft::nmt
