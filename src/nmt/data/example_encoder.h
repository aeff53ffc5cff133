#pragma once

#include "data/examples.h"
#include "data/row_stream.h"
#include "system/system.h"

namespace weft::nmt {

/// What has become of some lines of a corpus.
struct LineCounts {
  LineCounts operator+(const LineCounts& more) const {
    return {lines + more.lines, tooLong + more.tooLong, empty + more.empty};
  }

  uint64_t lines = 0;
  /// Left out, or cropped.
  uint64_t tooLong = 0;
  uint64_t empty = 0;
};

struct EncodedRows {
  Examples examples;
  LineCounts counts;
};

/// Turns rows into examples. Any thread may call it.
EncodedRows encodeRows(const System& system, const DataOptions& options, const Columns& columns,
                       const std::vector<NumberedRow>& rows, uint64_t seed);

}  // namespace weft::nmt
