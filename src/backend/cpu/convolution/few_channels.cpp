// A target with few channels, such as a decoder's image, would leave most of a vector's lanes
// empty. So a product gives each source pixel's share for every tap and channel at once, and each
// target pixel then adds up its shares.
#include <cstring>

#include "backend/cpu/convolution/direct.h"
#include "backend/cpu/operands.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {
namespace {

/// The channels of one target pixel.
using FewChannels = float __attribute__((vector_size(16)));
constexpr int64_t kMostFewChannels = sizeof(FewChannels) / sizeof(float);

/// Rounds up, also below zero.
int64_t ceilingOf(int64_t a, int64_t b) { return a > 0 ? divideUp(a, b) : a / b; }

/// The `count` target positions from `target` on that one tap links with those from `source` on.
struct TapLinks {
  TapLinks(const WindowAxis& axis, bool isTransposed, int64_t tap, Range targets) {
    const Range positions = isTransposed ? targets : Range{0, axis.extent};
    const Range windows = isTransposed ? Range{0, axis.count} : targets;
    const int64_t origin = axis.position(0, tap);
    const int64_t first = std::max(windows.begin, ceilingOf(positions.begin - origin, axis.stride));
    count = std::min(windows.end, ceilingOf(positions.end - origin, axis.stride)) - first;
    source = isTransposed ? first : axis.position(first, tap);
    target = (isTransposed ? axis.position(first, tap) : first) - targets.begin;
  }
  int64_t count, source, target;
};

/// Lists the `links` of each tap, and returns the source positions that they span.
Range linkTaps(const WindowAxis& axis, bool isTransposed, Range targets,
               std::vector<TapLinks>& links) {
  Range sources{INT32_MAX, 0};
  links.clear();
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    const TapLinks& own = links.emplace_back(axis, isTransposed, tap, targets);
    if (own.count > 0)
      sources = {std::min(sources.begin, own.source),
                 std::max(sources.end, own.source + own.count)};
  }
  return sources.size() > 0 ? sources : Range{0, 0};
}

}  // namespace

// With a stride, most source pixels have no share in most taps. With a dilation, the source of a
// few target pixels is large.
bool DirectConvolution::hasFewTargets() const {
  constexpr int64_t kMostShares = 256;
  const auto suits = [&](const WindowAxis& axis) {
    return (isTransposed_ || axis.stride == 1) && std::abs(axis.dilation) == 1;
  };
  return c_.groups == 1 && targets_ <= kMostFewChannels && sources_ > kMostFewChannels &&
         c_.windows.taps() * targets_ <= kMostShares && suits(c_.windows.down) &&
         suits(c_.windows.across);
}

int64_t DirectConvolution::fewTargetsWidth() const {
  return divideUp(c_.windows.taps() * targets_, simd_.lanes) * simd_.lanes;
}

void DirectConvolution::packForFewTargets(float* out) const {
  static thread_local Scratch scratch;
  const int64_t width = fewTargetsWidth();
  float* taps = scratch.take(sources_ * width);
  simd_.fill(taps, 0, sources_ * width);
  for (int64_t tap = 0; tap < c_.windows.taps(); ++tap) {
    const Matrix filters = filtersOf(0, tap);
    simd_.copyBlock({sources_, targets_, static_cast<const float*>(filters.data), filters.rowStride,
                     filters.columnStride, taps + tap * targets_, width, 1, false});
  }
  packWords(simd_, {taps, width, 1}, sources_, width, inPairs(), out);
}

void DirectConvolution::runFewTargets(ThreadPool& pool, const float* source, float* target) const {
  constexpr int64_t kMostPixels = 2048, kLongestSide = 64;
  const int64_t across =
      divideUp(columns_, kMostPixels / std::min(rows_, kMostPixels / kLongestSide));
  const int64_t down = divideUp(rows_, kMostPixels / divideUp(columns_, across));
  pool.run(c_.windows.images * down * across, [&](int64_t task) {
    runFewTargets(task / across / down, evenPart(rows_, 1, down, task / across % down),
                  evenPart(columns_, 1, across, task % across), source, target);
  });
}

void DirectConvolution::runFewTargets(int64_t image, Range rows, Range columns, const float* source,
                                      float* target) const {
  static thread_local std::vector<TapLinks> downLinks, acrossLinks;
  static thread_local Scratch scratch[3];
  const Windows& w = c_.windows;
  const Range lines = linkTaps(w.down, isTransposed_, rows, downLinks);
  const Range line = linkTaps(w.across, isTransposed_, columns, acrossLinks);
  const int64_t height = isTransposed_ ? w.down.count : w.down.extent;
  const int64_t length = isTransposed_ ? w.across.count : w.across.extent;

  const int64_t width = fewTargetsWidth();
  const int64_t pixels = lines.size() * line.size();
  auto* const pixelOffsets = scratch[0].take<int64_t>(2 * pixels + words_);
  int64_t* const shareOffsets = pixelOffsets + pixels;
  int64_t* const wordOffsets = shareOffsets + pixels;
  for (int64_t i = lines.begin, pixel = 0; i < lines.end; ++i) {
    for (int64_t j = line.begin; j < line.end; ++j, ++pixel) {
      pixelOffsets[pixel] = ((image * height + i) * length + j) * words_;
      shareOffsets[pixel] = pixel * width;
    }
  }
  for (int64_t p = 0; p < words_; ++p) wordOffsets[p] = p;
  float* shares = scratch[1].take(pixels * width + kMostFewChannels);
  multiply_({pixels, width, words_, source, pixelOffsets, wordOffsets, c_.packedFilters,
             simd_.panelWidth, words_ * simd_.panelWidth, shares, shareOffsets, false});

  // The lanes beyond the target's channels get other taps' shares, and are dropped.
  auto* sums = scratch[2].take<FewChannels>(rows.size() * columns.size());
  std::fill_n(sums, rows.size() * columns.size(), FewChannels{});
  const int64_t step = w.across.stride;
  for (int64_t tap = 0; const TapLinks down : downLinks) {
    for (int64_t i = 0; i < down.count; ++i) {
      const float* ofLine =
          shares + (down.source + i - lines.begin) * line.size() * width + tap * targets_;
      FewChannels* sumsOfLine = sums + (down.target + i * w.down.stride) * columns.size();
      for (const TapLinks across : acrossLinks) {
        for (int64_t j = 0; j < across.count; ++j) {
          FewChannels share;
          std::memcpy(&share, ofLine + (across.source + j - line.begin) * width, sizeof share);
          sumsOfLine[across.target + j * step] += share;
        }
        ofLine += targets_;
      }
    }
    tap += w.across.taps;
  }
  for (int64_t i = 0; i < rows.size(); ++i) {
    simd_.copyBlock(
        {columns.size(), targets_, reinterpret_cast<const float*>(sums + i * columns.size()),
         kMostFewChannels, 1,
         target + ((image * rows_ + rows.begin + i) * columns_ + columns.begin) * targets_,
         targets_, 1, false});
  }
}

}  // namespace weft::kernel
