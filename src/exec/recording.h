#pragma once

#include <deque>
#include <vector>

#include "backend/map_copy.h"
#include "backend/pipeline.h"
#include "core/pool.h"

namespace weft::exec {

/// Kernels that were launched to run later, as one Pipeline, with the memory that they need.
class Recording {
 public:
  /// The largest part of a temporary that one unit may have.
  static constexpr size_t kMaxUnitBytes = size_t{1} << 20;
  static constexpr size_t kMaxTemporaries = 64;

  void begin(int64_t units);
  /// Copies all that the kernel's descriptor points to. Bad indices throw now, where their node is
  /// known.
  void add(kernel::Step step);
  /// The stand-in for an array of `bytes` that only the recorded steps read and write.
  MemoryPiece::PtrType temporary(size_t bytes);
  /// Keeps `memory` from being reused or overwritten until the steps have run.
  void keep(MemoryPiece::PtrType memory) { kept_.push_back(std::move(memory)); }

  kernel::Pipeline pipeline() const;
  void clear();

 private:
  void own(kernel::Map& map);

  int64_t units_ = 0;
  std::vector<kernel::Step> steps_;
  std::deque<kernel::MapCopy> maps_;
  size_t mapsInUse_ = 0;
  std::vector<MemoryPiece::PtrType> kept_;
  /// Hands out addresses only: its memory is never touched.
  IPtr<Pool> addresses_;
  const uint8_t* firstAddress_ = nullptr;
  size_t temporaryBytes_ = 0;
};

}  // namespace weft::exec
