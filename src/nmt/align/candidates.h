#pragma once

#include <vector>

#include "weft/nmt/corpus.h"

namespace weft::nmt {

/// Aligns the pairs, and learns a lexical shortlist from them: for each of the `sourceWords` ids,
/// up to `best` target words in ascending order. A word that no source has gets none. The `first`
/// target ids, which a shortlist always keeps, are left out.
std::vector<std::vector<Word>> shortlistCandidates(const SentencePairs& pairs, size_t sourceWords,
                                                   size_t first, size_t best);

}  // namespace weft::nmt
