// Case augmentation: some pairs are trained on in capitals, or with their source as a headline.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

/// With a capital at the start of each word, except the short ones that English headlines spare.
std::string inEnglishTitleCase(std::string text);

/// For each token of `original`, `</s>` included, the tokens of `recased` that have its letters.
/// The two texts differ only in case.
std::vector<PieceRange> tokensAfterRecasing(const Vocabulary& vocabulary, std::string_view original,
                                            std::string_view recased);

}  // namespace weft::nmt
