#include "documents/wrapping.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "text/characters.h"

namespace weft::nmt {
namespace {

/// A dash would make a list item or a line of dialogue, and French has spaces before the others.
bool mayStartLine(char32_t character) {
  return !isWhiteSpace(character) &&
         std::u32string_view(U"-–—:;!?»").find(character) == std::u32string_view::npos;
}

/// Where a line may end: at a lone space, or before a letter of a script without spaces.
std::vector<size_t> breakPlacesOf(const Segment& segment) {
  const std::string_view text = segment.text;
  std::vector<size_t> places;
  segment.visit(
      [&](std::string_view part) {
        const size_t start = part.data() - text.data();
        for (size_t at = std::max<size_t>(start, 1); at < start + part.size(); ++at) {
          if (isContinuationByte(text[at])) continue;
          size_t back = at;
          size_t ahead = at;
          const char32_t before = previousCharacter(text, back);
          const char32_t own = nextCharacter(text, ahead);
          const bool isSpace = own == ' ' && !isWhiteSpace(before) && ahead < text.size() &&
                               mayStartLine(nextCharacter(text, ahead));
          if (isSpace || (isUnspaced(before) && isUnspaced(own) && u_isalpha(own) != 0))
            places.push_back(at);
        }
      },
      [](const Mark&) {});
  return places;
}

}  // namespace

bool joinsWithoutSpace(std::string_view before, std::string_view after) {
  size_t end = before.size();
  size_t start = 0;
  return end > 0 && !after.empty() && isUnspaced(previousCharacter(before, end)) &&
         isUnspaced(nextCharacter(after, start));
}

Segment wrapped(const Segment& translation, std::span<const LineBreak> breaks, size_t length) {
  if (breaks.empty() || length == 0) return translation;
  const std::vector<size_t> places = breakPlacesOf(translation);
  const double scale = static_cast<double>(translation.text.size()) / static_cast<double>(length);
  std::vector<LineBreak> chosen;
  for (size_t next = 0; const LineBreak& own : breaks) {
    if (next == places.size()) break;
    const auto distance = [&](size_t i) {
      return std::abs(static_cast<double>(places[i]) - scale * static_cast<double>(own.at));
    };
    while (next + 1 < places.size() && distance(next + 1) < distance(next)) ++next;
    chosen.push_back({places[next++], own.id});
  }

  const std::string_view text = translation.text;
  Segment result{.line = translation.line};
  auto next = chosen.begin();
  translation.visit(
      [&](std::string_view part) {
        size_t done = part.data() - text.data();
        const size_t end = done + part.size();
        for (; next != chosen.end() && next->at < end; ++next) {
          result.text += text.substr(done, next->at - done);
          result.add(Mark::Kind::point, next->id);
          done = next->at + (text[next->at] == ' ' ? 1 : 0);
        }
        result.text += text.substr(done, end - done);
      },
      [&](const Mark& mark) {
        result.marks.push_back({mark.kind, result.text.size(), mark.length, mark.id});
        result.text += text.substr(mark.at, mark.length);
      });
  return result;
}

}  // namespace weft::nmt
