#include "tokens/json/character_map.h"

#include <utf8proc.h>

#include <array>
#include <cstring>

#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt::json_tokens {
namespace {

// A unit of the trie holds either a value or a label, a flag and the way to its children.
constexpr uint32_t kUnitIsValue = 1U << 31;
constexpr uint32_t kUnitEndsRule = 1U << 8;
constexpr uint32_t offsetOfUnit(uint32_t unit) { return unit >> 10 << (unit & 1U << 9 ? 8 : 0); }

std::string bytesOfBase64(const Setting& setting) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int, 256> values{};
  values.fill(-1);
  for (int i = 0; i < 64; ++i) values[kDigits[i]] = i;
  const std::string_view text = setting.text();
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const unsigned char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    if (values[digit] < 0) setting.refuse("is not Base64");
    bits = bits << 6 | values[digit];
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

size_t endOfGrapheme(std::string_view text, size_t at) {
  char32_t last = nextCharacter(text, at);
  for (utf8proc_int32_t state = 0; at < text.size();) {
    size_t after = at;
    const char32_t next = nextCharacter(text, after);
    // Of the characters below the accents, only CR and LF belong together.
    if (last < 0x300 && next < 0x300 && last != '\r') break;
    if (utf8proc_grapheme_break_stateful(last, next, &state)) break;
    last = next;
    at = after;
  }
  return at;
}

}  // namespace

CharacterMap::CharacterMap(const Setting& setting) {
  const std::string bytes = bytesOfBase64(setting);
  uint32_t size = 0;
  if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
  if (size == 0 || size % sizeof(uint32_t) != 0 || size > bytes.size() - sizeof size)
    setting.refuse("is damaged: the size of its trie is wrong");
  units_.resize(size / sizeof(uint32_t));
  std::memcpy(units_.data(), bytes.data() + sizeof size, size);
  replacements_ = bytes.substr(sizeof size + size);
  if (!isUtf8(replacements_)) setting.refuse("is damaged: its replacements are not UTF-8");
  for (size_t i = 0; i < units_.size(); ++i) {
    if ((units_[i] & (kUnitIsValue | kUnitEndsRule)) != kUnitEndsRule) continue;
    const size_t leaf = i ^ offsetOfUnit(units_[i]);
    const size_t start = leaf < units_.size() ? units_[leaf] & ~kUnitIsValue : SIZE_MAX;
    if (start > replacements_.size() || isContinuationByte(replacements_[start]))
      setting.refuse("is damaged: a rule has no replacement");
  }
}

const char* CharacterMap::find(std::string_view text) const {
  size_t node = offsetOfUnit(units_[0]);
  for (const unsigned char byte : text) {
    node ^= byte;
    if (byte == 0 || node >= units_.size()) break;
    const uint32_t unit = units_[node];
    if ((unit & (kUnitIsValue | 0xFF)) != byte) break;
    node ^= offsetOfUnit(unit);
    if (unit & kUnitEndsRule) return replacements_.c_str() + (units_[node] & ~kUnitIsValue);
  }
  return nullptr;
}

std::string CharacterMap::apply(std::string_view text, GrowthLimit limit) const {
  constexpr size_t kLongestWholeGrapheme = 5;
  std::string result;
  size_t copied = 0;
  const auto replace = [&](size_t start, size_t end) {
    const char* replacement = find(text.substr(start, end - start));
    if (!replacement) return false;
    limit.check(result.append(text, copied, start - copied).append(replacement).size());
    copied = end;
    return true;
  };
  for (size_t at = 0; at < text.size();) {
    const size_t end = endOfGrapheme(text, at);
    if (end - at <= kLongestWholeGrapheme && (replace(at, end) || end - at == 1)) at = end;
    while (at < end) {
      const size_t start = at;
      nextCharacter(text, at);
      replace(start, at);
    }
  }
  result.append(text, copied);
  return result;
}

}  // namespace weft::nmt::json_tokens
