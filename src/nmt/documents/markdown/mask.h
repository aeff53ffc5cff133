#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// What md4c gets to parse: a copy of the source, of the same length, in which the extensions that
/// it does not know are harmless. Front matter, blocks of math and the lines of directives are
/// blank, and the definition of a footnote or a term is a list item.
struct MarkdownMask {
  explicit MarkdownMask(std::string_view source);

  std::string text;
  /// For each byte, whether it is part of math, a footnote marker, a template's tag or a bare URL.
  std::vector<bool> isVerbatim;
};

}  // namespace weft::nmt
