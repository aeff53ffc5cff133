#include "backend/reference/rows.h"

#include "backend/indexing.h"
#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

using namespace reference;

struct Normalized {
  Row values;
  double divisor;
};

Normalized normalize(const Norm& norm, int64_t row) {
  Row x = loadRow(norm.x, row, norm.columns);
  const double mean = norm.centered ? meanOf(x) : 0;
  for (double& value : x) value -= mean;
  const double divisor = std::sqrt(dotOf(x, x) / static_cast<double>(norm.columns) + norm.eps);
  for (double& value : x) value /= divisor;
  return {x, divisor};
}

}  // namespace

void ReferenceKernels::run(const Softmax& s) {
  for (int64_t row = 0; row < s.rows; ++row) {
    const Row logs = logSoftmaxOf(loadRow(s.in, row, s.columns));
    for (int64_t j = 0; j < s.columns; ++j) {
      s.out[row * s.columns + j] = static_cast<float>(s.logarithm ? logs[j] : std::exp(logs[j]));
    }
  }
}

void ReferenceKernels::run(const SoftmaxGrad& s) {
  for (int64_t row = 0; row < s.rows; ++row) {
    const Row dy = loadRow(s.dy, row, s.columns);
    const Row y = loadRow(s.y, row, s.columns);
    const double total = s.logarithm ? sumOf(dy) : dotOf(dy, y);
    for (int64_t j = 0; j < s.columns; ++j) {
      const double dx = s.logarithm ? dy[j] - std::exp(y[j]) * total : y[j] * (dy[j] - total);
      s.out[row * s.columns + j] = static_cast<float>(dx);
    }
  }
}

void ReferenceKernels::run(const CrossEntropy& loss) {
  checkIndices(loss.labels, loss.rows, loss.columns);
  for (int64_t row = 0; row < loss.rows; ++row) {
    const Row logs = logSoftmaxOf(loadRow(loss.logits, row, loss.columns));
    const double spread = loss.smoothing == 0 ? 0 : loss.smoothing * meanOf(logs);
    loss.out[row] = static_cast<float>(-(1.0 - loss.smoothing) * logs[loss.labels[row]] - spread);
    const Row logits = loadRow(loss.logits, row, loss.columns);
    loss.statistics[2 * row] = static_cast<float>(*std::ranges::max_element(logits));
    loss.statistics[2 * row + 1] = static_cast<float>(-*std::ranges::max_element(logs));
  }
}

void ReferenceKernels::run(const CrossEntropyGrad& grad) {
  const CrossEntropy& loss = grad.forward;
  for (int64_t row = 0; row < loss.rows; ++row) {
    const Row logs = logSoftmaxOf(loadRow(loss.logits, row, loss.columns));
    const double dy = grad.dy[row];
    for (int64_t j = 0; j < loss.columns; ++j) {
      const double target = (j == loss.labels[row] ? 1.0 - loss.smoothing : 0) +
                            loss.smoothing / static_cast<double>(loss.columns);
      grad.out[row * loss.columns + j] = static_cast<float>(dy * (std::exp(logs[j]) - target));
    }
  }
}

void ReferenceKernels::run(const Norm& norm) {
  for (int64_t row = 0; row < norm.rows; ++row) {
    const Row x = normalize(norm, row).values;
    for (int64_t j = 0; j < norm.columns; ++j) {
      norm.out[row * norm.columns + j] = static_cast<float>(x[j] * norm.gamma[j] + norm.beta[j]);
    }
  }
}

void ReferenceKernels::run(const NormGrad& grad) {
  const Norm& norm = grad.forward;

  for (int64_t row = 0; row < norm.rows; ++row) {
    const auto [x, divisor] = normalize(norm, row);
    Row scaled = loadRow(grad.dy, row, norm.columns);
    for (int64_t j = 0; j < norm.columns; ++j) scaled[j] *= norm.gamma[j];
    const double shift = norm.centered ? meanOf(scaled) : 0;
    const double stretch = dotOf(scaled, x) / static_cast<double>(norm.columns);
    for (int64_t j = 0; j < norm.columns; ++j) {
      const double dx = (scaled[j] - shift - x[j] * stretch) / divisor;
      grad.out[row * norm.columns + j] = static_cast<float>(dx);
    }
  }
}

}  // namespace weft::kernel
