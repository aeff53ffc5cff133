#include "text/characters.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>

namespace weft::nmt {

char32_t nextWideCharacter(std::string_view text, size_t& at) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 character = 0;
  U8_NEXT_OR_FFFD(bytes, at, text.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions)
  return character;
}

char32_t previousCharacter(std::string_view text, size_t& at) {
  const size_t end = at--;
  size_t start = at;
  while (start > 0 && end - start < U8_MAX_LENGTH && isContinuationByte(text[start])) --start;
  size_t next = start;
  const char32_t character = nextCharacter(text.substr(0, end), next);
  if (next != end) return kReplacementCharacter;
  at = start;
  return character;
}

void appendWideCharacter(std::string& text, char32_t character) {
  char bytes[U8_MAX_LENGTH];
  size_t length = 0;
  U8_APPEND_UNSAFE(bytes, length, character);
  text.append(bytes, length);
}

std::string wellFormed(std::string_view text) {
  std::string result;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    if (nextCharacter(text, at) != kReplacementCharacter) continue;
    appendCharacter(result.append(text, copied, start - copied), kReplacementCharacter);
    copied = at;
  }
  result.append(text, copied);
  return result;
}

size_t leadingWhiteSpace(std::string_view text) {
  size_t end = 0;
  for (size_t at = 0; at < text.size() && isWhiteSpace(nextCharacter(text, at));) end = at;
  return end;
}

size_t trailingWhiteSpace(std::string_view text) {
  size_t start = text.size();
  for (size_t at = start; at > 0 && isWhiteSpace(previousCharacter(text, at));) start = at;
  return text.size() - start;
}

bool isWordCharacter(char32_t character) {
  return u_isUAlphabetic(character) || u_hasBinaryProperty(character, UCHAR_JOIN_CONTROL) ||
         (U_GET_GC_MASK(character) & (U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK)) != 0;
}

bool isUnspaced(char32_t character) {
  constexpr char32_t kFirstThai = 0x0E00;
  if (character < kFirstThai) return false;
  const auto c = static_cast<UChar32>(character);
  if (u_getIntPropertyValue(c, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT) return true;
  const int width = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH || width == U_EA_HALFWIDTH) &&
         u_getIntPropertyValue(c, UCHAR_SCRIPT) != USCRIPT_HANGUL &&
         !u_hasBinaryProperty(c, UCHAR_EMOJI);
}

bool isInUnicode(int version, char32_t character) {
  UVersionInfo age;
  u_charAge(character, age);
  return age[0] != 0 && age[0] <= version;
}

}  // namespace weft::nmt
