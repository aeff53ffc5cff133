#include "data/row_stream.h"

#include <zlib.h>

#include "data/packing.h"
#include "data/seeds.h"
#include "text/files.h"
#include "weft/error.h"

namespace weft::nmt {

uint64_t withRow(uint64_t fingerprint, const ParallelReader::Row& row) {
  for (const std::string& text : row)
    fingerprint =
        seedOf(fingerprint, crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
  return fingerprint;
}

std::optional<CorpusSummary> checkCorpus(const Columns& columns, double heldOutShare) {
  // Opening a pipe only to look at it could make its writer give up.
  for (const std::string& file : columns.files) {
    if (file != "stdin") requireReadable(file);
  }
  if (!columns.canBeReadAgain()) return std::nullopt;
  CorpusSummary summary;
  ParallelReader reader = columns.open(&summary.memories);
  for (ParallelReader::Row row; reader.next(row); ++summary.lines) {
    summary.fingerprint = withRow(summary.fingerprint, row);
    if (heldOutShare > 0) summary.heldOut.consider(row[columns.source], row[columns.target]);
  }
  if (summary.lines == 0) throwError("{} is empty", columns.files[0]);
  summary.heldOut.choose(heldOutShare);
  summary.lines -= summary.heldOut.lines();
  summary.fingerprint += summary.heldOut.lines();
  return summary;
}

RowStream::RowStream(const DataOptions& options, const Columns& columns, HeldOut heldOut,
                     uint64_t seed, const std::atomic<bool>& abandoned)
    : reader_(columns.open()),
      sourceColumn_(columns.source),
      heldOut_(std::move(heldOut)),
      seed_(seed),
      abandoned_(abandoned) {
  // A pipe may have no end.
  if (options.batches.shuffle == BatchOptions::Shuffle::data && columns.canBeReadAgain())
    shuffled_.emplace(options.shuffledBytes, options.temporaryFolder);
}

bool RowStream::read(NumberedRow& row) {
  using namespace std::chrono_literals;
  do {
    while (!abandoned_ && !reader_.ready(50ms)) {
    }
    if (abandoned_ || !reader_.next(row.columns)) return false;
    row.line = ++lines_;
  } while (heldOut_.has(row.columns[sourceColumn_]));
  return true;
}

uint64_t RowStream::fingerprintOfStart() {
  constexpr size_t kLines = 100;
  for (NumberedRow row; peeked_.size() < kLines && read(row);) peeked_.push_back(row);
  uint64_t fingerprint = 0;
  for (const NumberedRow& row : peeked_) fingerprint = withRow(fingerprint, row.columns);
  return fingerprint;
}

bool RowStream::next(NumberedRow& row) {
  if (!peeked_.empty()) {
    row = std::move(peeked_.front());
    peeked_.pop_front();
    return true;
  }
  if (!shuffled_) return read(row);
  auto& shuffled = *shuffled_;

  // The order depends on the keys alone, not on how much fits the memory.
  std::string bytes;
  for (const bool isFirst = lines_ == 0; isFirst && read(row); bytes.clear()) {
    pack(bytes, row.line);
    pack(bytes, row.columns);
    shuffled.add(seedOf(seed_, row.line), bytes);
  }
  if (abandoned_ || !shuffled.next(bytes)) return false;
  std::string_view rest = bytes;
  row.line = unpack<uint64_t>(rest);
  row.columns = unpack<ParallelReader::Row>(rest);
  return true;
}

}  // namespace weft::nmt
