// The characters of UTF-8 text, and their classes.
#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

constexpr char32_t kReplacementCharacter = 0xFFFD;

constexpr bool isContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

char32_t nextWideCharacter(std::string_view text, size_t& at);

/// The character at `at`, which must lie in the text and moves past it. Bad bytes give U+FFFD.
inline char32_t nextCharacter(std::string_view text, size_t& at) {
  const auto byte = static_cast<unsigned char>(text[at]);
  if (byte >= 0x80) return nextWideCharacter(text, at);
  ++at;
  return byte;
}

/// The character before `at`, which must not be 0 and moves to its start.
char32_t previousCharacter(std::string_view text, size_t& at);

void appendWideCharacter(std::string& text, char32_t character);

inline void appendCharacter(std::string& text, char32_t character) {
  if (character >= 0x80) return appendWideCharacter(text, character);
  text += static_cast<char>(character);
}

/// With U+FFFD in place of what is not UTF-8.
std::string wellFormed(std::string_view text);

/// Unicode's White_Space.
constexpr bool isWhiteSpace(char32_t c) {
  if (c < 0x1680) return c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xA0;
  return c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
         c == 0x205F || c == 0x3000;
}

/// How many bytes of white space the text starts with, and ends with.
size_t leadingWhiteSpace(std::string_view text);
size_t trailingWhiteSpace(std::string_view text);

/// Whether `\w` matches it.
bool isWordCharacter(char32_t character);

/// Whether its script puts no spaces between words, as in Chinese, Japanese and Thai. Full-width
/// punctuation counts too.
bool isUnspaced(char32_t character);

/// Whether that version of Unicode had it. Some tables of `tokenizers` are old.
bool isInUnicode(int version, char32_t character);

}  // namespace weft::nmt
