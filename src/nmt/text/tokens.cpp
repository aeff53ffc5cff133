#include "text/tokens.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "text/characters.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

const utf8proc_uint8_t* bytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

bool isAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::vector<std::string_view> splitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    if (length > 0) parts.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

std::string composed(std::string_view text) {
  // No word is this long, and ordering a run of accents takes quadratic time.
  constexpr size_t kLongestWord = 1024;
  if (isAscii(text)) return std::string(text);
  if (text.size() > kLongestWord) {
    const size_t space = std::min(text.find(' ', text.size() / 2), text.rfind(' '));
    if (space == std::string_view::npos) return std::string(text);
    return composed(text.substr(0, space)) + ' ' + composed(text.substr(space + 1));
  }
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(bytesOf(text), std::ssize(text), &result,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (length < 0) throwError("cannot compose accents: {}", utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(result), static_cast<size_t>(length)};
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

bool isBlank(std::string_view text) {
  while ((text = trimmed(text)).starts_with(kSpaceMark)) text.remove_prefix(kSpaceMark.size());
  return text.empty();
}

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(part, done)) != std::string::npos; done = at + part.size())
    result.append(text, done, at - done).append(by);
  if (done == 0) return text;
  return result.append(text, done);
}

std::string lowerCase(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return text;
}

std::string excerpt(std::string_view text, size_t most) {
  return wellFormed(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

bool isUtf8(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytesOf(text), std::ssize(text), &character);
    if (length <= 0) return false;
    text.remove_prefix(static_cast<size_t>(length));
  }
  return true;
}

}  // namespace weft::nmt
