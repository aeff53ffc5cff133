// Turns the pieces of a paragraph, a cue or a message into its one segment. For HTML and XML, whose
// tags decide where segments end, see markup_runs.h.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/lined_document.h"
#include "documents/wrapping.h"

namespace weft::nmt {

struct Inline {
  /// The first five are those of Mark. A sentence goes on across a `softBreak`.
  enum class Kind { open, close, point, divider, kept, text, softBreak };

  Kind kind;
  /// A view into the text that all the pieces come from.
  std::string_view source;
  /// What a reader sees of text, or of a kept piece.
  std::string text;
  /// Of a tag, in lower case. The ends of a pair have the same. Pairs of the format's own syntax
  /// have none: they are known to match, and no pair of tags reaches across one of their ends.
  std::string name;
  /// Of an opening tag: the whole element is kept.
  bool isProtected = false;
  /// Of a tag such as `<p>`, which is a divider unless it is protected.
  bool isBlock = false;
  /// Of a kept image: the pieces of its description, and last the one that closes it.
  std::vector<Inline> description;
};

struct InlineText {
  /// Tags without a partner become `loneTag`. Throws if the pieces nest too deeply; `place` is the
  /// part of the document that the error then names.
  InlineText(std::vector<Inline> pieces, LinedDocument& document, std::string_view place,
             Inline::Kind loneTag = Inline::Kind::point);

  /// The translation with the soft breaks as marks.
  Segment rewrapped(const Segment& translation) const {
    return wrapped(translation, breaks, segment.text.size());
  }
  bool hasText() const;

  Segment segment;
  std::vector<LineBreak> breaks;
  /// By the ids of the marks and breaks, which ascend in the source.
  std::vector<Inline> markup;
};

/// Appends a piece of text, or extends the last one.
void addInlineText(std::vector<Inline>& pieces, std::string_view source, std::string_view text);

}  // namespace weft::nmt
