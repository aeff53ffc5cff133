// Dense products over many sizes, against sums in double precision.
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

struct Product {
  int m, n, k;
  bool transA = false, transB = false;
  int batch = 1;

  Shape shapeOfA() const { return transA ? Shape{batch, k, m} : Shape{batch, m, k}; }
  Shape shapeOfB() const { return transB ? Shape{batch, n, k} : Shape{batch, k, n}; }
};

std::ostream& operator<<(std::ostream& out, const Product& p) {
  return out << p.batch << " x (M " << p.m << ", N " << p.n << ", K " << p.k << "), transA "
             << p.transA << ", transB " << p.transB;
}

/// `count` vectors of `k` elements: the rows of each matrix, or with `columns` its columns.
std::vector<Floats> vectorsOf(const Floats& matrices, int batch, int count, int k, bool columns) {
  std::vector<Floats> vectors(batch * count, Floats(k));
  const float* next = matrices.data();
  for (int matrix = 0; matrix < batch; ++matrix) {
    for (int i = 0; i < count * k; ++i) {
      (columns ? vectors[matrix * count + i % count][i / count]
               : vectors[matrix * count + i / k][i % k]) = *next++;
    }
  }
  return vectors;
}

/// A float32 sum of products errs by a small multiple of epsilon times the two vectors' norms.
testing::AssertionResult isProduct(const Floats& got, const Product& p, const Floats& a,
                                   const Floats& b) {
  const std::vector<Floats> rows = vectorsOf(a, p.batch, p.m, p.k, p.transA);
  const std::vector<Floats> columns = vectorsOf(b, p.batch, p.n, p.k, !p.transB);
  for (int i = 0; i < p.batch * p.m; ++i) {
    const double rowSquares = innerProduct(rows[i], rows[i]);
    for (int j = 0; j < p.n; ++j) {
      const Floats& column = columns[i / p.m * p.n + j];
      const double want = innerProduct(rows[i], column);
      const double allowed = 8 * 0x1p-24 * std::sqrt(rowSquares * innerProduct(column, column));
      if (!(std::abs(got.at(i * p.n + j) - want) <= allowed)) {
        return testing::AssertionFailure()
               << p << ": [" << i << ", " << j << "] is " << got[i * p.n + j] << ", not " << want;
      }
    }
  }
  return testing::AssertionSuccess();
}

class Gemm : public InstructionSetTest {
 protected:
  /// `b` is a parameter of `graph`, which an inference graph packs once.
  static void check(const Graph& graph, const Product& p) {
    const Floats a = randomFloats(p.shapeOfA(), 1);
    const Floats b = randomFloats(p.shapeOfB(), 2);
    graph->clear();
    graph->params()->clear();
    const Expr left = graph->constant(p.shapeOfA(), inits::fromVector(a));
    const Expr right = graph->param("b", p.shapeOfB(), inits::fromVector(b));
    const Expr y = (p.batch == 1 ? dot : bdot)(left, right, p.transA, p.transB, 1);
    ASSERT_EQ(y->shape(), Shape({p.batch, p.m, p.n}));
    EXPECT_TRUE(isProduct(run(y), p, a, b));
  }

  void check(const Product& p) {
    check(g, p);
    check(inference_, p);
  }

 private:
  Graph inference_ = makeGraph({.instructionSet = GetParam(), .inference = true});
};

TEST_P(Gemm, EveryTailOfATile) {
  for (int m = 1; m <= 14; ++m) {
    for (const int n : {1, 7, 8, 9, 15, 16, 17, 33, 63, 64, 65, 97, 130}) {
      check({m, n, 1 + (m * n) % 9, m % 2 == 0, (m + n) % 3 == 0});
    }
  }
}

TEST_P(Gemm, RandomSizesTransposesAndBatches) {
  std::mt19937 random(1);
  const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int i = 0; i < 48; ++i) {
    check({upTo(70), upTo(140), upTo(200), (i & 1) != 0, (i & 2) != 0, 1 + i % 3});
  }
}

TEST_P(Gemm, ExtentsThatSpanSeveralCacheBlocks) {
  for (const bool transA : {false, true}) {
    for (const bool transB : {false, true}) {
      check({1, 67, 4099, transA, transB});
      check({19, 33, 3001, transA, transB});
      check({7, 4201, 17, transA, transB});
      check({1301, 5, 33, transA, transB});
      check({2, 3, 2, transA, transB, 500});
    }
  }
  check({131, 259, 771});
}

TEST_P(Gemm, AnEmptyInnerExtentGivesZerosOrTheBias) {
  const Expr a = g->zeros({2, 0});
  const Expr b = g->zeros({0, 3});
  EXPECT_VALUES(run(dot(a, b)), Floats(6, 0), kExact);
  EXPECT_VALUES(run(affine(a, b, constant({1, 2, 3}))), {1, 2, 3, 1, 2, 3}, kExact);
}

TEST_P(Gemm, NoRowsGiveNoGradient) {
  const Expr w = randomParam({4, 3});
  const Expr bias = randomParam({3});
  const Expr y = affine(g->zeros({0, 4}), w, bias);
  backprop(y);
  EXPECT_EQ(y->shape(), Shape({0, 3}));
  EXPECT_VALUES(w->grad(), Floats(12, 0), kExact);
  EXPECT_VALUES(bias->grad(), Floats(3, 0), kExact);
}

TEST_P(Gemm, ANaNStaysInItsRowAndColumn) {
  const Expr a = constant({2, 2}, {kNaN, 1, 2, 3});
  const Expr b = constant({2, 3}, {0, 1, 1, 1, 1, kInf});
  EXPECT_VALUES(run(dot(a, b)), {kNaN, kNaN, kNaN, 3, 5, kInf});
}

TEST_P(Gemm, AWeightThatChangesBetweenStepsIsPackedAnew) {
  const Expr w = g->param("w", {64, 64}, inits::ones());
  for (const float step : {1.f, 2.f, 3.f}) {
    g->clear();
    const Expr y = dot(g->ones({40, 64}), g->get("w"));
    backprop(y);
    EXPECT_VALUES(y, Floats(y->shape().elements(), 64 * step), kExact);
    w->val()->set(step + 1);
  }
}

ON_EACH_INSTRUCTION_SET(Gemm);

}  // namespace
}  // namespace weft::test
