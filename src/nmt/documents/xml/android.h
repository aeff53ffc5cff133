// The strings of Android's resources, which have a backslash before each quote that is text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/escaping.h"
#include "documents/markup_runs.h"

namespace weft::nmt {

/// Reads `\'` and `\"` in the pieces of one string as quotes, and leaves out a pair of bare `"`
/// around it, which Android does not show. Other escapes, such as `\n`, stay as they are written.
void readAndroidQuotes(std::string_view source, std::vector<MarkupPiece>& pieces);

std::string withAndroidQuotes(std::string_view text);

template <Escape kInner>
void escapeAndroid(std::string& output, std::string_view text) {
  kInner(output, withAndroidQuotes(text));
}

}  // namespace weft::nmt
