#pragma once

#include <vector>

#include "backend/fused_region.h"
#include "core/pool.h"
#include "exec/running/plan.h"

namespace weft::exec {

/// Collects the steps of one FusedRegion, with the memory that they need.
class RegionBuilder {
 public:
  /// The largest part of a temporary that one unit may have.
  static constexpr size_t kMaxUnitBytes = size_t{1} << 20;
  static constexpr size_t kMaxTemporaries = 64;

  /// The host checks the indices for a CPU. A GPU does so itself.
  void begin(int64_t units, bool checksIndices);
  /// `plan` gets that check, and keeps the step's program.
  void add(kernel::Step step, Plan& plan);
  /// The stand-in for an array of `bytes` that only the steps read and write.
  MemoryPiece::PtrType temporary(size_t bytes);
  /// Keeps `memory` from being reused or overwritten before the last step.
  void keep(MemoryPiece::PtrType memory) { kept_.push_back(std::move(memory)); }
  /// The same for a block that holds one array of `bytes`, of which the steps so far are the last
  /// readers. Whoever has every strip read all of it must `keep` it as well.
  void retire(MemoryPiece::PtrType block, size_t bytes) {
    retired_.push_back({std::move(block), bytes});
  }
  /// Null, or such a block that nothing else refers to. A later step can write an array of the same
  /// size there, since each strip then overwrites only the part that it has finished reading.
  MemoryPiece::PtrType reuse(size_t bytes);

  kernel::FusedRegion region() const;
  void clear();

 private:
  struct Retired {
    MemoryPiece::PtrType block;
    size_t bytes;
  };

  int64_t units_ = 0;
  bool checksIndices_ = true;
  std::vector<kernel::Step> steps_;
  std::vector<MemoryPiece::PtrType> kept_;
  std::vector<Retired> retired_;
  /// Hands out addresses only: its memory is never touched.
  IPtr<Pool> addresses_;
  const uint8_t* firstAddress_ = nullptr;
  size_t temporaryBytes_ = 0;
};

}  // namespace weft::exec
