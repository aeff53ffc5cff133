#include "backend/cpu/convolution/winograd.h"

#include "backend/cpu/scratch.h"

namespace weft::kernel {
namespace {

constexpr int kMostPoints = 36;

int pointsOf(int side) { return (side + 2) * (side + 2); }

// A dilation of -1, as gradients have, is a flipped filter that starts two positions earlier.
WindowAxis tilesOverInput(const WindowAxis& axis, int side) {
  return {axis.extent, static_cast<int>(divideUp(axis.count, side)), side + 2, side,
          1,           axis.padding + (axis.dilation < 0 ? 2 : 0)};
}

WindowAxis tilesOverResult(const WindowAxis& axis, int side) {
  return {axis.count, static_cast<int>(divideUp(axis.count, side)), side, side, 1, 0};
}

/// Where each tap of a tile lies, or `outside`.
template <class T>
std::array<T*, kMostPoints> pixelsOf(const Windows& tiles, int64_t tile, T* images,
                                     int64_t channels, T* outside) {
  std::array<T*, kMostPoints> pixels;
  pixels.fill(outside);
  tiles.forEachTap(tile,
                   [&](int64_t tap, int64_t pixel) { pixels[tap] = images + pixel * channels; });
  return pixels;
}

}  // namespace

/// A matrix for each point of a tile.
struct Winograd::Planes {
  // The padding keeps the planes out of each other's cache sets.
  Planes(Scratch& scratch, int points, int64_t rows, int64_t columns)
      : count(points),
        width(columns),
        stride(divideUp(rows * columns, 16) * 16 | 16),
        data(scratch.take(points * stride)) {}

  float* plane(int point) const { return data + point * stride; }
  Planes from(int64_t firstRow) const {
    Planes rest = *this;
    rest.data += firstRow * width;
    return rest;
  }
  std::array<float*, kMostPoints> row(int64_t i) const {
    std::array<float*, kMostPoints> rows;
    for (int point = 0; point < count; ++point) rows[point] = plane(point) + i * width;
    return rows;
  }

  int count;
  int64_t width, stride;
  float* data;
};

bool Winograd::suits(const Convolution& c) {
  constexpr int64_t kFewestChannels = 16;  // with fewer, the transforms cost more than they save
  const auto fits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && std::abs(axis.dilation) == 1;
  };
  return fits(c.windows.down) && fits(c.windows.across) && c.groups == 1 &&
         c.operandType == Type::float32 && std::min(c.inputs, c.outputs) >= kFewestChannels;
}

// The gradient transforms both of its operands, and so needs more channels to gain.
bool Winograd::suitsFilterGrad(const Convolution& c) {
  constexpr int64_t kFewestChannels = 48;
  return suits(c) && std::min(c.inputs, c.outputs) >= kFewestChannels;
}

// Wide tiles need a quarter of the multiplications and not 4/9, but their filters are 2.25 times as
// large, and more of them hangs over the edge of a small image.
int Winograd::sideFor(const Convolution& c) {
  constexpr int kLeastExtent = 28;
  return std::min(c.windows.down.count, c.windows.across.count) >= kLeastExtent ? 4 : kNarrowSide;
}

Winograd::Winograd(CpuKernels& kernels, const Routines& simd, ThreadPool& pool,
                   const Convolution& c, int side)
    : kernels_(kernels),
      simd_(simd),
      pool_(pool),
      c_(c),
      points_(pointsOf(side)),
      transforms_(side == kNarrowSide ? simd.winograd : simd.wideWinograd),
      overInput_{c.windows.images, tilesOverInput(c.windows.down, side),
                 tilesOverInput(c.windows.across, side)},
      overResult_{c.windows.images, tilesOverResult(c.windows.down, side),
                  tilesOverResult(c.windows.across, side)} {}

int64_t Winograd::packedFloats(const CpuKernels& kernels, const Convolution& c) {
  return pointsOf(sideFor(c)) * kernels.packedFloats(Pack{c.inputs, c.outputs});
}

template <class T>
std::array<T*, 9> Winograd::tapsOf(T* filters, int64_t input) const {
  std::array<T*, 9> taps;
  for (int i = 0; i < 9; ++i) {
    const int row = c_.windows.down.dilation < 0 ? 2 - i / 3 : i / 3;
    const int column = c_.windows.across.dilation < 0 ? 2 - i % 3 : i % 3;
    taps[i] = filters + ((row * 3 + column) * c_.inputs + input) * c_.outputs;
  }
  return taps;
}

void Winograd::packFilters(float* out) const {
  static thread_local Scratch scratch;
  const Planes filters(scratch, points_, c_.inputs, c_.outputs);
  pool_.runRanges(c_.inputs, 4 * c_.outputs, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      transforms_.filter(tapsOf(c_.filters, i).data(), filters.row(i).data(), c_.outputs);
  });
  const int64_t floats = packedFloats(kernels_, c_) / points_;
  for (int point = 0; point < points_; ++point) {
    kernels_.run(Pack{c_.inputs,
                      c_.outputs,
                      {filters.plane(point), c_.outputs, 1},
                      Type::float32,
                      out + point * floats});
  }
}

void Winograd::transformTiles(SquareTransform transform, const Windows& over, const float* images,
                              int64_t channels, Range tiles, const Planes& planes) const {
  static thread_local Scratch neverWritten;
  const float* zeros = neverWritten.take(channels);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    transform(pixelsOf(over, tile, images, channels, zeros).data(),
              planes.row(tile - tiles.begin).data(), channels);
  }
}

void Winograd::convolve() const {
  const int64_t floats = packedFloats(kernels_, c_) / points_;
  const int64_t count = overInput_.count();
  const int64_t tasks =
      stripsFor(count, points_ * (c_.inputs + c_.outputs), points_ * c_.inputs * c_.outputs, pool_);
  pool_.run(tasks, [&](int64_t task) {
    static thread_local Scratch scratch[2];
    const Range tiles = evenPart(count, kTileRows, tasks, task);
    const Planes data(scratch[0], points_, tiles.size(), c_.inputs);
    const Planes results(scratch[1], points_, tiles.size(), c_.outputs);
    transformTiles(transforms_.data, overInput_, c_.x, c_.inputs, tiles, data);
    for (int point = 0; point < points_; ++point) {
      multiplyHere(simd_, {.m = tiles.size(),
                           .n = c_.outputs,
                           .k = c_.inputs,
                           .a = {data.plane(point), c_.inputs, 1},
                           .c = results.plane(point),
                           .cRowStride = c_.outputs,
                           .packedB = c_.packedFilters + point * floats});
    }
    float* discarded = scratch[0].take(c_.outputs);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      transforms_.result(results.row(tile - tiles.begin).data(),
                         pixelsOf(overResult_, tile, c_.out, c_.outputs, discarded).data(),
                         c_.outputs);
    }
  });
}

void Winograd::differentiateFilters(const float* dy, float* out) const {
  static thread_local Scratch scratch[3];
  const int64_t count = overInput_.count();
  const int64_t strips = std::max<int64_t>(divideUp(count, kWindowsPerFilterSum), 1);
  const Planes sums(scratch[0], points_, c_.inputs, c_.outputs);
  for (int64_t strip = 0; strip < strips; ++strip) {
    const Range tiles = evenPart(count, 1, strips, strip);
    const Planes data(scratch[1], points_, tiles.size(), c_.inputs);
    const Planes results(scratch[2], points_, tiles.size(), c_.outputs);
    pool_.runRanges(tiles.size(), 4 * (c_.inputs + c_.outputs), [&](int64_t begin, int64_t end) {
      const Range own{tiles.begin + begin, tiles.begin + end};
      transformTiles(transforms_.data, overInput_, c_.x, c_.inputs, own, data.from(begin));
      transformTiles(transforms_.resultGrad, overResult_, dy, c_.outputs, own, results.from(begin));
    });
    pool_.run(points_, [&](int point) {
      multiplyHere(simd_, {c_.inputs,
                           c_.outputs,
                           tiles.size(),
                           {data.plane(point), 1, c_.inputs},
                           {results.plane(point), c_.outputs, 1},
                           sums.plane(point),
                           c_.outputs,
                           1,
                           strip > 0});
    });
  }
  pool_.runRanges(c_.inputs, 4 * c_.outputs, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      transforms_.filterGrad(sums.row(i).data(), tapsOf(out, i).data(), c_.outputs);
  });
}

}  // namespace weft::kernel
