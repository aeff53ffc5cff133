#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "data/columns.h"
#include "data/external_sort.h"
#include "data/held_out.h"

namespace weft::nmt {

struct NumberedRow {
  /// From 1.
  uint64_t line = 0;
  ParallelReader::Row columns;
  /// In the order of its epoch, from 0.
  uint64_t position = 0;
};

struct CorpusSummary {
  /// Without those that are held out.
  uint64_t lines = 0;
  /// Of the text, whatever form it is saved in.
  uint64_t fingerprint = 0;
  HeldOut heldOut;
  /// A sentence about each translation memory.
  std::vector<std::string> memories;
};

/// Reads through a corpus for its faults, and holds out that share. Empty for a pipe.
std::optional<CorpusSummary> checkCorpus(const Columns& columns, double heldOutShare = 0);

/// The fingerprint of some rows, and then of one more.
uint64_t withRow(uint64_t fingerprint, const ParallelReader::Row& row);

/// One pass over a corpus, in its own order or in that of a seed.
class RowStream {
 public:
  /// It ends early once `abandoned` is set.
  RowStream(const DataOptions& options, const Columns& columns, HeldOut heldOut, uint64_t seed,
            const std::atomic<bool>& abandoned);

  /// For a pipe: a fingerprint of its first lines, which `next` still gives.
  uint64_t fingerprintOfStart();
  bool next(NumberedRow& row);

 private:
  bool read(NumberedRow& row);

  ParallelReader reader_;
  size_t sourceColumn_;
  HeldOut heldOut_;
  uint64_t seed_;
  const std::atomic<bool>& abandoned_;
  uint64_t lines_ = 0;
  std::deque<NumberedRow> peeked_;
  std::optional<ExternalSort> shuffled_;
};

}  // namespace weft::nmt
