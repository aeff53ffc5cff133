#pragma once

#include <vector>

#include "backend/cpu/partition.h"
#include "backend/cpu/routines.h"
#include "backend/cpu/scratch.h"
#include "core/windows.h"

namespace weft::kernel {

/// A copy of the pixels under a run of windows, with zeros for the padding. Tap `t` of window `w`
/// lies at `windowOffsets()[w] + tapOffsets()[t]`, so a product can read the windows without
/// unfolding them. Each thread keeps one, for its memory.
class Patch {
 public:
  void copy(const Routines& simd, const Windows& windows, const float* images, int64_t channels,
            Range run);

  const float* data() const { return data_; }
  const int64_t* windowOffsets() const { return windowOffsets_.data(); }
  /// For each tap in turn, the offsets of its first `channels`.
  const int64_t* tapOffsets(int64_t channels);

 private:
  Scratch memory_;
  float* data_ = nullptr;
  std::vector<int64_t> windowOffsets_, taps_, channelOffsets_;
  /// The arguments from which `channelOffsets_` was made.
  std::vector<int64_t> listedTaps_;
};

}  // namespace weft::kernel
