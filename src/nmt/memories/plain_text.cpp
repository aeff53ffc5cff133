#include "memories/plain_text.h"

#include <utility>

#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kLineSpaces = " \t\n\v\f\r";

bool isPartOfSpacedWord(char32_t c) { return isWordCharacter(c) && !isUnspaced(c); }

}  // namespace

void PlainText::add(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const size_t start = skipAny(text, at, kLineSpaces);
    const std::string_view gap = text.substr(at, start - at);
    followsSpace_ = followsSpace_ || !gap.empty();
    if (start == text.size()) return;
    const bool isInside = at > 0 && gap.find_first_not_of(' ') == std::string_view::npos;
    if (isInside) {
      line_ += gap;
    } else if (!line_.empty()) {
      size_t before = line_.size();
      size_t after = start;
      if (followsSpace_ || (followsCode_ && isPartOfSpacedWord(previousCharacter(line_, before)) &&
                            isPartOfSpacedWord(nextCharacter(text, after))))
        line_ += ' ';
    }
    followsSpace_ = followsCode_ = false;
    at = std::min(text.find_first_of(kLineSpaces, start), text.size());
    line_ += text.substr(start, at - start);
  }
}

void PlainText::add(const std::vector<MarkupPiece>& pieces) {
  using enum MarkupPiece::Kind;
  for (const MarkupPiece& piece : pieces) {
    if (piece.kind == divider || piece.kind == boundary) add(" ");
    if (piece.kind == kept && piece.text.empty()) addCode();
    if (piece.kind == kept || piece.isText()) add(piece.text);
  }
}

void PlainText::add(const Segment& segment) {
  segment.visit([&](std::string_view part) { add(part); },
                [&](const Mark& mark) {
                  if (mark.kind == Mark::Kind::divider) add(" ");
                  const std::string seen = segment.text.substr(mark.at, mark.length);
                  seen == "\uFFFC" ? addCode() : add(seen);
                });
}

}  // namespace weft::nmt
