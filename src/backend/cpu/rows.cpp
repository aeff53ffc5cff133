#include "backend/cpu/cpu_kernels.h"
#include "backend/indexing.h"

namespace weft::kernel {
namespace {

/// Calls `body(row, offset of the row)` for every row.
template <class Body>
void forEachRow(ThreadPool& pool, int64_t rows, int64_t columns, const Body& body) {
  pool.runRanges(rows, columns + 50, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) body(row, row * columns);
  });
}

NormRow normRowAt(const Norm& norm, int64_t offset) {
  return {norm.columns, norm.centered, norm.eps, norm.x + offset, norm.gamma};
}

}  // namespace

void CpuKernels::run(const Softmax& s) {
  const auto routine = s.logarithm ? simd_.logSoftmax : simd_.softmax;
  forEachRow(pool_, s.rows, s.columns,
             [&](int64_t, int64_t at) { routine(s.in + at, s.columns, s.out + at); });
}

void CpuKernels::run(const SoftmaxGrad& s) {
  const auto routine = s.logarithm ? simd_.logSoftmaxGrad : simd_.softmaxGrad;
  forEachRow(pool_, s.rows, s.columns,
             [&](int64_t, int64_t at) { routine(s.dy + at, s.y + at, s.columns, s.out + at); });
}

void CpuKernels::run(const CrossEntropy& loss) {
  checkIndices(loss.labels, loss.rows, loss.columns);
  forEachRow(pool_, loss.rows, loss.columns, [&](int64_t row, int64_t at) {
    const RowStatistics logits = simd_.rowStatistics(loss.logits + at, loss.columns);
    float gap = logits.highest - loss.logits[at + loss.labels[row]];
    if (loss.smoothing != 0) {
      const float meanGap = logits.highest - logits.sum / static_cast<float>(loss.columns);
      gap = (1 - loss.smoothing) * gap + loss.smoothing * meanGap;
    }
    loss.out[row] = gap + logits.logOfShiftedSum;
    loss.statistics[2 * row] = logits.highest;
    loss.statistics[2 * row + 1] = logits.logOfShiftedSum;
  });
}

void CpuKernels::run(const CrossEntropyGrad& grad) {
  const CrossEntropy& loss = grad.forward;
  const float floor = loss.smoothing / static_cast<float>(loss.columns);
  forEachRow(pool_, loss.rows, loss.columns, [&](int64_t row, int64_t at) {
    const float dy = grad.dy[row];
    if (dy == 0) return simd_.fill(grad.out + at, 0, loss.columns);
    const RowStatistics logits{loss.statistics[2 * row], loss.statistics[2 * row + 1]};
    simd_.scaledSoftmax(loss.logits + at, loss.columns, logits, dy, floor, grad.out + at);
    grad.out[at + loss.labels[row]] -= dy * (1 - loss.smoothing);
  });
}

void CpuKernels::run(const Norm& norm) {
  pool_.runRanges(norm.rows, norm.columns + 50, [&](int64_t begin, int64_t end) {
    const int64_t at = begin * norm.columns;
    simd_.norm(normRowAt(norm, at), end - begin, norm.beta, norm.out + at);
  });
}

void CpuKernels::run(const NormGrad& grad) {
  const Norm& norm = grad.forward;
  forEachRow(pool_, norm.rows, norm.columns, [&](int64_t, int64_t at) {
    simd_.normGrad(normRowAt(norm, at), grad.dy + at, grad.out + at);
  });
}

}  // namespace weft::kernel
