// Softmaxes, cross-entropy and norms. A thread writes only the elements that it alone reads, so the
// result may replace an input.
#include "backend/cuda/norms.h"
#include "backend/cuda/program.h"
#include "backend/cuda/shifted_sum.h"

namespace weft::kernel::cuda {
namespace {

__device__ ShiftedSum shiftedSumOf(const void* x, Type type, int64_t row, int64_t columns) {
  ShiftedSum sum;
  readLongRow(x, type, row * columns, columns,
              [&](int64_t /*j*/, int count, const Octet& own) { sum.add(own, count); });
  return sum;
}

__device__ float productOrZero(float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }

__device__ Moments momentsOf(const Norm& norm, const float* x) {
  const auto ofRow = [&](const auto& visit) {
    forEachOctet(norm.columns,
                 [&](int64_t j, int count) { visit(count, loadFloats(x + j, count)); });
  };
  return cuda::momentsOf(ofRow, static_cast<float>(norm.columns), norm.centered, norm.eps);
}

}  // namespace

void run(Stream& /*stream*/, const Softmax& s) {
  forEachRow(s.rows, s.columns, [=] __device__(int64_t row) {
    const Shift shift = shiftedSumOf(s.in, Type::float32, row, s.columns).finish();
    forEachOctet(s.columns, [&](int64_t j, int count) {
      Octet y = loadFloats(s.in + row * s.columns + j, count);
      for (float& lane : y.lanes)
        lane = s.logarithm ? shift.logProbability(lane) : expf(shift.logProbability(lane));
      storeFloats(s.out + row * s.columns + j, count, y);
    });
  });
}

void run(Stream& /*stream*/, const SoftmaxGrad& s) {
  forEachRow(s.rows, s.columns, [=] __device__(int64_t row) {
    const float* dy = s.dy + row * s.columns;
    const float* y = s.y + row * s.columns;
    float total = 0;
    for (const int64_t j : Share(s.columns))
      total += s.logarithm ? dy[j] : productOrZero(dy[j], y[j]);
    total = teamSum(total);
    for (const int64_t j : Share(s.columns))
      s.out[row * s.columns + j] = s.logarithm ? dy[j] - productOrZero(expf(y[j]), total)
                                               : productOrZero(y[j], dy[j] - total);
  });
}

void run(Stream& stream, const CrossEntropy& loss) {
  const IndexCheck indices = stream.memory->indexCheck();
  forEachRow(loss.rows, loss.columns, [=] __device__(int64_t row) {
    ShiftedSum sum = shiftedSumOf(loss.logits, loss.type, row, loss.columns);
    const Shift shift = sum.finish();
    float spread = 0;
    if (loss.smoothing != 0)
      spread = loss.smoothing * (sum.offsets() / static_cast<float>(loss.columns) - shift.logSum);
    if (threadIdx.x != 0) return;
    const uint32_t label = loss.labels[row];
    const float own = indices.passes(label, loss.columns)
                          ? loadOctet(loss.logits, loss.type, row * loss.columns + label, 1)[0]
                          : NAN;
    loss.out[row] = -(1 - loss.smoothing) * shift.logProbability(own) - spread;
    loss.statistics[2 * row] = shift.highest;
    loss.statistics[2 * row + 1] = shift.logSum;
  });
}

void run(Stream& /*stream*/, const CrossEntropyGrad& grad) {
  forEachRow(grad.forward.rows, grad.forward.columns, [=] __device__(int64_t row) {
    const CrossEntropy& loss = grad.forward;
    const Shift shift{loss.statistics[2 * row], loss.statistics[2 * row + 1]};
    const float each = loss.smoothing / static_cast<float>(loss.columns);
    const uint32_t label = loss.labels[row];
    const float dy = grad.dy[row];
    readLongRow(loss.logits, loss.type, row * loss.columns, loss.columns,
                [&](int64_t j, int count, Octet x) {
                  const uint32_t lane = label - static_cast<uint32_t>(j);
                  for (uint32_t i = 0; i < kOctet; ++i) {
                    const float target = i == lane ? 1 - loss.smoothing + each : each;
                    x[i] = dy == 0 ? 0 : dy * (__expf(shift.logProbability(x[i])) - target);
                  }
                  storeOctet(grad.out, loss.type, row * loss.columns + j, count, x);
                });
  });
}

void run(Stream& stream, const Norm& norm) {
  if (isRegionRow(norm.columns)) return runAsFusedRegion(stream, norm, norm.rows * norm.columns);
  forEachRow(norm.rows, norm.columns, [=] __device__(int64_t row) {
    const float* x = norm.x + row * norm.columns;
    const Moments moments = momentsOf(norm, x);
    forEachOctet(norm.columns, [&](int64_t j, int count) {
      storeFloats(norm.out + row * norm.columns + j, count,
                  normed(moments, loadFloats(x + j, count), loadFloats(norm.gamma + j, count),
                         loadFloats(norm.beta + j, count)));
    });
  });
}

void run(Stream& stream, const NormGrad& grad) {
  const Norm norm = grad.forward;
  if (isRegionRow(norm.columns)) return runAsFusedRegion(stream, grad, norm.rows * norm.columns);
  forEachRow(norm.rows, norm.columns, [=] __device__(int64_t row) {
    const float* x = norm.x + row * norm.columns;
    const float* dy = grad.dy + row * norm.columns;
    NormSlopes slopes{momentsOf(norm, x)};
    forEachOctet(norm.columns, [&](int64_t j, int count) {
      slopes.add(count, loadFloats(x + j, count), loadFloats(norm.gamma + j, count),
                 loadFloats(dy + j, count));
    });
    slopes.finish(static_cast<float>(norm.columns), norm.centered);
    forEachOctet(norm.columns, [&](int64_t j, int count) {
      storeFloats(grad.out + row * norm.columns + j, count,
                  slopes.gradient(loadFloats(x + j, count), loadFloats(norm.gamma + j, count),
                                  loadFloats(dy + j, count)));
    });
  });
}

}  // namespace weft::kernel::cuda
