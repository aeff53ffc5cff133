#pragma once

#include "weft/nmt/corpus.h"

namespace weft::nmt {

/// Appends the batches of the pairs at those positions.
void cutIntoBatches(const SentencePairs& pairs, std::span<const size_t> order,
                    const BatchOptions& options, std::vector<std::vector<size_t>>& plan);

/// The lines that are sorted together.
size_t poolSize(const BatchOptions& options);

}  // namespace weft::nmt
