#include "backend/cpu/convolution/patch.h"

#include <numeric>

namespace weft::kernel {
namespace {

/// How the positions under some windows of an axis are laid out. They are one range of the axis,
/// unless that has gaps so wide that listing each window's taps takes less memory.
struct PatchAxis {
  PatchAxis(const WindowAxis& windowAxis, int64_t mostWindows)
      : axis(windowAxis),
        reach((axis.taps - int64_t{1}) * std::abs(axis.dilation)),
        isRange((mostWindows - 1) * axis.stride + reach < mostWindows * axis.taps) {}

  int64_t sizeFor(int64_t windows) const {
    return isRange ? (windows - 1) * axis.stride + reach + 1 : windows * axis.taps;
  }
  int64_t windowStep() const { return isRange ? axis.stride : axis.taps; }
  int64_t placeOfTap(int64_t tap) const {
    return isRange ? tap * axis.dilation + (axis.dilation < 0 ? reach : 0) : tap;
  }
  /// What is at a `place` of the layout that begins with the window `first`.
  int64_t positionAt(int64_t first, int64_t place) const {
    if (isRange) return axis.position(first, 0) - placeOfTap(0) + place;
    return axis.position(first + place / axis.taps, place % axis.taps);
  }

  const WindowAxis& axis;
  int64_t reach;
  bool isRange;
};

/// Wide pixels get a cache line between them, which keeps them out of each other's cache sets.
int64_t pixelStrideOf(int64_t channels) { return channels % 128 == 0 ? channels + 16 : channels; }

/// Lays out what the `windows` see of one line of an image.
void copyLine(const Routines& simd, const PatchAxis& across, Range windows, const float* line,
              int64_t channels, float* out) {
  const int64_t stride = pixelStrideOf(channels);
  const int64_t size = across.sizeFor(windows.size());
  for (int64_t place = 0, run = 0; place < size; place += run) {
    const int64_t column = across.positionAt(windows.begin, place);
    const bool isInside = across.axis.contains(column);
    run = across.isRange ? size - place : 1;
    if (column < across.axis.extent)
      run = std::min(run, (isInside ? across.axis.extent : 0) - column);
    if (isInside) {
      const int64_t rows = stride == channels ? 1 : run;
      simd.copyBlock({rows, stride == channels ? run * channels : channels,
                      line + column * channels, channels, 1, out + place * stride, stride, 1,
                      false});
    } else {
      simd.fill(out + place * stride, 0, run * stride);
    }
  }
}

}  // namespace

// The run is copied in pieces. A piece is some whole lines of one image or, where the lines are
// longer than the run, part of one line.
void Patch::copy(const Routines& simd, const Windows& windows, const float* images,
                 int64_t channels, Range run) {
  const int64_t perLine = windows.across.count;
  const bool cutsLines = perLine > run.size();
  const int64_t perPiece = cutsLines ? perLine : perLine * windows.down.count;
  const int64_t mostLines =
      cutsLines ? 1 : std::min<int64_t>(run.size() / perLine + 2, windows.down.count);
  const int64_t mostColumns = std::min(perLine, run.size());
  const PatchAxis down(windows.down, mostLines), across(windows.across, mostColumns);
  const int64_t stride = pixelStrideOf(channels), pitch = across.sizeFor(mostColumns) * stride;

  taps_.clear();
  for (int64_t i = 0; i < windows.down.taps; ++i) {
    for (int64_t j = 0; j < windows.across.taps; ++j)
      taps_.push_back(down.placeOfTap(i) * pitch + across.placeOfTap(j) * stride);
  }
  const int64_t pieces = (run.end - 1) / perPiece - run.begin / perPiece + 1;
  data_ = memory_.take(pieces * down.sizeFor(mostLines) * pitch);
  windowOffsets_.resize(run.size());
  int64_t* offset = windowOffsets_.data();
  int64_t start = 0;
  for (int64_t begin = run.begin, end = 0; begin < run.end; begin = end) {
    end = std::min(run.end, (begin / perPiece + 1) * perPiece);
    const int64_t line = begin / perLine, lines = (end - 1) / perLine - line + 1;
    const int64_t image = line / windows.down.count;
    const int64_t left = begin % perLine;
    const Range columns = cutsLines ? Range{left, left + end - begin} : Range{0, perLine};
    for (int64_t place = 0; place < down.sizeFor(lines); ++place) {
      const int64_t row = down.positionAt(line - image * windows.down.count, place);
      float* out = data_ + start + place * pitch;
      if (windows.down.contains(row)) {
        const int64_t firstPixel = (image * windows.down.extent + row) * windows.across.extent;
        copyLine(simd, across, columns, images + firstPixel * channels, channels, out);
      } else {
        simd.fill(out, 0, pitch);
      }
    }
    const int64_t step = across.windowStep() * stride;
    for (int64_t i = 0; i < lines; ++i) {
      const int64_t from = i == 0 ? left : 0, to = std::min(perLine, end - (line + i) * perLine);
      int64_t at = start + i * down.windowStep() * pitch + (from - columns.begin) * step;
      for (int64_t* last = offset + (to - from); offset != last; at += step) *offset++ = at;
    }
    start += down.sizeFor(lines) * pitch;
  }
}

const int64_t* Patch::tapOffsets(int64_t channels) {
  if (listedTaps_ != taps_ || std::ssize(channelOffsets_) != std::ssize(taps_) * channels) {
    listedTaps_ = taps_;
    channelOffsets_.resize(taps_.size() * channels);
    for (auto next = channelOffsets_.begin(); const int64_t tap : taps_) {
      std::iota(next, next + channels, tap);
      next += channels;
    }
  }
  return channelOffsets_.data();
}

}  // namespace weft::kernel
