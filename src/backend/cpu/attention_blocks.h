// Attention for a block of one head's queries, on the calling thread. The block stays packed in the
// L2 cache while the keys pass it a tile at a time, so its memory does not grow with the length.
#pragma once

#include "backend/cpu/partition.h"
#include "backend/cpu/routines.h"
#include "backend/indexing.h"

namespace weft::kernel {

/// The queries of a block. It is a whole number of panels, and of tiles of keys.
inline constexpr int64_t kAttentionBlock = 384;
static_assert(kAttentionBlock % kPanelQueries == 0 && kAttentionBlock % kTileKeys == 0);

/// Block `number` of that many queries or keys.
inline Range attentionBlock(int64_t number, int64_t count) {
  return {number * kAttentionBlock, std::min(count, (number + 1) * kAttentionBlock)};
}

/// The keys that any of these queries sees.
inline Range keysSeenBy(const Head& head, Range queries) {
  return {head.firstKeyOf(queries.begin), head.endKeyOf(queries.end - 1)};
}

void attendBlock(const Routines& simd, const Attention& a, const Head& head, Range queries);

/// Adds to the gradients what comes of these queries and keys. The keys begin where a tile does.
void differentiateBlock(const Routines& simd, const AttentionGrad& grad, const Head& head,
                        Range queries, Range keys);

}  // namespace weft::kernel
