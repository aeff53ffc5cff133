#pragma once

#include <string>

#include "documents/inline_text.h"
#include "documents/po/format_directives.h"
#include "documents/po/syntax.h"

namespace weft::nmt {

/// A msgid as a segment, and the way from its translation to a msgstr that works in its place.
class PoMessage {
 public:
  PoMessage(const PoField& field, FormatSyntax syntax, LinedDocument& document);
  /// Its pieces are views into its own text.
  PoMessage(const PoMessage&) = delete;
  PoMessage& operator=(const PoMessage&) = delete;

  const Segment& segment() const { return inlines_.segment; }
  size_t directives() const { return directives_; }
  std::string written(Segment translation) const;

 private:
  std::vector<Inline> pieces();
  size_t addMarkup(std::vector<Inline>& pieces, std::string_view rest);
  std::vector<std::string> markupFor(Segment& translation) const;

  FormatSyntax syntax_;
  std::string text_;
  /// The text without the white space at its ends. That stays, as msgfmt wants it the same.
  std::string_view core_;
  size_t accelerator_;
  bool isHtml_;
  size_t directives_ = 0;
  InlineText inlines_;
};

}  // namespace weft::nmt
