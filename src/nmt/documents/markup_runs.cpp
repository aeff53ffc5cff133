#include "documents/markup_runs.h"

#include <algorithm>
#include <span>

#include "documents/escaping.h"
#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

struct PairedPiece : MarkupPiece {
  bool hasWords() const { return isText() && leadingWhiteSpace(text) < text.size(); }
  bool isPadding() const {
    return kind == Kind::point || kind == Kind::loose || (isText() && !hasWords());
  }
  Mark::Kind markKind() const {
    if (kind == Kind::open) return Mark::Kind::open;
    if (kind == Kind::close) return Mark::Kind::close;
    return kind == Kind::divider ? Mark::Kind::divider : Mark::Kind::point;
  }

  /// How many pieces it takes, with the content and the end of a pair.
  size_t extent = 1;
};

/// Tags stay `open` and `close` only if they nest well. An empty pair becomes one point.
std::vector<PairedPiece> pairedUp(std::span<MarkupPiece> pieces) {
  using enum MarkupPiece::Kind;
  std::vector<PairedPiece> all;
  std::vector<size_t> unclosed;
  for (MarkupPiece& piece : pieces) {
    const auto kind = piece.kind;
    all.push_back({std::move(piece)});
    if (kind != open && kind != close) continue;
    all.back().kind = loose;
    if (kind == open) {
      if (unclosed.size() < kMaxDocumentNesting) unclosed.push_back(all.size() - 1);
      continue;
    }
    const auto match = std::find_if(unclosed.rbegin(), unclosed.rend(),
                                    [&](size_t i) { return all[i].text == all.back().text; });
    if (match == unclosed.rend()) continue;
    PairedPiece& first = all[*match];
    if (*match + 2 == all.size()) {
      first = {{point, first.start, all.back().end}};
      all.pop_back();
    } else {
      first.kind = open;
      first.extent = all.size() - *match;
      all.back().kind = close;
    }
    unclosed.erase(std::prev(match.base()), unclosed.end());
  }
  return all;
}

/// The ids of the new breaks start at 0. The caller moves them behind those of the markup.
void appendCollapsing(MarkupRun& run, std::string_view text) {
  std::string& own = run.segment.text;
  while (!text.empty()) {
    const size_t word = std::min(text.find_first_of(kMarkupSpaces), text.size());
    const size_t next = skipAny(text, word, kMarkupSpaces);
    own += text.substr(0, word);
    const std::string_view space = text.substr(word, next - word);
    text.remove_prefix(next);
    if (space.empty() || own.ends_with(' ')) continue;
    if (const size_t lineEnd = space.find('\n'); lineEnd != std::string::npos && !own.empty()) {
      run.breaks.push_back({own.size(), run.breakSpaces.size()});
      run.breakSpaces.push_back(replaced(std::string(space.substr(lineEnd)), "\r", ""));
      if (joinsWithoutSpace(own, text)) continue;
    }
    own += ' ';
  }
}

class MarkupRunFinder {
 public:
  MarkupRunFinder(std::string_view source, Escape escape) : source_(source), escape_(escape) {}

  /// Cuts at the dividers that lie outside all pairs. Only the others become marks.
  void divide(std::span<PairedPiece> pieces) {
    size_t first = 0;
    for (size_t i = 0; i < pieces.size(); i += pieces[i].extent) {
      if (pieces[i].kind != Kind::divider) continue;
      narrow(pieces.subspan(first, i - first));
      first = i + 1;
    }
    narrow(pieces.subspan(first));
  }

  std::vector<MarkupRun> runs;

 private:
  using Kind = MarkupPiece::Kind;

  /// Links or buttons side by side are a menu, not a sentence.
  static bool isMenu(std::span<const PairedPiece> pieces) {
    for (size_t i = 0; i < pieces.size(); i += pieces[i].extent) {
      const bool isItem = pieces[i].extent > 1 && isNamedIn("a button label", pieces[i].text);
      if (!isItem && !pieces[i].isPadding()) return false;
    }
    return true;
  }

  /// Leaves out the padding at the ends, and the tags of a pair that encloses all the rest.
  void narrow(std::span<PairedPiece> pieces) {
    if (std::ranges::none_of(pieces, &PairedPiece::hasWords)) return;
    while (pieces.front().isPadding()) pieces = pieces.subspan(1);
    while (pieces.back().isPadding()) pieces = pieces.first(pieces.size() - 1);
    const bool isOnePair = pieces.size() > 1 && pieces.front().extent == pieces.size();
    if (!isOnePair && !isMenu(pieces)) return add(pieces);
    for (size_t i = 0; i < pieces.size(); i += pieces[i].extent) {
      if (pieces[i].extent > 1) divide(pieces.subspan(i + 1, pieces[i].extent - 2));
    }
  }

  void trim(PairedPiece& first, PairedPiece& last) const {
    if (const size_t at = source_.find_first_not_of(kMarkupSpaces, first.start); at > first.start) {
      first.start = at;
      first.text.erase(0, first.text.find_first_not_of(kMarkupSpaces));
    }
    if (const size_t at = source_.find_last_not_of(kMarkupSpaces, last.end - 1) + 1;
        at < last.end) {
      last.end = at;
      last.text.erase(last.text.find_last_not_of(kMarkupSpaces) + 1);
    }
  }

  void add(std::span<PairedPiece> pieces) {
    trim(pieces.front(), pieces.back());
    MarkupRun run{.start = pieces.front().start, .end = pieces.back().end, .escape = escape_};
    run.hasCrLf = source_.substr(run.start, run.end - run.start).find("\r\n") != std::string::npos;
    for (const PairedPiece& piece : pieces) {
      if (piece.kind == Kind::text) {
        appendCollapsing(run, piece.text);
      } else if (piece.kind == Kind::preserved) {
        run.segment.text += piece.text;
      } else if (piece.kind == Kind::kept) {
        run.segment.keep(run.markup.size(), trimmed(withSpacesCollapsed(piece.text)));
      } else {
        run.segment.add(piece.markKind(), run.markup.size());
      }
      if (!piece.isText())
        run.markup.push_back({piece.start, piece.end, piece.kind == Kind::loose});
    }
    for (LineBreak& lineBreak : run.breaks) lineBreak.id += run.markup.size();
    runs.push_back(std::move(run));
  }

  std::string_view source_;
  Escape escape_;
};

}  // namespace

std::string MarkupRun::written(const Segment& translation,
                               const SplicedDocument::Copy& copy) const {
  if (translation == segment) return copy(start, end);
  std::string output;
  const auto addText = [&](std::string_view text) {
    escape(output, replaced(std::string(text), "\n", hasCrLf ? "\r\n" : "\n"));
  };
  auto nextLoose = markup.begin();
  wrapped(translation, breaks, segment.text.size()).visit(addText, [&](const Mark& mark) {
    if (mark.id >= markup.size()) return addText(breakSpaces[mark.id - markup.size()]);
    auto own = markup.begin() + mark.id;
    if (own->isLoose) {
      own = std::ranges::find_if(nextLoose, markup.end(), &Markup::isLoose);
      nextLoose = own + 1;
    }
    output += copy(own->start, own->end);
  });
  return output;
}

std::vector<MarkupRun> markupRunsOf(std::string_view source, std::vector<MarkupPiece> pieces,
                                    Escape escape) {
  MarkupRunFinder finder(source, escape);
  size_t first = 0;
  for (size_t i = 0; i <= pieces.size(); ++i) {
    const bool isBoundary = i == pieces.size() || pieces[i].kind == MarkupPiece::Kind::boundary;
    if (!isBoundary && (i == first || pieces[i].start == pieces[i - 1].end)) continue;
    std::vector<PairedPiece> block = pairedUp(std::span(pieces).subspan(first, i - first));
    finder.divide(block);
    first = isBoundary ? i + 1 : i;
  }
  return std::move(finder.runs);
}

void translateInPlace(SplicedDocument& document, std::vector<MarkupPiece> pieces, Escape escape) {
  for (const MarkupRun& run : markupRunsOf(document.source(), std::move(pieces), escape)) {
    document.enclose(run.start, run.end, {run.segment},
                     [run](std::span<const Segment> own, const SplicedDocument::Copy& copy) {
                       return run.written(own[0], copy);
                     });
  }
}

}  // namespace weft::nmt
