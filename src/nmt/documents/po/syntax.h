// The entries and the strings of gettext's PO files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "documents/lined_document.h"

namespace weft::nmt {

/// A keyword with its string.
struct PoField {
  /// From the keyword to the last quote.
  std::string_view source;
  std::string text;
};

struct PoEntry {
  bool isHeader() const { return !context && id.text.empty(); }

  /// What follows `#,` in its last line of flags, or else the empty place where such a line goes.
  std::string_view flagsPlace;
  bool hasFlagsLine = false;
  std::vector<std::string_view> flags;
  std::optional<PoField> context, plural;
  PoField id;
  /// One for each plural form.
  std::vector<PoField> translations;
};

/// All that are not obsolete. Each has an id and at least one translation.
std::vector<PoEntry> poEntriesOf(LinedDocument& document);

/// As gettext writes it, with a line for each of the text's lines.
std::string writtenPoField(std::string_view keyword, std::string_view text,
                           std::string_view lineEnd);

}  // namespace weft::nmt
