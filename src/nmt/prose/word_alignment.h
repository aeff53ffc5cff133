#pragma once

#include <span>

#include "prose/draft.h"

namespace weft::nmt {

/// For each token of an output, how strongly it is tied to each of these words of the source. It
/// needs no model that was trained to align.
Alignment alignTokensToWords(const Attention& attention, std::span<const Span> words);

}  // namespace weft::nmt
