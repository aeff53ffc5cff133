#include "documents/markup_runs.h"

#include <algorithm>
#include <span>

#include "documents/escaping.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

using PieceKind = MarkupPiece::Kind;

struct PairedPiece : MarkupPiece {
  bool isText() const { return kind == PieceKind::text || kind == PieceKind::preserved; }
  bool hasWords() const { return isText() && leadingWhiteSpace(text) < text.size(); }
  bool isPadding() const {
    return kind == PieceKind::point || kind == PieceKind::loose || (isText() && !hasWords());
  }

  /// How many pieces it takes, with the content and the end of a pair.
  size_t extent = 1;
};

/// Tags stay `open` and `close` only if they nest well. An empty pair becomes one point.
std::vector<PairedPiece> pairedUp(std::span<MarkupPiece> pieces) {
  std::vector<PairedPiece> all;
  std::vector<size_t> open;
  for (MarkupPiece& piece : pieces) {
    const PieceKind kind = piece.kind;
    all.push_back({std::move(piece)});
    if (kind != PieceKind::open && kind != PieceKind::close) continue;
    all.back().kind = PieceKind::loose;
    if (kind == PieceKind::open) {
      if (open.size() < kMaxDocumentNesting) open.push_back(all.size() - 1);
      continue;
    }
    const auto match = std::find_if(open.rbegin(), open.rend(),
                                    [&](size_t i) { return all[i].text == all.back().text; });
    if (match == open.rend()) continue;
    PairedPiece& first = all[*match];
    if (*match + 2 == all.size()) {
      first = {{PieceKind::point, first.start, all.back().end}};
      all.pop_back();
    } else {
      first.kind = PieceKind::open;
      first.extent = all.size() - *match;
      all.back().kind = PieceKind::close;
    }
    open.erase(std::prev(match.base()), open.end());
  }
  return all;
}

Mark::Kind markKindOf(PieceKind kind) {
  if (kind == PieceKind::open) return Mark::Kind::open;
  if (kind == PieceKind::close) return Mark::Kind::close;
  return kind == PieceKind::divider ? Mark::Kind::divider : Mark::Kind::point;
}

/// Whether the white space before `next` is only where a line of Chinese or the like was broken.
bool joinsUnspaced(std::string_view text, std::string_view next) {
  size_t back = text.size();
  size_t ahead = 0;
  return !next.empty() && isUnspaced(previousCharacter(text, back)) &&
         isUnspaced(nextCharacter(next, ahead));
}

/// The ids of its breaks do not yet count the run's markup.
void appendCollapsing(MarkupRun& run, std::string_view text) {
  std::string& own = run.segment.text;
  while (!text.empty()) {
    const size_t word = std::min(text.find_first_of(kMarkupSpaces), text.size());
    const size_t next = std::min(text.find_first_not_of(kMarkupSpaces, word), text.size());
    own += text.substr(0, word);
    const std::string_view space = text.substr(word, next - word);
    text.remove_prefix(next);
    if (space.empty() || own.ends_with(' ')) continue;
    if (const size_t lineEnd = space.find('\n'); lineEnd != std::string::npos && !own.empty()) {
      run.breaks.push_back({own.size(), run.breakSpaces.size()});
      run.breakSpaces.push_back(replaced(std::string(space.substr(lineEnd)), "\r", ""));
      if (joinsUnspaced(own, text)) continue;
    }
    own += ' ';
  }
}

class MarkupRunFinder {
 public:
  MarkupRunFinder(std::string_view source, const SplicedDocument::Escape& escape)
      : source_(source), escape_(escape) {}

  /// Only a divider inside a pair has to be a mark.
  void divide(std::span<PairedPiece> pieces) {
    size_t first = 0;
    for (size_t i = 0; i < pieces.size(); i += pieces[i].extent) {
      if (pieces[i].kind != PieceKind::divider) continue;
      narrow(pieces.subspan(first, i - first));
      first = i + 1;
    }
    narrow(pieces.subspan(first));
  }

  std::vector<MarkupRun> runs;

 private:
  /// Links or buttons side by side are a menu, not a sentence.
  static bool isMenu(std::span<const PairedPiece> pieces) {
    for (size_t i = 0; i < pieces.size(); i += pieces[i].extent) {
      const bool isItem = pieces[i].extent > 1 && isNamedIn("a button label", pieces[i].text);
      if (!isItem && !pieces[i].isPadding()) return false;
    }
    return true;
  }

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
      if (piece.kind == PieceKind::text)
        appendCollapsing(run, piece.text);
      else if (piece.kind == PieceKind::preserved)
        run.segment.text += piece.text;
      else if (piece.kind == PieceKind::kept)
        run.segment.keep(run.markup.size(), trimmed(withSpacesCollapsed(piece.text)));
      else
        run.segment.add(markKindOf(piece.kind), run.markup.size());
      if (!piece.isText())
        run.markup.push_back({piece.start, piece.end, piece.kind == PieceKind::loose});
    }
    for (LineBreak& lineBreak : run.breaks) lineBreak.id += run.markup.size();
    runs.push_back(std::move(run));
  }

  std::string_view source_;
  const SplicedDocument::Escape& escape_;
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
                                    const SplicedDocument::Escape& escape) {
  MarkupRunFinder finder(source, escape);
  size_t first = 0;
  for (size_t i = 0; i <= pieces.size(); ++i) {
    const bool isBoundary = i == pieces.size() || pieces[i].kind == PieceKind::boundary;
    if (!isBoundary && (i == first || pieces[i].start == pieces[i - 1].end)) continue;
    std::vector<PairedPiece> block = pairedUp(std::span(pieces).subspan(first, i - first));
    finder.divide(block);
    first = isBoundary ? i + 1 : i;
  }
  return std::move(finder.runs);
}

void translateInPlace(SplicedDocument& document, std::vector<MarkupPiece> pieces,
                      const SplicedDocument::Escape& escape) {
  for (const MarkupRun& run : markupRunsOf(document.source(), std::move(pieces), escape)) {
    document.enclose(run.start, run.end, {run.segment},
                     [run](std::span<const Segment> own, const SplicedDocument::Copy& copy) {
                       return run.written(own[0], copy);
                     });
  }
}

}  // namespace weft::nmt
