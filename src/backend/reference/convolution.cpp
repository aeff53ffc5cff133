#include <utility>

#include "backend/reference/reference_kernels.h"
#include "core/pointwise.h"

namespace weft::kernel {
namespace {

using reference::narrowed;

/// Calls `visit(element of x, of the filters, of the result)` for each product in the sums.
template <class Visitor>
void forEachTerm(const Convolution& c, const Visitor& visit) {
  const int64_t inputs = c.inputs / c.groups;
  const int64_t outputs = c.outputs / c.groups;
  for (int64_t window = 0; window < c.windows.count(); ++window) {
    c.windows.forEachTap(window, [&](int64_t tap, int64_t pixel) {
      for (int64_t i = 0; i < inputs; ++i) {
        for (int64_t o = 0; o < c.outputs; ++o) {
          visit(pixel * c.inputs + o / outputs * inputs + i, (tap * inputs + i) * c.outputs + o,
                window * c.outputs + o);
        }
      }
    });
  }
}

}  // namespace

void ReferenceKernels::run(const Convolution& c) {
  reference::Row sums(c.windows.count() * c.outputs);
  forEachTerm(c, [&](int64_t x, int64_t filter, int64_t y) {
    sums[y] += narrowed(reals_.get(c.x, x), c.operandType) *
               narrowed(reals_.get(c.filters, filter), c.operandType);
  });
  reals_.putRow(c.out, 0, sums);
}

void ReferenceKernels::run(const PackFilters& /*pack*/) {}

void ReferenceKernels::run(const InputGrad& grad) {
  const Convolution& c = grad.forward;
  reference::Row sums(c.windows.pixels() * c.inputs);
  forEachTerm(c, [&](int64_t x, int64_t filter, int64_t y) {
    sums[x] += narrowed(reals_.get(grad.dy, y), c.operandType) *
               narrowed(reals_.get(c.filters, filter), c.operandType);
  });
  reals_.putRow(grad.out, 0, sums);
}

void ReferenceKernels::run(const FilterGrad& grad) {
  const Convolution& c = grad.forward;
  reference::Row sums(c.windows.taps() * c.inputs / c.groups * c.outputs);
  forEachTerm(c, [&](int64_t x, int64_t filter, int64_t y) {
    sums[filter] += narrowed(reals_.get(c.x, x), c.operandType) *
                    narrowed(reals_.get(grad.dy, y), c.operandType);
  });
  reals_.putRow(grad.out, 0, sums);
}

void ReferenceKernels::run(const MaxPool& pool) {
  for (int64_t at = 0; at < pool.windows.count() * pool.channels; ++at) {
    double highest = -INFINITY;
    pool.windows.forEachTap(at / pool.channels, [&](int64_t, int64_t pixel) {
      highest = evaluate(Fn::Max, highest,
                         reals_.get(pool.x, pixel * pool.channels + at % pool.channels));
    });
    reals_.put(pool.out, at, highest);
  }
}

void ReferenceKernels::run(const MaxPoolGrad& grad) {
  const MaxPool& pool = grad.forward;
  reference::Row dx(pool.windows.pixels() * pool.channels);
  for (int64_t at = 0; at < pool.windows.count() * pool.channels; ++at) {
    double share = reals_.get(grad.dy, at);
    pool.windows.forEachTap(at / pool.channels, [&](int64_t, int64_t pixel) {
      const int64_t from = pixel * pool.channels + at % pool.channels;
      if (!(reals_.get(pool.x, from) < reals_.get(pool.out, at)))
        dx[from] += std::exchange(share, 0);
    });
  }
  reals_.putRow(grad.out, 0, dx);
}

}  // namespace weft::kernel
