#pragma once

#include "weft/nmt/corpus.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// Where batching changes no result, this bound on a batch's words bounds its memory.
constexpr size_t kInferenceWords = 2048;

/// What `mini-batch`, `maxi-batch`, `shuffle` and their kin ask for.
BatchOptions batchOptions(const Options& options);

/// Appends the batches of the pairs at those positions.
void cutIntoBatches(const SentencePairs& pairs, std::span<const size_t> order,
                    const BatchOptions& options, std::vector<std::vector<size_t>>& plan);

/// The lines that are sorted together.
size_t poolSize(const BatchOptions& options);

}  // namespace weft::nmt
