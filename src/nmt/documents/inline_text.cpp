#include "documents/inline_text.h"

#include <algorithm>

#include "documents/errors.h"
#include "documents/scanning.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// For each piece that opens a pair, the index of the one that closes it. Others have 0.
std::vector<size_t> closersOf(const std::vector<Inline>& pieces, LinedDocument& document,
                              std::string_view place) {
  std::vector<size_t> closers(pieces.size());
  std::vector<size_t> open;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].kind == Inline::Kind::open) open.push_back(i);
    if (open.size() > kMaxDocumentNesting) document.reject(place, tooDeep("tags"));
    if (pieces[i].kind != Inline::Kind::close) continue;
    const auto opener = std::find_if(open.rbegin(), open.rend(), [&](size_t j) {
      return pieces[j].name == pieces[i].name || pieces[j].name.empty();
    });
    if (opener == open.rend() || pieces[*opener].name != pieces[i].name) continue;
    closers[*opener] = i;
    open.erase(opener.base() - 1, open.end());
  }
  return closers;
}

/// Without an end tag, `<dir>` or `<option>` mostly stands for a word, unlike `<p>` or `<li>`.
bool mayBePlaceholder(const Inline& tag) {
  return tag.kind == Inline::Kind::open && tag.name.size() > 2 && tag.name != "div";
}

/// Makes one kept piece of each protected element, and leaves only the pairs that are complete.
std::vector<Inline> withWholePairs(std::vector<Inline> pieces, const std::vector<size_t>& closers,
                                   Inline::Kind loneTag) {
  std::vector<Inline> result;
  std::vector<bool> isPaired(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    Inline& piece = result.emplace_back(std::move(pieces[i]));
    if (const size_t closer = closers[i]; closer > 0 && piece.isProtected) {
      piece = {Inline::Kind::kept, spanning(piece.source, pieces[closer].source)};
      while (i < closer) piece.text += pieces[++i].text;
    } else if (piece.isBlock && (closer > 0 || !mayBePlaceholder(piece))) {
      piece.kind = Inline::Kind::divider;
    } else if (closer > 0) {
      isPaired[closer] = true;
    } else if (piece.kind <= Inline::Kind::close && !isPaired[i]) {
      piece.kind = piece.name.empty() ? Inline::Kind::divider : loneTag;
    }
  }
  return result;
}

}  // namespace

InlineText::InlineText(std::vector<Inline> pieces, LinedDocument& document, std::string_view place,
                       Inline::Kind loneTag) {
  const std::vector<size_t> closers = closersOf(pieces, document, place);
  pieces = withWholePairs(std::move(pieces), closers, loneTag);
  for (size_t i = 0; i < pieces.size(); ++i) {
    Inline& piece = pieces[i];
    if (piece.kind == Inline::Kind::text) {
      segment.text += piece.text;
      continue;
    }
    if (piece.kind == Inline::Kind::softBreak) {
      breaks.push_back({segment.text.size(), markup.size()});
      if (i + 1 == pieces.size() || !joinsWithoutSpace(segment.text, pieces[i + 1].text))
        segment.text += ' ';
    } else if (piece.kind == Inline::Kind::kept) {
      std::ranges::replace_if(piece.text, [](unsigned char c) { return c < ' '; }, ' ');
      segment.keep(markup.size(), piece.text);
    } else {
      segment.add(static_cast<Mark::Kind>(piece.kind), markup.size());
    }
    markup.push_back(std::move(piece));
  }
}

bool InlineText::hasText() const {
  bool found = false;
  segment.visit([&](std::string_view part) { found |= leadingWhiteSpace(part) < part.size(); },
                [](const Mark&) {});
  return found;
}

void addInlineText(std::vector<Inline>& pieces, std::string_view source, std::string_view text) {
  if (pieces.empty() || pieces.back().kind != Inline::Kind::text)
    pieces.push_back({Inline::Kind::text, source});
  pieces.back().source = spanning(pieces.back().source, source);
  pieces.back().text += text;
}

}  // namespace weft::nmt
