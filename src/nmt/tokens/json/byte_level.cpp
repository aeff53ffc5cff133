#include "tokens/json/byte_level.h"

#include <unicode/uchar.h>

#include <array>

#include "text/characters.h"

namespace weft::nmt::json_tokens {
namespace {

struct ByteAlphabet {
  std::array<char32_t, 256> characters{};
  std::array<int, 324> bytes{};  // -1 for a character that spells none
};

/// The printable bytes of Latin-1 spell themselves, and the others take the characters after it.
constexpr ByteAlphabet kByteAlphabet = [] {
  ByteAlphabet alphabet;
  alphabet.bytes.fill(-1);
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const bool isPrintable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    alphabet.characters[byte] = isPrintable ? byte : spare++;
    alphabet.bytes[alphabet.characters[byte]] = byte;
  }
  return alphabet;
}();

enum class WordKind { letters, numbers, spaces, others };

WordKind wordKindOf(char32_t c) {
  if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') return WordKind::letters;
  if (isWhiteSpace(c)) return WordKind::spaces;
  const uint32_t category = U_GET_GC_MASK(c);
  if (category & U_GC_L_MASK) return WordKind::letters;
  return category & U_GC_N_MASK ? WordKind::numbers : WordKind::others;
}

}  // namespace

void appendSpelled(std::string& text, std::string_view bytes) {
  for (const unsigned char byte : bytes) appendCharacter(text, kByteAlphabet.characters[byte]);
}

void appendUnspelled(std::string& bytes, std::string_view token) {
  const size_t start = bytes.size();
  for (size_t at = 0; at < token.size();) {
    const char32_t c = nextCharacter(token, at);
    if (c >= kByteAlphabet.bytes.size() || kByteAlphabet.bytes[c] < 0) {
      bytes.erase(start).append(token);
      return;
    }
    bytes += static_cast<char>(kByteAlphabet.bytes[c]);
  }
}

size_t endOfByteLevelWord(std::string_view text, size_t at) {
  if (text[at] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.substr(at).starts_with(ending)) return at + ending.size();
    }
  }
  const size_t start = at;
  if (text[at] == ' ' && at + 1 < text.size()) ++at;
  size_t last = at;
  const WordKind kind = wordKindOf(nextCharacter(text, at));
  for (size_t next = at; next < text.size() && wordKindOf(nextCharacter(text, next)) == kind;) {
    last = at;
    at = next;
  }
  // The last of several spaces is left for the word that follows.
  return kind == WordKind::spaces && at < text.size() && last > start ? last : at;
}

}  // namespace weft::nmt::json_tokens
