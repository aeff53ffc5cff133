// Convolutions and their input's gradients that are computed tap by tap, without Winograd's
// transforms.
#pragma once

#include <vector>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"

namespace weft::kernel {

/// Computes a convolution from its inputs to its outputs or, `isTransposed`, the other way. The
/// images that it reads are the source, and those that it writes the target.
class DirectConvolution {
 public:
  DirectConvolution(const Routines& simd, const Convolution& c, bool isTransposed);

  int64_t packedFloats() const;
  void packFilters(ThreadPool& pool, float* out) const;
  void run(ThreadPool& pool, const float* source, float* target) const;

 private:
  /// The target's positions `first`, `first + step`, ... of one axis. They are `windows` over the
  /// source, with the filter's taps `firstTap`, `firstTap + tapStep`, ...
  struct PhaseAxis {
    WindowAxis windows;
    int first, step, firstTap, tapStep;
  };
  /// A strided convolution's transpose is a plain convolution for each phase of the strides, and so
  /// multiplies no zeros. Any other convolution has one phase.
  struct Phase {
    Windows windows;
    PhaseAxis down, across;
    /// How many taps the earlier phases have.
    int64_t tapsBefore;
  };

  std::vector<PhaseAxis> phasesOf(const WindowAxis& axis) const;
  /// The filter's tap that is this one of the phase.
  int64_t tapOf(const Phase& phase, int64_t tap) const;
  /// Where the target has each of the phase's `windows`.
  void listTargets(const Phase& phase, Range windows, int64_t* offsets) const;
  /// One tap of a group, as `[source channels, target channels]`.
  Matrix filtersOf(int64_t group, int64_t tap) const;
  bool inPairs() const { return c_.operandType == Type::bfloat16; }
  /// The source itself or, in bfloat16, a copy with each group's channels in pairs.
  const float* sourceWords(ThreadPool& pool, const float* source) const;
  int64_t padded(int64_t columns) const {
    return divideUp(columns, simd_.panelWidth) * simd_.panelWidth;
  }
  /// Where the packed filters of a phase's group start.
  int64_t packedOffset(const Phase& phase, int64_t group) const;

  void runDepthwise(const Phase& phase, Range windows, const float* source, float* target) const;
  void runProducts(const Phase& phase, Range windows, const float* source, float* target) const;

  // few_channels.cpp
  bool hasFewTargets() const;
  /// The shares of one source pixel, rounded up to whole vectors.
  int64_t fewTargetsWidth() const;
  void packForFewTargets(float* out) const;
  void runFewTargets(ThreadPool& pool, const float* source, float* target) const;
  void runFewTargets(int64_t image, Range rows, Range columns, const float* source,
                     float* target) const;

  const Routines& simd_;
  const Convolution& c_;
  bool isTransposed_;
  /// The channels of a group, and the four-byte words of the source's, which in bfloat16 are pairs.
  int64_t sources_, targets_, words_;
  /// The target's extents.
  int64_t rows_, columns_;
  void (*multiply_)(const IndirectBlock&);
  std::vector<Phase> phases_;
};

}  // namespace weft::kernel
