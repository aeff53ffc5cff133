// The filters' gradient is a product too. Its rows are the taps and input channels, and it sums
// over the windows.
#include <bit>
#include <numeric>

#include "backend/cpu/convolution/patch.h"
#include "backend/cpu/convolution/winograd.h"

namespace weft::kernel {
namespace {

// With one channel to a group, the vectors run across the groups.
void differentiateDepthwise(const Routines& simd, ThreadPool& pool, const FilterGrad& grad) {
  const auto multiplyAdd = simd.pointwise[static_cast<int>(Fn::MultiplyAdd)];
  const Convolution& c = grad.forward;
  const int64_t n = c.groups;
  const int64_t tasks = std::min<int64_t>(divideUp(n, 16), pool.threads());
  simd.fill(grad.out, 0, c.windows.taps() * n);
  pool.run(tasks, [&](int64_t task) {
    const Range own = evenPart(n, 16, tasks, task);
    for (int64_t window = 0; window < c.windows.count(); ++window) {
      c.windows.forEachTap(window, [&](int64_t tap, int64_t pixel) {
        float* out = grad.out + tap * n + own.begin;
        multiplyAdd(out, c.x + pixel * n + own.begin, grad.dy + window * n + own.begin, out,
                    own.size());
      });
    }
  });
}

/// Rounds to bfloat16, and pairs each element with the one at its place in the next image.
const float* pairedImages(const Routines& simd, ThreadPool& pool, const float* images,
                          int64_t count, int64_t elements, Scratch& scratch) {
  const int64_t width = simd.panelWidth;
  float* pairs = scratch.take(divideUp(count, 2) * elements + width);
  const auto pairColumns = [&](int64_t begin, int64_t end) {
    simd.pairRows({images + begin, elements, count, end - begin, pairs + begin, elements, width});
  };
  // The ragged end goes first, since its padding spills into the next pair.
  pairColumns(elements / width * width, elements);
  pool.runRanges(elements / width, count * width,
                 [&](int64_t begin, int64_t end) { pairColumns(begin * width, end * width); });
  return pairs;
}

/// Sums the gradient's `rows` over some `windows` into `out`.
void sumWindows(const Routines& simd, const FilterGrad& grad, Range windows, Range rows,
                float* out) {
  static thread_local Patch patch;
  static thread_local Scratch scratch[2];
  const Convolution& c = grad.forward;
  const int64_t inputs = c.inputs / c.groups, outputs = c.outputs / c.groups;
  const auto multiply =
      c.operandType == Type::bfloat16 ? simd.multiplyIndirectPairs : simd.multiplyIndirect;
  auto* resultOffsets = scratch[0].take<int64_t>(rows.size());
  for (int64_t i = 0; i < rows.size(); ++i) resultOffsets[i] = (rows.begin + i) * c.outputs;
  const bool isOnePanel = c.outputs <= simd.panelWidth && outputs % simd.lanes == 0;
  const int64_t strips = divideUp(windows.size(), kWindowsPerFilterSum);
  for (int64_t i = 0; i < strips; ++i) {
    const Range part = evenPart(windows.size(), 1, strips, i);
    const Range strip{windows.begin + part.begin, windows.begin + part.end};
    patch.copy(simd, c.windows, c.x, c.inputs, strip);
    for (int64_t group = 0; group < c.groups; ++group) {
      IndirectBlock block{.m = rows.size(),
                          .n = outputs,
                          .k = strip.size(),
                          .a = patch.data() + group * inputs,
                          .rowOffsets = patch.tapOffsets(inputs) + rows.begin,
                          .depthOffsets = patch.windowOffsets(),
                          .b = grad.dy + strip.begin * c.outputs + group * outputs,
                          .bRowStride = c.outputs,
                          .bPanelStride = strip.size() * simd.panelWidth,
                          .c = out + group * outputs,
                          .resultOffsets = resultOffsets,
                          .accumulate = i > 0};
      if (!isOnePanel) {
        float* panels = scratch[1].take(divideUp(outputs, simd.panelWidth) * block.bPanelStride);
        simd.packPanels({block.b, c.outputs, 1}, strip.size(), outputs, panels);
        block.b = panels;
        block.bRowStride = simd.panelWidth;
      }
      multiply(block);
    }
  }
}

// Threads share out the windows of a small gradient, and the rows of a large one. The number of
// partial sums follows from the shapes, so that no bit depends on the threads.
void differentiateByProducts(CpuKernels& kernels, const Routines& simd, ThreadPool& pool,
                             FilterGrad grad) {
  constexpr int64_t kMostPartialFloats = 1 << 18, kMostParts = 32;
  static thread_local Scratch scratch[3];
  Convolution& c = grad.forward;
  const int64_t rows = c.windows.taps() * c.inputs / c.groups, size = rows * c.outputs;
  if (c.windows.count() == 0) return simd.fill(grad.out, 0, size);
  if (c.operandType == Type::bfloat16) {
    const int64_t images = c.windows.images;
    c.x = pairedImages(simd, pool, c.x, images, c.windows.pixels() / images * c.inputs, scratch[0]);
    grad.dy = pairedImages(simd, pool, grad.dy, images, c.windows.count() / images * c.outputs,
                           scratch[1]);
    c.windows.images = divideUp(images, 2);
  }
  const int64_t count = c.windows.count();
  const auto parts = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(
      std::min(count / kWindowsPerFilterSum, kMostPartialFloats / size), 1, kMostParts))));
  const auto threads = static_cast<int64_t>(pool.threads());
  const int64_t rowParts = std::min(parts >= 4 * threads ? 1 : threads / std::gcd(threads, parts),
                                    divideUp(rows, kTileRows));
  float* partials = parts > 1 ? scratch[2].take(parts * size) : grad.out;
  pool.run(parts * rowParts, [&](int64_t task) {
    sumWindows(simd, grad, evenPart(count, 1, parts, task / rowParts),
               evenPart(rows, kTileRows, rowParts, task % rowParts),
               partials + task / rowParts * size);
  });
  if (parts == 1) return;
  const Operand input{partials};
  kernels.run(
      Reduce{{parts * size, {&input, 1}, {}}, Fold::Sum, 1, parts, size, 1, false, grad.out});
}

/// Whether the product is better off with the input channels in the lanes of its vectors.
bool hasFewOutputs(const Convolution& c) {
  constexpr int64_t kMostLanes = 16;
  return c.groups == 1 && c.outputs < std::min(c.inputs, kMostLanes) &&
         c.windows.down.stride == 1 && c.windows.across.stride == 1;
}

/// The gradient of the convolution from `dy` back to `x`, whose taps are the transposes of these.
FilterGrad reversed(const FilterGrad& grad, float* out) {
  const auto backwards = [](const WindowAxis& axis) {
    return WindowAxis{axis.count, axis.extent, axis.taps, 1, -axis.dilation, -axis.padding};
  };
  Convolution c = grad.forward;
  c.windows = {c.windows.images, backwards(c.windows.down), backwards(c.windows.across)};
  std::swap(c.inputs, c.outputs);
  c.x = grad.dy;
  return {c, grad.forward.x, out};
}

}  // namespace

void CpuKernels::run(const FilterGrad& grad) {
  const Convolution& c = grad.forward;
  if (c.isDepthwise()) return differentiateDepthwise(simd_, pool_, grad);
  if (Winograd::suitsFilterGrad(c))
    return Winograd(*this, simd_, pool_, c, Winograd::kNarrowSide)
        .differentiateFilters(grad.dy, grad.out);
  if (!hasFewOutputs(c)) return differentiateByProducts(*this, simd_, pool_, grad);
  static thread_local Scratch scratch;
  const int64_t perTap = c.inputs * c.outputs;
  float* taps = scratch.take(c.windows.taps() * perTap);
  differentiateByProducts(*this, simd_, pool_, reversed(grad, taps));
  for (int64_t tap = 0; tap < c.windows.taps(); ++tap)
    simd_.transpose(taps + tap * perTap, c.inputs, c.outputs, c.inputs, grad.out + tap * perTap,
                    c.outputs);
}

}  // namespace weft::kernel
