#include "documents/po/accelerators.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "documents/scanning.h"
#include "text/characters.h"

namespace weft::nmt {

size_t acceleratorIn(std::string_view label) {
  constexpr size_t kLongestLabel = 80;
  constexpr size_t kNone = std::string_view::npos;
  const size_t at = label.find_first_of("&_");
  if (at == kNone || label.size() > kLongestLabel || label.find_first_of("\n;") != kNone ||
      label.find(label[at], at + 1) != kNone || u_isalpha(byteAt(label, at + 1)) == 0)
    return kNone;
  const size_t start = label.rfind(' ', at) + 1;
  if (start == at) return at;
  const std::string_view word = label.substr(start, label.find(' ', at) - start);
  const bool looksLikeWord = std::ranges::any_of(word, [](char c) { return u_islower(c) != 0; }) &&
                             word.find_first_of("=/(%{") == kNone;
  return looksLikeWord && u_isupper(label[at] == '&' ? label[0] : word[0]) != 0 ? at : kNone;
}

Segment withAccelerator(Segment translation, char mark, char key) {
  std::string& text = translation.text;
  size_t place = 0;
  int best = 0;
  translation.visit(
      [&](std::string_view part) {
        for (size_t next = 0; next < part.size();) {
          const size_t at = next;
          const auto letter = static_cast<UChar32>(nextCharacter(part, next));
          if (u_isalpha(letter) == 0 || isUnspaced(letter) ||
              u_isULowercase(u_tolower(letter)) == 0)
            continue;
          const bool startsWord = at == 0 || part[at - 1] == ' ';
          const int rank = u_tolower(letter) != u_tolower(key) ? 1 : startsWord ? 3 : 2;
          if (rank > best) place = part.data() - text.data() + at;
          best = std::max(best, rank);
        }
      },
      [](const Mark&) {});
  std::string added{mark};
  if (best == 0) {
    added = {'(', mark, static_cast<char>(u_toupper(key)), ')'};
    place = text.ends_with("…") ? text.size() - 3 : text.find_last_not_of(".:") + 1;
    if (!translation.marks.empty()) place = std::max(place, translation.marks.back().end());
  }
  text.insert(place, added);
  for (Mark& later : translation.marks) later.at += later.at > place ? added.size() : 0;
  return translation;
}

}  // namespace weft::nmt
