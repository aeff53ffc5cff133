#include "backend/indexing.h"
#include "backend/random_bits.h"
#include "backend/reference/reference_kernels.h"
#include "backend/reference/rows.h"

namespace weft::kernel {
namespace {

using namespace reference;

Row headRow(const Attention& attention, const float* matrix, int64_t offset) {
  return loadRow(matrix + offset, 0, attention.headWidth);
}

void addScaled(Row& sum, const Row& row, double factor) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * row[i];
}

Row weightsOf(const Attention& a, const Head& head, int64_t query) {
  Row scores(head.keysSeenBy(query));
  for (int64_t j = 0; j < std::ssize(scores); ++j) {
    scores[j] = a.scale *
                dotOf(headRow(a, a.q, head.queryOffset(query)), headRow(a, a.k, head.keyOffset(j)));
  }
  Row weights = logSoftmaxOf(scores);
  for (double& weight : weights) weight = std::exp(weight);
  weights.resize(head.keys);
  return weights;
}

double dropoutFactor(const Attention& a, const Head& head, int64_t query, int64_t key) {
  const int64_t position = head.firstWeight + query * head.keys + key;
  const uint32_t bits = randomBits(a.dropoutKey, static_cast<uint32_t>(position), position >> 32);
  return static_cast<float>(bits) * kRandomBitsToUnit < a.dropout ? 0 : 1 / (1.0 - a.dropout);
}

}  // namespace

void ReferenceKernels::run(const Attention& a) {
  for (int64_t number = 0; number < a.sequences * a.heads; ++number) {
    const Head head(a, number);
    for (int64_t i = 0; i < head.queries; ++i) {
      const Row weights = weightsOf(a, head, i);
      if (a.weights) std::ranges::copy(weights, a.weights + head.firstWeight + i * head.keys);
      Row out(a.headWidth);
      for (int64_t j = 0; j < head.keysSeenBy(i); ++j) {
        addScaled(out, headRow(a, a.v, head.keyOffset(j)),
                  weights[j] * dropoutFactor(a, head, i, j));
      }
      std::ranges::copy(out, a.out + head.queryOffset(i));
    }
  }
}

void ReferenceKernels::run(const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  for (int64_t number = 0; number < a.sequences * a.heads; ++number) {
    const Head head(a, number);
    std::vector<Row> dk(head.keys, Row(a.headWidth));
    std::vector<Row> dv = dk;
    for (int64_t i = 0; i < head.queries; ++i) {
      const Row weights = weightsOf(a, head, i);
      const Row dy = headRow(a, grad.dy, head.queryOffset(i));
      Row dweights(head.keys);
      for (int64_t j = 0; j < head.keys; ++j) {
        const double kept = dropoutFactor(a, head, i, j);
        dweights[j] = kept * dotOf(dy, headRow(a, a.v, head.keyOffset(j)));
        addScaled(dv[j], dy, kept * weights[j]);
      }
      const double expected = dotOf(weights, dweights);
      Row dq(a.headWidth);
      for (int64_t j = 0; j < head.keys; ++j) {
        const double dscore = a.scale * weights[j] * (dweights[j] - expected);
        addScaled(dq, headRow(a, a.k, head.keyOffset(j)), dscore);
        addScaled(dk[j], headRow(a, a.q, head.queryOffset(i)), dscore);
      }
      std::ranges::copy(dq, grad.dq + head.queryOffset(i));
    }
    for (int64_t j = 0; j < head.keys; ++j) {
      std::ranges::copy(dk[j], grad.dk + head.keyOffset(j));
      std::ranges::copy(dv[j], grad.dv + head.keyOffset(j));
    }
  }
}

}  // namespace weft::kernel
