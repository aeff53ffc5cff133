// Signs that a model's output is not a faithful translation.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

/// Whether the output says the same thing over and over, far more than the source does.
bool isLooping(const Sentence& source, const Sentence& output);

/// The numbers of the source that the output lacks, in whatever notation. A small one may have
/// become a word, so it counts only if the output has a number from nowhere.
std::vector<std::string> changedNumbers(std::string_view source, std::string_view output);

/// Whether the source has a currency sign, and the output another sign or number.
bool changesAmount(std::string_view source, std::string_view output);

}  // namespace weft::nmt
