// Turns the text and the tags of HTML or XML into segments. Unlike in inline_text.h, the tags
// decide where a segment starts and ends, and white space collapses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/escaping.h"
#include "documents/spliced_document.h"
#include "documents/wrapping.h"

namespace weft::nmt {

/// A range of the source.
struct MarkupPiece {
  enum class Kind {
    /// White space collapses in the first, and stays as it is in the second.
    text,
    preserved,
    /// These pair up by name. Those that cannot become loose.
    open,
    close,
    /// A point that keeps its order among the other loose ones, as tags that overlap must.
    loose,
    point,
    divider,
    kept,
    /// Lies outside every segment, as does a gap between two pieces.
    boundary,
  };

  bool isText() const { return kind == Kind::text || kind == Kind::preserved; }

  Kind kind;
  size_t start, end;
  /// What a reader sees of text and of what is kept, or the name of a tag.
  std::string text;
};

/// A range of the source that makes one segment.
struct MarkupRun {
  struct Markup {
    size_t start, end;
    bool isLoose;
  };

  /// What takes the place of the range.
  std::string written(const Segment& translation, const SplicedDocument::Copy& copy) const;

  size_t start, end;
  Segment segment;
  Escape escape;
  bool hasCrLf;
  /// A mark's id is an index into `markup`. A break's is `markup.size()` plus one into
  /// `breakSpaces`.
  std::vector<Markup> markup;
  std::vector<std::string> breakSpaces;
  std::vector<LineBreak> breaks;
};

/// `pieces` are in the order of the source. A run leaves out the white space and the tags around
/// its words.
std::vector<MarkupRun> markupRunsOf(std::string_view source, std::vector<MarkupPiece> pieces,
                                    Escape escape);

/// Has each of those runs replaced by its translation.
void translateInPlace(SplicedDocument& document, std::vector<MarkupPiece> pieces, Escape escape);

}  // namespace weft::nmt
