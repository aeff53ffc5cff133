#include "backend/indexing.h"
#include "backend/reference/reference_kernels.h"
#include "core/random_bits.h"

namespace weft::kernel {
namespace {

using namespace reference;

void addScaled(Row& sum, const Row& row, double factor) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * row[i];
}

void clearFrom(Reals reals, float* array, int64_t first, int64_t end) {
  for (int64_t i = first; i < end; ++i) reals.put(array, i, 0);
}

struct ReferenceHead : Head {
  ReferenceHead(Reals precision, const Attention& attention, int64_t number)
      : Head(attention, number / attention.heads, number % attention.heads),
        reals(precision),
        a(attention) {}

  Row atQuery(const float* matrix, int64_t i) const {
    return reals.getRow(matrix, queryOffset(i), a.headWidth);
  }
  Row atKey(const float* matrix, int64_t j) const {
    return reals.getRow(matrix, keyOffset(j), a.headWidth);
  }

  struct Weights {
    double highest, logSum;
    /// From the first key that the query sees.
    Row values;
  };

  double scoreOf(const Row& q, int64_t key) const {
    const double score = a.scale.exact * dotOf(q, atKey(a.k, key));
    return a.cap > 0 ? a.cap * std::tanh(score / a.cap) : score;
  }

  /// The derivative of a score by the product of its query and its key.
  double slopeOf(const Row& q, int64_t key) const {
    return a.scale.exact * (a.cap > 0 ? 1 - std::pow(scoreOf(q, key) / a.cap, 2) : 1);
  }

  Weights weightsOf(int64_t query) const {
    const Row q = atQuery(a.q, query);
    Row scores;
    for (int64_t j = firstKeyOf(query); j < endKeyOf(query); ++j) {
      const double added = a.mask ? reals.get(a.mask, firstMask + query * a.maskStrides[2] + j) : 0;
      scores.push_back(scoreOf(q, j) + added);
    }
    const auto isHidden = [](double score) { return score == -INFINITY; };
    if (a.mask && std::ranges::all_of(scores, isHidden)) return {0, 0, Row(scores.size())};
    const double highest = std::ranges::max(scores);
    for (double& score : scores) score = std::exp(score - highest);
    const double sum = sumOf(scores);
    for (double& score : scores) score /= sum;
    return {highest, std::log(sum), scores};
  }

  double dropoutFactor(int64_t query, int64_t key) const {
    const float draw = randomUnit(dropoutKeyOf(a), dropoutPosition(query, key));
    return draw < a.dropout ? 0 : 1 / (1.0 - a.dropout);
  }

  Reals reals;
  const Attention& a;
};

}  // namespace

void ReferenceKernels::run(const Attention& a) {
  const int64_t width = a.heads * a.headWidth;
  clearFrom(reals_, a.out, endOfSequences(a).query * width, a.queries * width);
  for (int64_t number = 0; number < sequenceCount(a) * a.heads; ++number) {
    const ReferenceHead head(reals_, a, number);
    for (int64_t i = 0; i < head.queries; ++i) {
      const auto [highest, logSum, weights] = head.weightsOf(i);
      if (a.statistics) {
        reals_.put(a.statistics, head.firstHighest + i, highest);
        reals_.put(a.statistics, head.firstLogSum + i, logSum);
      }
      Row out(a.headWidth);
      const int64_t first = head.firstKeyOf(i);
      for (int64_t j = first; j < head.endKeyOf(i); ++j)
        addScaled(out, head.atKey(a.v, j), weights[j - first] * head.dropoutFactor(i, j));
      reals_.putRow(a.out, head.queryOffset(i), out);
    }
  }
}

void ReferenceKernels::run(const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  const int64_t width = a.heads * a.headWidth;
  const int64_t keyWidth = a.keyHeads * a.headWidth;
  clearFrom(reals_, grad.dq, endOfSequences(a).query * width, a.queries * width);
  for (float* each : {grad.dk, grad.dv})
    clearFrom(reals_, each, endOfSequences(a).key * keyWidth, a.keys * keyWidth);
  if (grad.dscores) clearFrom(reals_, grad.dscores, 0, scoreCount(grad));

  std::vector<Row> dk;
  std::vector<Row> dv;
  for (int64_t number = 0; number < sequenceCount(a) * a.heads; ++number) {
    const ReferenceHead head(reals_, a, number);
    if (number % (a.heads / a.keyHeads) == 0)
      dk = dv = std::vector<Row>(head.keys, Row(a.headWidth));
    for (int64_t i = 0; i < head.queries; ++i) {
      const Row weights = head.weightsOf(i).values;
      const Row dy = head.atQuery(grad.dy, i);
      const int64_t first = head.firstKeyOf(i);
      Row dweights;
      for (int64_t j = first; j < head.endKeyOf(i); ++j) {
        const double kept = head.dropoutFactor(i, j);
        dweights.push_back(kept * dotOf(dy, head.atKey(a.v, j)));
        addScaled(dv[j], dy, kept * weights[j - first]);
      }
      const double expected = dotOf(weights, dweights);
      Row dq(a.headWidth);
      for (int64_t j = first; j < head.endKeyOf(i); ++j) {
        const double dscore = weights[j - first] * (dweights[j - first] - expected);
        if (grad.dscores) reals_.put(grad.dscores, head.scoreOffset(grad, i) + j, dscore);
        const Row q = head.atQuery(a.q, i);
        const double dproduct = head.slopeOf(q, j) * dscore;
        addScaled(dq, head.atKey(a.k, j), dproduct);
        addScaled(dk[j], q, dproduct);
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
