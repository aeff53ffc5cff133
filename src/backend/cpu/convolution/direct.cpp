#include "backend/cpu/convolution/direct.h"

#include <numeric>

#include "backend/cpu/convolution/patch.h"
#include "backend/cpu/depths.h"
#include "backend/cpu/operands.h"

namespace weft::kernel {

DirectConvolution::DirectConvolution(const Routines& simd, const Convolution& c, bool isTransposed)
    : simd_(simd),
      c_(c),
      isTransposed_(isTransposed),
      sources_((isTransposed ? c.outputs : c.inputs) / c.groups),
      targets_((isTransposed ? c.inputs : c.outputs) / c.groups),
      words_(inPairs() ? divideUp(sources_, 2) : sources_),
      rows_(isTransposed ? c.windows.down.extent : c.windows.down.count),
      columns_(isTransposed ? c.windows.across.extent : c.windows.across.count),
      multiply_(inPairs() ? simd.multiplyIndirectPairs : simd.multiplyIndirect) {
  int64_t taps = 0;
  for (const PhaseAxis& down : phasesOf(c.windows.down)) {
    for (const PhaseAxis& across : phasesOf(c.windows.across)) {
      phases_.push_back({{c.windows.images, down.windows, across.windows}, down, across, taps});
      taps += phases_.back().windows.taps();
    }
  }
}

std::vector<DirectConvolution::PhaseAxis> DirectConvolution::phasesOf(
    const WindowAxis& axis) const {
  if (!isTransposed_) return {{axis, 0, 1, 0, 1}};
  // Taps that are this far apart reach the same positions, from different windows.
  const int common = std::gcd(axis.stride, axis.dilation);
  const int tapStep = axis.stride / common;
  std::vector<PhaseAxis> phases;
  for (int tap = 0; tap < std::min(tapStep, axis.taps); ++tap) {
    const int64_t reached = axis.position(0, tap);
    const auto first = static_cast<int>((reached % axis.stride + axis.stride) % axis.stride);
    const WindowAxis windows{.extent = axis.count,
                             .count = static_cast<int>(divideUp(axis.extent - first, axis.stride)),
                             .taps = static_cast<int>(divideUp(axis.taps - tap, tapStep)),
                             .stride = 1,
                             .dilation = -axis.dilation / common,
                             .padding = static_cast<int>((reached - first) / axis.stride)};
    phases.push_back({windows, first, axis.stride, tap, tapStep});
  }
  return phases;
}

int64_t DirectConvolution::tapOf(const Phase& phase, int64_t tap) const {
  const int64_t row = phase.down.firstTap + tap / phase.windows.across.taps * phase.down.tapStep;
  return row * c_.windows.across.taps + phase.across.firstTap +
         tap % phase.windows.across.taps * phase.across.tapStep;
}

void DirectConvolution::listTargets(const Phase& phase, Range windows, int64_t* offsets) const {
  const int64_t perLine = phase.windows.across.count, perImage = phase.windows.down.count;
  const int64_t channels = targets_ * c_.groups, step = phase.across.step * channels;
  for (int64_t line = windows.begin / perLine; line * perLine < windows.end; ++line) {
    const int64_t row =
        line / perImage * rows_ + phase.down.first + line % perImage * phase.down.step;
    const int64_t start = (row * columns_ + phase.across.first) * channels;
    const int64_t end = std::min(perLine, windows.end - line * perLine);
    for (int64_t j = std::max<int64_t>(windows.begin - line * perLine, 0); j < end; ++j)
      *offsets++ = start + j * step;
  }
}

int64_t DirectConvolution::packedFloats() const {
  if (c_.isDepthwise()) return 0;
  if (hasFewTargets()) return words_ * padded(fewTargetsWidth());
  return c_.groups * c_.windows.taps() * words_ * padded(targets_);
}

int64_t DirectConvolution::packedOffset(const Phase& phase, int64_t group) const {
  return (phase.tapsBefore * c_.groups + group * phase.windows.taps()) * words_ * padded(targets_);
}

Matrix DirectConvolution::filtersOf(int64_t group, int64_t tap) const {
  const int64_t inputs = c_.inputs / c_.groups, outputs = c_.outputs / c_.groups;
  const Matrix forward{c_.filters + tap * inputs * c_.outputs + group * outputs, c_.outputs, 1};
  return isTransposed_ ? transposed(forward) : forward;
}

// The filters of each phase and group are panels of `[taps, words, panel width]`.
void DirectConvolution::packFilters(ThreadPool& pool, float* out) const {
  if (hasFewTargets()) return packForFewTargets(out);
  const int64_t width = simd_.panelWidth;
  for (const Phase& phase : phases_) {
    const int64_t taps = phase.windows.taps();
    pool.runRanges(c_.groups * taps, sources_ * targets_ / 2, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / taps, tap = task % taps;
        const Matrix filters = filtersOf(group, tapOf(phase, tap));
        float* panels = out + packedOffset(phase, group) + tap * words_ * width;
        for (int64_t column = 0; column < targets_; column += width) {
          packWords(simd_, shifted(filters, 0, column), sources_,
                    std::min(width, targets_ - column), inPairs(), panels + column * taps * words_);
        }
      }
    });
  }
}

const float* DirectConvolution::sourceWords(ThreadPool& pool, const float* source) const {
  if (!inPairs()) return source;
  static thread_local Scratch scratch;
  const int64_t rows = (isTransposed_ ? c_.windows.count() : c_.windows.pixels()) * c_.groups;
  float* pairs = scratch.take(rows * words_);
  pool.runRanges(rows, sources_, [&](int64_t begin, int64_t end) {
    if (sources_ % 2 == 0)
      return simd_.pairNeighbours(source + begin * sources_, (end - begin) * sources_,
                                  pairs + begin * words_);
    // A zero follows each row's last channel.
    static thread_local Scratch evenRows;
    const int64_t together = divideUp(1024, words_);
    float* even = evenRows.take(together * 2 * words_);
    simd_.fill(even, 0, together * 2 * words_);
    for (int64_t row = begin; row < end; row += together) {
      const int64_t count = std::min(together, end - row);
      simd_.copyBlock(
          {count, sources_, source + row * sources_, sources_, 1, even, 2 * words_, 1, false});
      simd_.pairNeighbours(even, count * 2 * words_, pairs + row * words_);
    }
  });
  return pairs;
}

void DirectConvolution::run(ThreadPool& pool, const float* source, float* target) const {
  source = sourceWords(pool, source);
  if (hasFewTargets()) return runFewTargets(pool, source, target);
  int64_t reached = 0, strips = 0;
  const int64_t depth = divideUp(c_.windows.taps(), std::ssize(phases_)) * words_;
  for (const Phase& phase : phases_) {
    reached += phase.windows.count();
    strips = std::max(strips,
                      stripsFor(phase.windows.count(), words_ * c_.groups, depth * targets_, pool));
  }
  // With fewer taps than the stride, some pixels belong to no phase.
  if (const int64_t pixels = c_.windows.images * rows_ * columns_; reached < pixels) {
    pool.runRanges(pixels * targets_ * c_.groups, 1,
                   [&](int64_t begin, int64_t end) { simd_.fill(target + begin, 0, end - begin); });
  }
  pool.run(strips * std::ssize(phases_), [&](int64_t task) {
    const Phase& phase = phases_[task % std::ssize(phases_)];
    const Range windows =
        evenPart(phase.windows.count(), kTileRows, strips, task / std::ssize(phases_));
    if (windows.size() <= 0) return;
    c_.isDepthwise() ? runDepthwise(phase, windows, source, target)
                     : runProducts(phase, windows, source, target);
  });
}

// With one channel to a group, the vectors run across the groups.
void DirectConvolution::runDepthwise(const Phase& phase, Range windows, const float* source,
                                     float* target) const {
  static thread_local std::vector<int64_t> offsets, taps;
  offsets.resize(windows.size());
  listTargets(phase, windows, offsets.data());
  const int64_t n = c_.groups;
  taps.resize(phase.windows.taps());
  for (int64_t tap = 0; tap < std::ssize(taps); ++tap) taps[tap] = tapOf(phase, tap) * n;
  const auto multiplyAdd = simd_.pointwise[static_cast<int>(Fn::MultiplyAdd)];
  const int64_t* filterOffsets = taps.data();
  for (int64_t window = windows.begin; const int64_t offset : offsets) {
    float* out = target + offset;
    simd_.fill(out, 0, n);
    phase.windows.forEachTap(window++, [&](int64_t tap, int64_t pixel) {
      multiplyAdd(out, source + pixel * n, c_.filters + filterOffsets[tap], out, n);
    });
  }
}

void DirectConvolution::runProducts(const Phase& phase, Range windows, const float* source,
                                    float* target) const {
  static thread_local Patch patch;
  static thread_local std::vector<int64_t> offsets;
  patch.copy(simd_, phase.windows, source, words_ * c_.groups, windows);
  offsets.resize(windows.size());
  listTargets(phase, windows, offsets.data());
  const int64_t* taps = patch.tapOffsets(words_);
  const Depths depths(phase.windows.taps() * words_);
  for (int64_t group = 0; group < c_.groups; ++group) {
    for (int64_t block = 0; block < depths.count; ++block) {
      const Range depth = depths.rangeOf(block);
      multiply_(
          {.m = windows.size(),
           .n = targets_,
           .k = depth.size(),
           .a = patch.data() + group * words_,
           .rowOffsets = patch.windowOffsets(),
           .depthOffsets = taps + depth.begin,
           .b = c_.packedFilters + packedOffset(phase, group) + depth.begin * simd_.panelWidth,
           .bRowStride = simd_.panelWidth,
           .bPanelStride = depths.k * simd_.panelWidth,
           .c = target + group * targets_,
           .resultOffsets = offsets.data(),
           .accumulate = block > 0});
    }
  }
}

}  // namespace weft::kernel
