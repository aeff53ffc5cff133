#include "backend/indexing.h"
#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

using namespace reference;

double productOrZero(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

struct Normalized {
  Row values;
  double divisor;
};

Normalized normalize(Reals reals, const Norm& norm, int64_t row) {
  Row x = reals.getRow(norm.x, row * norm.columns, norm.columns);
  const double mean = norm.centered ? meanOf(x) : 0;
  for (double& value : x) value -= mean;
  const double divisor =
      std::sqrt(dotOf(x, x) / static_cast<double>(norm.columns) + norm.eps.exact);
  for (double& value : x) value /= divisor;
  return {x, divisor};
}

}  // namespace

void ReferenceKernels::run(const Softmax& s) {
  for (int64_t row = 0; row < s.rows; ++row) {
    const Row logs = logSoftmaxOf(reals_.getRow(s.in, row * s.columns, s.columns));
    for (int64_t j = 0; j < s.columns; ++j) {
      reals_.put(s.out, row * s.columns + j, s.logarithm ? logs[j] : std::exp(logs[j]));
    }
  }
}

void ReferenceKernels::run(const TopKLogSoftmax& kernel) {
  reference::Row logits;  // of doubles, so that it has room in either type
  if (kernel.product) {
    logits.resize(kernel.rows * kernel.columns);
    Gemm product = *kernel.product;
    product.c = reinterpret_cast<float*>(logits.data());
    run(product);
  }
  for (int64_t i = 0; i < kernel.rows; ++i) {
    const float* all = kernel.product ? reinterpret_cast<float*>(logits.data()) : kernel.logits;
    const reference::Row own = reals_.getRow(all, i * kernel.columns, kernel.columns);
    const reference::Row scores = reference::logSoftmaxOf(own);
    reference::Row row = scores;
    for (int64_t j = 0; kernel.excluded && j < kernel.columns; ++j) {
      if (reals_.get(kernel.excluded, j) != 0) row[j] -= INFINITY;
    }
    const int64_t first = i * (kernel.k + kernel.askedCount);
    for (int64_t j = 0; j < kernel.askedCount; ++j) {
      const uint32_t column = kernel.asked[i * kernel.askedCount + j];
      const bool exists = column < kernel.columns;
      if (exists) row[column] = -INFINITY;
      reals_.put(kernel.values, first + kernel.k + j,
                 exists ? scores[column] : std::ranges::max(scores) - std::ranges::max(own));
      kernel.positions[first + kernel.k + j] = column;
    }
    std::vector<int> order(kernel.columns);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(), [&](int j) { return row[j]; });
    for (int64_t j = 0; j < kernel.k; ++j) {
      reals_.put(kernel.values, first + j, row[order[j]]);
      kernel.positions[first + j] = order[j];
    }
  }
}

void ReferenceKernels::run(const SoftmaxGrad& s) {
  for (int64_t row = 0; row < s.rows; ++row) {
    const Row dy = reals_.getRow(s.dy, row * s.columns, s.columns);
    const Row y = reals_.getRow(s.y, row * s.columns, s.columns);
    double total = 0;
    for (int64_t j = 0; j < s.columns; ++j)
      total += s.logarithm ? dy[j] : productOrZero(dy[j], y[j]);
    for (int64_t j = 0; j < s.columns; ++j) {
      const double dx = s.logarithm ? dy[j] - productOrZero(std::exp(y[j]), total)
                                    : productOrZero(y[j], dy[j] - total);
      reals_.put(s.out, row * s.columns + j, dx);
    }
  }
}

void ReferenceKernels::run(const CrossEntropy& loss) {
  checkIndices(loss.labels, loss.rows, loss.columns);
  for (int64_t row = 0; row < loss.rows; ++row) {
    const Row logs = logSoftmaxOf(reals_.getRow(loss.logits, row * loss.columns, loss.columns));
    const double spread = loss.smoothing.exact == 0 ? 0 : loss.smoothing.exact * meanOf(logs);
    reals_.put(loss.out, row, -(1.0 - loss.smoothing.exact) * logs[loss.labels[row]] - spread);
    const Row logits = reals_.getRow(loss.logits, row * loss.columns, loss.columns);
    reals_.put(loss.statistics, 2 * row, *std::ranges::max_element(logits));
    reals_.put(loss.statistics, 2 * row + 1, -*std::ranges::max_element(logs));
  }
}

void ReferenceKernels::run(const CrossEntropyGrad& grad) {
  const CrossEntropy& loss = grad.forward;
  for (int64_t row = 0; row < loss.rows; ++row) {
    const Row logs = logSoftmaxOf(reals_.getRow(loss.logits, row * loss.columns, loss.columns));
    const double dy = reals_.get(grad.dy, row);
    for (int64_t j = 0; j < loss.columns; ++j) {
      const double target = (j == loss.labels[row] ? 1.0 - loss.smoothing.exact : 0) +
                            loss.smoothing.exact / static_cast<double>(loss.columns);
      reals_.put(grad.out, row * loss.columns + j, dy == 0 ? 0 : dy * (std::exp(logs[j]) - target));
    }
  }
}

void ReferenceKernels::run(const Norm& norm) {
  for (int64_t row = 0; row < norm.rows; ++row) {
    const Row x = normalize(reals_, norm, row).values;
    for (int64_t j = 0; j < norm.columns; ++j) {
      reals_.put(norm.out, row * norm.columns + j,
                 x[j] * reals_.get(norm.gamma, j) + reals_.get(norm.beta, j));
    }
  }
}

void ReferenceKernels::run(const NormGrad& grad) {
  const Norm& norm = grad.forward;

  for (int64_t row = 0; row < norm.rows; ++row) {
    const auto [x, divisor] = normalize(reals_, norm, row);
    Row scaled = reals_.getRow(grad.dy, row * norm.columns, norm.columns);
    for (int64_t j = 0; j < norm.columns; ++j) scaled[j] *= reals_.get(norm.gamma, j);
    const double shift = norm.centered ? meanOf(scaled) : 0;
    const double stretch = dotOf(scaled, x) / static_cast<double>(norm.columns);
    for (int64_t j = 0; j < norm.columns; ++j) {
      const double dx = (scaled[j] - shift - x[j] * stretch) / divisor;
      reals_.put(grad.out, row * norm.columns + j, dx);
    }
  }
}

}  // namespace weft::kernel
