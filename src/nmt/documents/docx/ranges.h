#pragma once

#include <vector>

#include "documents/docx/items.h"

namespace weft::nmt {

/// Makes a pair of the edges of each bookmark or comment that holds some of a paragraph's words.
/// Those that hold none or all, or that overlap another pair, stay points.
void pairWordRanges(std::vector<WordItem>& items);

}  // namespace weft::nmt
