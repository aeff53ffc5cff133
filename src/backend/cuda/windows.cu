// Convolutions and pooling. A convolution of one group is a product with its unfolded windows.
#include "backend/cuda/elements.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {
namespace {

constexpr int64_t kMostUnfoldedFloats = int64_t{1} << 25;

/// The pixel under a window's tap, or -1 in the padding.
__device__ int64_t pixelAt(const Windows& w, int64_t window, int64_t tap) {
  const int64_t line = window / w.across.count;
  const int64_t row = w.down.position(line % w.down.count, tap / w.across.taps);
  const int64_t column = w.across.position(window % w.across.count, tap % w.across.taps);
  if (!w.down.contains(row) || !w.across.contains(column)) return -1;
  return (line / w.down.count * w.down.extent + row) * w.across.extent + column;
}

/// The window of an axis that has this tap at that position, or -1.
__device__ int64_t windowAt(const WindowAxis& axis, int64_t position, int64_t tap) {
  const int64_t start = position - axis.position(0, tap);
  const bool exists = start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.count;
  return exists ? start / axis.stride : -1;
}

/// Calls `visit(tap, window)` for each window that has a tap on the pixel.
template <class Visitor>
__device__ void forEachWindowOver(const Windows& w, int64_t pixel, const Visitor& visit) {
  const int64_t line = pixel / w.across.extent;
  for (int64_t i = 0; i < w.down.taps; ++i) {
    const int64_t row = windowAt(w.down, line % w.down.extent, i);
    for (int64_t j = 0; row >= 0 && j < w.across.taps; ++j) {
      const int64_t column = windowAt(w.across, pixel % w.across.extent, j);
      if (column >= 0)
        visit(i * w.across.taps + j,
              (line / w.down.extent * w.down.count + row) * w.across.count + column);
    }
  }
}

__device__ float factor(float value, Type operandType) {
  if (operandType == Type::float16) return widened(converted<float16>(value));
  return operandType == Type::bfloat16 ? widened(converted<bfloat16>(value)) : value;
}

void unfold(const Convolution& c, int64_t first, int64_t count, float* out) {
  forEach(count * c.windows.taps() * c.inputs, [=] __device__(int64_t i) {
    const int64_t slot = i / c.inputs;
    const int64_t pixel =
        pixelAt(c.windows, first + slot / c.windows.taps(), slot % c.windows.taps());
    out[i] = pixel < 0 ? 0 : c.x[pixel * c.inputs + i % c.inputs];
  });
}

/// Calls `use(first window, windows, their matrix)` for strips of them, and at least once.
template <class Use>
void forEachStrip(Stream& stream, const Convolution& c, const Use& use) {
  const int64_t depth = c.windows.taps() * c.inputs;
  const int64_t strip = divideUp(kMostUnfoldedFloats, std::max<int64_t>(depth, 1));
  const size_t mark = stream.scratchMark();
  int64_t first = 0;
  do {
    const int64_t count = std::min(strip, c.windows.count() - first);
    auto* unfolded = stream.scratch(count * depth);
    unfold(c, first, count, unfolded);
    use(first, count, unfolded);
    stream.endScratch(mark);
    first += strip;
  } while (first < c.windows.count());
}

void convolveGroups(const Convolution& c) {
  forEach(c.windows.count() * c.outputs, [=] __device__(int64_t at) {
    const int64_t inputs = c.inputs / c.groups;
    const int64_t output = at % c.outputs;
    const float* x = c.x + output / (c.outputs / c.groups) * inputs;
    float sum = 0;
    c.windows.forEachTap(at / c.outputs, [&](int64_t tap, int64_t pixel) {
      for (int64_t i = 0; i < inputs; ++i)
        sum += factor(x[pixel * c.inputs + i], c.operandType) *
               factor(c.filters[(tap * inputs + i) * c.outputs + output], c.operandType);
    });
    c.out[at] = sum;
  });
}

void transposeGroups(const InputGrad& grad) {
  forEach(grad.forward.windows.pixels() * grad.forward.inputs, [=] __device__(int64_t at) {
    const Convolution& c = grad.forward;
    const int64_t inputs = c.inputs / c.groups;
    const int64_t outputs = c.outputs / c.groups;
    const int64_t first = at % c.inputs / inputs * outputs;
    float sum = 0;
    forEachWindowOver(c.windows, at / c.inputs, [&](int64_t tap, int64_t window) {
      for (int64_t o = first; o < first + outputs; ++o)
        sum += factor(grad.dy[window * c.outputs + o], c.operandType) *
               factor(c.filters[(tap * inputs + at % inputs) * c.outputs + o], c.operandType);
    });
    grad.out[at] = sum;
  });
}

/// The reverse of `unfold`: each pixel sums what the windows over it hold.
void fold(const Windows& windows, int64_t channels, const float* unfolded, float* out) {
  forEach(windows.pixels() * channels, [=] __device__(int64_t at) {
    float sum = 0;
    forEachWindowOver(windows, at / channels, [&](int64_t tap, int64_t window) {
      sum += unfolded[(window * windows.taps() + tap) * channels + at % channels];
    });
    out[at] = sum;
  });
}

void differentiateGroups(Stream& stream, const FilterGrad& grad) {
  const Convolution c = grad.forward;
  const int64_t inputs = c.inputs / c.groups;
  const int64_t size = c.windows.taps() * inputs * c.outputs;
  const int64_t parts =
      std::min<int64_t>(divideUp(c.windows.count(), 64), divideUp(1 << 20, size + 1));
  auto* partials = stream.scratch(parts * size);
  forEach(parts * size, [=] __device__(int64_t task) {
    const int64_t output = task % c.outputs;
    const int64_t row = task % size / c.outputs;
    const float* x = c.x + output / (c.outputs / c.groups) * inputs + row % inputs;
    float sum = 0;
    for (int64_t window = task / size; window < c.windows.count(); window += parts) {
      const int64_t pixel = pixelAt(c.windows, window, row / inputs);
      if (pixel < 0) continue;
      sum += factor(x[pixel * c.inputs], c.operandType) *
             factor(grad.dy[window * c.outputs + output], c.operandType);
    }
    partials[task] = sum;
  });
  const Operand input{partials};
  run(stream,
      Reduce{{parts * size, {&input, 1}, {}}, Fold::Sum, 1, parts, size, 1, false, grad.out});
}

/// The first pixel of a window that is not below its maximum.
__device__ int64_t winnerOf(const MaxPool& pool, int64_t window, int64_t channel) {
  const float highest = pool.out[window * pool.channels + channel];
  int64_t winner = -1;
  pool.windows.forEachTap(window, [&](int64_t, int64_t pixel) {
    if (winner < 0 && !(pool.x[pixel * pool.channels + channel] < highest)) winner = pixel;
  });
  return winner;
}

}  // namespace

void run(Stream& stream, const Convolution& c) {
  if (c.groups != 1) return convolveGroups(c);
  const int64_t depth = c.windows.taps() * c.inputs;
  forEachStrip(stream, c, [&](int64_t first, int64_t count, const float* unfolded) {
    run(stream, Gemm{.m = count,
                     .n = c.outputs,
                     .k = depth,
                     .a = {unfolded, depth, 1},
                     .b = {c.filters, c.outputs, 1},
                     .c = c.out + first * c.outputs,
                     .cRowStride = c.outputs,
                     .operandType = c.operandType,
                     .allowsTf32 = c.allowsTf32});
  });
}

void run(Stream& /*stream*/, const PackFilters& /*pack*/) {
  throwError("a GPU reads filters as they are");
}

void run(Stream& stream, const InputGrad& grad) {
  const Convolution& c = grad.forward;
  if (c.groups != 1) return transposeGroups(grad);
  const int64_t depth = c.windows.taps() * c.inputs;
  const Windows image{1, c.windows.down, c.windows.across};
  const int64_t together = divideUp(kMostUnfoldedFloats, image.count() * depth);
  const size_t mark = stream.scratchMark();
  for (int64_t first = 0; first < c.windows.images; first += together) {
    const Windows part{std::min(together, c.windows.images - first), image.down, image.across};
    auto* unfolded = stream.scratch(part.count() * depth);
    run(stream, Gemm{.m = part.count(),
                     .n = depth,
                     .k = c.outputs,
                     .a = {grad.dy + first * image.count() * c.outputs, c.outputs, 1},
                     .b = {c.filters, 1, c.outputs},
                     .c = unfolded,
                     .cRowStride = depth,
                     .operandType = c.operandType,
                     .allowsTf32 = c.allowsTf32});
    fold(part, c.inputs, unfolded, grad.out + first * image.pixels() * c.inputs);
    stream.endScratch(mark);
  }
}

void run(Stream& stream, const FilterGrad& grad) {
  const Convolution& c = grad.forward;
  if (c.groups != 1) return differentiateGroups(stream, grad);
  const int64_t depth = c.windows.taps() * c.inputs;
  forEachStrip(stream, c, [&](int64_t first, int64_t count, const float* unfolded) {
    run(stream, Gemm{.m = depth,
                     .n = c.outputs,
                     .k = count,
                     .a = {unfolded, 1, depth},
                     .b = {grad.dy + first * c.outputs, c.outputs, 1},
                     .c = grad.out,
                     .cRowStride = c.outputs,
                     .accumulate = first > 0,
                     .operandType = c.operandType,
                     .allowsTf32 = c.allowsTf32});
  });
}

void run(Stream& /*stream*/, const MaxPool& pool) {
  forEach(pool.windows.count() * pool.channels, [=] __device__(int64_t at) {
    float highest = -INFINITY;
    pool.windows.forEachTap(at / pool.channels, [&](int64_t, int64_t pixel) {
      const float value = pool.x[pixel * pool.channels + at % pool.channels];
      if (value > highest || value != value) highest = value;
    });
    pool.out[at] = highest;
  });
}

// Each pixel collects its own shares, so that no two threads add to one.
void run(Stream& /*stream*/, const MaxPoolGrad& grad) {
  forEach(grad.forward.windows.pixels() * grad.forward.channels, [=] __device__(int64_t at) {
    const MaxPool& pool = grad.forward;
    const int64_t pixel = at / pool.channels;
    float sum = 0;
    forEachWindowOver(pool.windows, pixel, [&](int64_t, int64_t window) {
      if (winnerOf(pool, window, at % pool.channels) == pixel)
        sum += grad.dy[window * pool.channels + at % pool.channels];
    });
    grad.out[at] = sum;
  });
}

}  // namespace weft::kernel::cuda
