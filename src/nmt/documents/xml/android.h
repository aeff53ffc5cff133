// Android's resources: which of them are text, and the escapes of that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/escaping.h"
#include "documents/markup_runs.h"
#include "documents/xml/tree.h"

namespace weft::nmt {

/// Whether it holds something other than text, such as a colour, a style or `@string/name`.
bool isAndroidValue(const XmlNode& element);

/// The pieces of one string with characters for `\'` and `\u2026`, and dividers for `\n` and `\t`.
/// A pair of bare `"` around it, which Android does not show, is left out.
std::vector<MarkupPiece> withAndroidEscapesRead(std::string_view source,
                                                std::vector<MarkupPiece> pieces);

std::string withAndroidEscapes(std::string_view text, bool startsString);

template <Escape kInner>
void escapeAndroid(std::string& output, std::string_view text) {
  kInner(output, withAndroidEscapes(text, output.empty()));
}

}  // namespace weft::nmt
