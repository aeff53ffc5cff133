// A row's result has the same bits alone as in a batch, whatever the thread count.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr int kRows = 150;
constexpr int kWidth = 611;

using RowFunction = std::function<Expr(const Expr&)>;

Expr weight(const Expr& user, const std::string& name, const Shape& shape) {
  return user->graph()->param(name, shape, inits::fromVector(randomFloats(shape, name.size())));
}

Floats rowsOf(const Floats& matrix, size_t first, size_t count) {
  const size_t width = matrix.size() / kRows;
  return {matrix.data() + first * width, matrix.data() + (first + count) * width};
}

class BatchInvariance : public InstructionSetTest {
 protected:
  static void check(const RowFunction& f) {
    const Floats x = randomFloats(Shape{kRows, kWidth}, 1, -2, 2);
    for (const bool inference : {false, true}) {
      const Graph graph = makeGraph({.instructionSet = GetParam(), .inference = inference});
      const auto apply = [&](int first, int count, size_t threads) {
        graph->clear();
        graph->getBackend()->setThreads(threads);
        return run(f(graph->constant({count, kWidth}, inits::fromVector(rowsOf(x, first, count)))));
      };
      const Floats whole = apply(0, kRows, 3);
      for (const int count : {1, 2, 3, 5, 6, 7, 13, 17, 67}) {
        EXPECT_VALUES(apply(count, count, 1 + count % 3), rowsOf(whole, count, count), kExact)
            << count << " rows, inference " << inference;
      }
    }
  }
};

TEST_P(BatchInvariance, Product) {
  check([](const Expr& x) { return dot(x, weight(x, "w", {kWidth, 131})); });
}

TEST_P(BatchInvariance, ProductWithOneColumn) {
  check([](const Expr& x) { return dot(x, weight(x, "w", {kWidth, 1})); });
}

TEST_P(BatchInvariance, TransposedProductWithBiasAndActivation) {
  check([](const Expr& x) {
    return swish(
        affine(x, weight(x, "w", {67, kWidth}), weight(x, "bias", {67}), false, true, .1f));
  });
}

TEST_P(BatchInvariance, Norms) {
  check([](const Expr& x) {
    const Expr gamma = weight(x, "gamma", {kWidth});
    return rmsNorm(layerNorm(x, gamma, weight(x, "beta", {kWidth})) + x, gamma);
  });
}

TEST_P(BatchInvariance, SoftmaxesAndLosses) {
  check([](const Expr& x) {
    const Expr labels = x->graph()->indices(Indices(x->shape()[0], 5));
    return concatenate({softmax(x), logsoftmax(x), cross_entropy(x, labels, 0.1f)}, -1);
  });
}

TEST_P(BatchInvariance, PointwiseChainsAndRowSums) {
  check([](const Expr& x) {
    const Expr chain = tanh(x * x + 0.3f) * geluErf(x) + exp(x) * 0.7f;
    return concatenate({chain, sum(sigmoid(x) * x, -1), logsumexp(x, -1)}, -1);
  });
}

TEST_P(BatchInvariance, Attention) {
  constexpr int kModel = 96;
  const Indices lengths{1, 70, 17, 5, 57};
  const Floats q = randomFloats(Shape{kRows, kModel}, 1);
  const Floats k = randomFloats(Shape{kRows, kModel}, 2);
  const Floats v = randomFloats(Shape{kRows, kModel}, 3);
  for (const bool causal : {false, true}) {
    const auto attend = [&](int first, int count, const Indices& sequences) {
      const auto part = [&](const Floats& all) {
        return constant({count, kModel}, rowsOf(all, first, count));
      };
      return run(packedAttention(part(q), part(k), part(v), {g, sequences, sequences},
                                 {.heads = 4, .causal = causal}));
    };
    const Floats whole = attend(0, kRows, lengths);
    int first = 0;
    for (const IndexType length : lengths) {
      EXPECT_VALUES(attend(first, length, {length}), rowsOf(whole, first, length), kExact)
          << length << " rows, causal " << causal;
      first += length;
    }
  }
}

ON_EACH_INSTRUCTION_SET(BatchInvariance);

}  // namespace
}  // namespace weft::test
