// A term here is one of the glossary, or a kept word that the model got spelt.
#pragma once

#include <string_view>
#include <vector>

#include "prose/draft.h"

namespace weft::nmt {

/// What stands for the word in a translation.
std::string_view wordingOf(const MaskedSentence& sentence, const SourceWord& word);

/// How many of the sentence's terms an output lacks, by its text alone.
size_t countMissingTerms(const MaskedSentence& sentence, std::string_view output);

/// Gives each term its place in the draft: where it stands already, or else that of the model's own
/// translation, if there is one after the prefix. Returns the numbers of the source
/// words that were not there already.
std::vector<size_t> fillTerms(Draft& draft);

}  // namespace weft::nmt
