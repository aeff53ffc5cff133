#include "backend/indexing.h"
#include "backend/random_bits.h"
#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

using namespace reference;

void addScaled(Row& sum, const Row& row, double factor) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * row[i];
}

struct ReferenceHead : Head {
  ReferenceHead(Reals precision, const Attention& attention, int64_t number)
      : Head(attention, number), reals(precision), a(attention) {}

  Row atQuery(const float* matrix, int64_t i) const {
    return reals.getRow(matrix, queryOffset(i), a.headWidth);
  }
  Row atKey(const float* matrix, int64_t j) const {
    return reals.getRow(matrix, keyOffset(j), a.headWidth);
  }

  Row weightsOf(int64_t query) const {
    Row scores(keysSeenBy(query));
    for (int64_t j = 0; j < std::ssize(scores); ++j) {
      scores[j] = a.scale.exact * dotOf(atQuery(a.q, query), atKey(a.k, j));
      if (a.mask) scores[j] += reals.get(a.mask, firstMask + query * a.maskStrides[2] + j);
    }
    const auto isHidden = [](double score) { return score == -INFINITY; };
    Row weights = a.mask && std::ranges::all_of(scores, isHidden) ? Row() : logSoftmaxOf(scores);
    for (double& weight : weights) weight = std::exp(weight);
    weights.resize(keys);
    return weights;
  }

  double dropoutFactor(int64_t query, int64_t key) const {
    const float draw = randomUnit(a.dropoutKey, firstWeight + query * keys + key);
    return draw < a.dropout ? 0 : 1 / (1.0 - a.dropout);
  }

  Reals reals;
  const Attention& a;
};

}  // namespace

void ReferenceKernels::run(const Attention& a) {
  for (int64_t number = 0; number < a.sequences * a.heads; ++number) {
    const ReferenceHead head(reals_, a, number);
    for (int64_t i = 0; i < head.queries; ++i) {
      const Row weights = head.weightsOf(i);
      if (a.weights) reals_.putRow(a.weights, head.firstWeight + i * head.keys, weights);
      Row out(a.headWidth);
      for (int64_t j = 0; j < head.keysSeenBy(i); ++j) {
        addScaled(out, head.atKey(a.v, j), weights[j] * head.dropoutFactor(i, j));
      }
      reals_.putRow(a.out, head.queryOffset(i), out);
    }
  }
}

void ReferenceKernels::run(const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  std::vector<Row> dk;
  std::vector<Row> dv;
  for (int64_t number = 0; number < a.sequences * a.heads; ++number) {
    const ReferenceHead head(reals_, a, number);
    if (!head.sharesEarlierKeys) dk = dv = std::vector<Row>(head.keys, Row(a.headWidth));
    for (int64_t i = 0; i < head.queries; ++i) {
      const Row weights = head.weightsOf(i);
      const Row dy = head.atQuery(grad.dy, i);
      Row dweights(head.keys);
      for (int64_t j = 0; j < head.keys; ++j) {
        const double kept = head.dropoutFactor(i, j);
        dweights[j] = kept * dotOf(dy, head.atKey(a.v, j));
        addScaled(dv[j], dy, kept * weights[j]);
      }
      const double expected = dotOf(weights, dweights);
      Row dq(a.headWidth);
      for (int64_t j = 0; j < head.keys; ++j) {
        const double dscore = weights[j] * (dweights[j] - expected);
        if (grad.dscores) reals_.put(grad.dscores, head.firstWeight + i * head.keys + j, dscore);
        addScaled(dq, head.atKey(a.k, j), a.scale.exact * dscore);
        addScaled(dk[j], head.atQuery(a.q, i), a.scale.exact * dscore);
      }
      reals_.putRow(grad.dq, head.queryOffset(i), dq);
    }
    for (int64_t j = 0; j < head.keys; ++j) {
      reals_.putRow(grad.dk, head.keyOffset(j), dk[j]);
      reals_.putRow(grad.dv, head.keyOffset(j), dv[j]);
    }
  }
}

}  // namespace weft::kernel
