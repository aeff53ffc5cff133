// A convolution is a product with the windows as rows, which are unfolded a strip at a time.
#include "backend/cpu/scratch.h"
#include "backend/cpu/winograd.h"

namespace weft::kernel {
namespace {

int64_t depthOf(const Convolution& c) { return c.windows.taps() * c.inputs / c.groups; }

Pack filtersOf(const Convolution& c, int64_t group) {
  const int64_t outputs = c.outputs / c.groups;
  return {depthOf(c), outputs, {c.filters + group * outputs, c.outputs, 1}, c.operandType};
}

/// Writes what each of the `windows` sees of one group's channels as a row.
void unfold(const Routines& simd, const Convolution& c, int64_t group, Range windows, float* out) {
  const WindowAxis down = c.windows.down, across = c.windows.across;
  const int64_t channels = c.inputs / c.groups;
  const int64_t lineFloats = across.taps * channels;
  const auto copy = [&](float* to, const float* from, int64_t count) {
    simd.pointwise[static_cast<int>(Fn::Identity)](to, from, nullptr, nullptr, count);
  };
  for (int64_t window = windows.begin; window < windows.end; ++window) {
    const int64_t line = window / across.count;
    const int64_t image = line / down.count;
    const int64_t left = across.position(window % across.count, 0);
    // Away from the edges, a line of taps is usually one run of memory.
    const bool isOneRun = c.groups == 1 && across.dilation == 1 && across.contains(left) &&
                          across.contains(left + across.taps - 1);
    for (int64_t i = 0; i < down.taps; ++i, out += lineFloats) {
      const int64_t row = down.position(line - image * down.count, i);
      const auto pixelAt = [&](int64_t column) {
        return c.x + ((image * down.extent + row) * across.extent + column) * c.inputs +
               group * channels;
      };
      if (!down.contains(row)) {
        simd.fill(out, 0, lineFloats);
      } else if (isOneRun) {
        copy(out, pixelAt(left), lineFloats);
      } else {
        for (int64_t j = 0, column = left; j < across.taps; ++j, column += across.dilation) {
          across.contains(column) ? copy(out + j * channels, pixelAt(column), channels)
                                  : simd.fill(out + j * channels, 0, channels);
        }
      }
    }
  }
}

// With one channel to a group, the vectors run across the groups.

void convolveDepthwise(const Routines& simd, ThreadPool& pool, const Convolution& c) {
  const auto multiplyAdd = simd.pointwise[static_cast<int>(Fn::MultiplyAdd)];
  const int64_t n = c.groups;
  pool.runRanges(c.windows.count(), c.windows.taps() * (n / 4 + 10),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t window = begin; window < end; ++window) {
                     float* out = c.out + window * n;
                     simd.fill(out, 0, n);
                     c.windows.forEachTap(window, [&](int64_t tap, int64_t pixel) {
                       multiplyAdd(out, c.x + pixel * n, c.filters + tap * n, out, n);
                     });
                   }
                 });
}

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

}  // namespace

int64_t stripsFor(int64_t rows, int64_t floatsPerRow, int64_t filterFloats,
                  const ThreadPool& pool) {
  constexpr int64_t kCachedFloats = 1 << 16;  // half of a small L2 cache
  // Filters that come from L3 for each strip take more rows to pay for.
  const int64_t fewest = (filterFloats > kCachedFloats ? 16 : 4) * kTileRows;
  const int64_t each = std::clamp(kCachedFloats / floatsPerRow, fewest, 32 * kTileRows);
  const auto threads = static_cast<int64_t>(pool.threads());
  return std::min(divideUp(divideUp(rows, each), threads) * threads, divideUp(rows, kTileRows));
}

int64_t CpuKernels::packedFloats(const PackFilters& pack) const {
  const Convolution& c = pack.convolution;
  if (c.isDepthwise()) return 0;
  return Winograd::suits(c) ? Winograd::packedFloats(*this, c)
                            : c.groups * packedFloats(filtersOf(c, 0));
}

void CpuKernels::run(const PackFilters& pack) {
  const Convolution& c = pack.convolution;
  if (Winograd::suits(c))
    return Winograd(*this, simd_, pool_, c, Winograd::sideFor(c)).packFilters(pack.out);
  for (int64_t group = 0; group < c.groups; ++group) {
    Pack filters = filtersOf(c, group);
    filters.out = pack.out + group * packedFloats(filters);
    run(filters);
  }
}

void CpuKernels::run(const Convolution& c) {
  if (c.isDepthwise()) return convolveDepthwise(simd_, pool_, c);
  if (Winograd::suits(c)) return Winograd(*this, simd_, pool_, c, Winograd::sideFor(c)).convolve();
  const Pack filters = filtersOf(c, 0);
  const int64_t tasks = stripsFor(c.windows.count(), filters.k, filters.k * c.outputs, pool_);
  pool_.run(tasks, [&](int64_t task) {
    static thread_local Scratch scratch;
    const Range strip = evenPart(c.windows.count(), kTileRows, tasks, task);
    float* rows = scratch.take(strip.size() * filters.k);
    for (int64_t group = 0; group < c.groups; ++group) {
      unfold(simd_, c, group, strip, rows);
      multiplyHere(simd_, {.m = strip.size(),
                           .n = filters.n,
                           .k = filters.k,
                           .a = {rows, filters.k, 1},
                           .c = c.out + strip.begin * c.outputs + group * filters.n,
                           .cRowStride = c.outputs,
                           .operandType = c.operandType,
                           .packedB = c.packedFilters + group * packedFloats(filters)});
    }
  });
}

void CpuKernels::run(const FilterGrad& grad) {
  const Convolution& c = grad.forward;
  if (c.isDepthwise()) return differentiateDepthwise(simd_, pool_, grad);
  if (Winograd::suits(c))
    return Winograd(*this, simd_, pool_, c, Winograd::kNarrowSide)
        .differentiateFilters(grad.dy, grad.out);
  static thread_local Scratch scratch;
  const int64_t depth = depthOf(c);
  const int64_t outputs = c.outputs / c.groups;
  const int64_t each = kWindowsPerFilterSum * divideUp(1024, depth);
  const int64_t strips = std::max<int64_t>(divideUp(c.windows.count(), each), 1);
  float* rows = scratch.take(each * depth);
  for (int64_t task = 0; task < strips * c.groups; ++task) {
    const int64_t group = task % c.groups;
    const Range strip = evenPart(c.windows.count(), 1, strips, task / c.groups);
    pool_.runRanges(strip.size(), depth, [&](int64_t begin, int64_t end) {
      unfold(simd_, c, group, {strip.begin + begin, strip.begin + end}, rows + begin * depth);
    });
    run(Gemm{.m = depth,
             .n = outputs,
             .k = strip.size(),
             .a = {rows, 1, depth},
             .b = {grad.dy + strip.begin * c.outputs + group * outputs, c.outputs, 1},
             .c = grad.out + group * outputs,
             .cRowStride = c.outputs,
             .accumulate = task >= c.groups,
             .operandType = c.operandType});
  }
}

}  // namespace weft::kernel
