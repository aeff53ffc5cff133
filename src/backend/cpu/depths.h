#pragma once

#include "backend/cpu/partition.h"
#include "backend/cpu/routines.h"

namespace weft::kernel {

/// The blocks of a product along k: as even as possible, and a function of k alone, which keeps the
/// order of each sum the same for any number of rows, columns and threads. They count in elements,
/// each of which holds `perElement` positions.
struct Depths {
  explicit Depths(int64_t depth, int64_t positions = 1, int64_t mostElements = kMaxDepth)
      : k(depth),
        perElement(positions),
        elements(divideUp(k, perElement)),
        count(std::max<int64_t>(divideUp(elements, mostElements), 1)),
        full(divideUp(elements, count)) {}

  /// The block's elements, and the positions along k that they hold.
  int64_t elementsOf(int64_t block) const { return std::min(full, elements - block * full); }
  Range rangeOf(int64_t block) const {
    return {block * full * perElement, std::min(k, (block + 1) * full * perElement)};
  }

  int64_t k, perElement, elements, count, full;
};

}  // namespace weft::kernel
