// Softmaxes, cross-entropy and norms. A thread writes only the elements that it alone reads, so the
// result may replace an input.
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {
namespace {

struct Shift {
  __device__ float logProbability(float x) const { return x - highest - logSum; }
  float highest, logSum;
};

__device__ Shift shiftOf(const float* x, int64_t columns) {
  float highest = -INFINITY;
  for (const int64_t j : Share(columns)) highest = fmaxf(highest, x[j]);
  highest = teamMax(highest);
  float sum = 0;
  for (const int64_t j : Share(columns)) sum += expf(x[j] - highest);
  return {highest, logf(teamSum(sum))};
}

__device__ float productOrZero(float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }

struct Moments {
  __device__ float normalized(float x) const { return (x - mean) * inverse; }
  float mean, inverse;
};

__device__ Moments momentsOf(const Norm& norm, const float* x) {
  const auto columns = static_cast<float>(norm.columns);
  float mean = 0;
  if (norm.centered) {
    for (const int64_t j : Share(norm.columns)) mean += x[j];
    mean = teamSum(mean) / columns;
  }
  float squares = 0;
  for (const int64_t j : Share(norm.columns)) squares += (x[j] - mean) * (x[j] - mean);
  return {mean, 1 / sqrtf(teamSum(squares) / columns + norm.eps)};
}

}  // namespace

void run(Stream& /*stream*/, const Softmax& s) {
  forEachRow(s.rows, s.columns, [=] __device__(int64_t row) {
    const float* x = s.in + row * s.columns;
    const Shift shift = shiftOf(x, s.columns);
    for (const int64_t j : Share(s.columns)) {
      const float logarithm = shift.logProbability(x[j]);
      s.out[row * s.columns + j] = s.logarithm ? logarithm : expf(logarithm);
    }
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
    const float* x = loss.logits + row * loss.columns;
    const Shift shift = shiftOf(x, loss.columns);
    float spread = 0;
    if (loss.smoothing != 0) {
      for (const int64_t j : Share(loss.columns)) spread += shift.logProbability(x[j]);
      spread = loss.smoothing * teamSum(spread) / static_cast<float>(loss.columns);
    }
    if (threadIdx.x != 0) return;
    const uint32_t label = loss.labels[row];
    const float own = indices.passes(label, loss.columns) ? shift.logProbability(x[label]) : NAN;
    loss.out[row] = -(1 - loss.smoothing) * own - spread;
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
    for (const int64_t j : Share(loss.columns)) {
      const int64_t at = row * loss.columns + j;
      const float target = (j == label ? 1 - loss.smoothing : 0) + each;
      grad.out[at] = dy == 0 ? 0 : dy * (expf(shift.logProbability(loss.logits[at])) - target);
    }
  });
}

void run(Stream& /*stream*/, const Norm& norm) {
  forEachRow(norm.rows, norm.columns, [=] __device__(int64_t row) {
    const float* x = norm.x + row * norm.columns;
    const Moments moments = momentsOf(norm, x);
    for (const int64_t j : Share(norm.columns))
      norm.out[row * norm.columns + j] = moments.normalized(x[j]) * norm.gamma[j] + norm.beta[j];
  });
}

void run(Stream& /*stream*/, const NormGrad& grad) {
  forEachRow(grad.forward.rows, grad.forward.columns, [=] __device__(int64_t row) {
    const Norm& norm = grad.forward;
    const float* x = norm.x + row * norm.columns;
    const float* dy = grad.dy + row * norm.columns;
    const Moments moments = momentsOf(norm, x);
    float shift = 0;
    float stretch = 0;
    for (const int64_t j : Share(norm.columns)) {
      shift += dy[j] * norm.gamma[j];
      stretch += dy[j] * norm.gamma[j] * moments.normalized(x[j]);
    }
    const auto columns = static_cast<float>(norm.columns);
    shift = norm.centered ? teamSum(shift) / columns : 0;
    stretch = teamSum(stretch) / columns;
    for (const int64_t j : Share(norm.columns)) {
      const float along = moments.normalized(x[j]) * stretch;
      grad.out[row * norm.columns + j] = (dy[j] * norm.gamma[j] - shift - along) * moments.inverse;
    }
  });
}

}  // namespace weft::kernel::cuda
