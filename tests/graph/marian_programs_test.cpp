// The calls with which Marian's tutorial and examples train, through weft.h alone.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using namespace data;

class MarianProgram : public GraphTest {
 protected:
  /// The parameter after three steps on `x^2 / 2` from 2, where the gradient equals `x`.
  static float descended(const Ptr<OptimizerBase>& optimizer) {
    const Graph graph = makeGraph();
    const Expr x = graph->param("x", {1, 1}, inits::fromValue(2));
    for (int step = 0; step < 3; ++step) {
      graph->clear();
      graph->backward(square(x) / 2);
      optimizer->update(graph);
    }
    return x->scalar();
  }
};

// The first two figures are those that Marian's tutorial prints.
TEST_F(MarianProgram, OneStepOfSgd) {
  const Expr x = g->param("x", {1, 1}, inits::fromValue(2));
  const Expr error = abs(g->constant({1, 1}, inits::fromValue(6)) - (x * 3 + sin(x)));
  g->backprop();
  EXPECT_NEAR(Optimizer<Sgd>(0.005)->update(g), 2.58385, 1e-5);
  EXPECT_VALUES(x, {1.98708f});
  EXPECT_NEAR(Optimizer<Sgd>(0.005)->update(g, 1, 8), 2.58385 / 8, 1e-5);
}

TEST_F(MarianProgram, EachAlgorithmFollowsItsFormula) {
  EXPECT_NEAR(descended(Optimizer<Sgd>(0.5)), 0.25, 1e-6);
  double x = 2;
  double squares = 0;
  for (int step = 0; step < 3; ++step) x -= 0.5 * x / std::sqrt(squares += x * x);
  EXPECT_NEAR(descended(Optimizer<Adagrad>(0.5)), x, 1e-6);
  // Without memory, Adam's step is the rate times g / (|g| + epsilon).
  const Ptr<OptimizerBase> forgetful = Optimizer<Adam>(0.5);
  forgetful->setParams({0, 0, 2});
  x = 2;
  for (int step = 0; step < 3; ++step) x -= 0.5 * x / (x + 2);
  EXPECT_NEAR(descended(forgetful), x, 1e-6);
}

TEST_F(MarianProgram, AClassifierLearnsThreeClusters) {
  constexpr int kPoints = 60;
  Floats points = randomFloats(size_t{kPoints} * 3, 1, -0.3f, 0.3f);
  const Indices labels = randomIndices(kPoints, 2, 3);
  for (int i = 0; i < kPoints; ++i) points[i * 3 + labels[i]] += 1;
  const auto logits = [&] {
    g->clear();
    return affine(constant({kPoints, 3}, points),
                  g->param("W", {3, 3}, inits::uniform(-0.1f, 0.1f)),
                  g->param("b", {1, 3}, inits::zeros()));
  };
  const auto adam = Optimizer<Adam>(0.05);
  for (int epoch = 0; epoch < 50; ++epoch) {
    const Expr scores = logits();
    const Expr cost = mean(cross_entropy(scores, g->indices(labels)), 0);
    g->forward();
    g->backward();
    adam->update(g);
  }
  EXPECT_VALUES(run(get<1>(argmax(logits(), -1))), Floats(labels.begin(), labels.end()));
}

TEST_F(MarianProgram, MisuseIsAnError) {
  const auto adam = Optimizer<Adam>(0.1, 100);
  descended(adam);
  EXPECT_ERROR(descended(adam), "another graph");
  EXPECT_ERROR(adam->setParams({0.8f}), "already");
  EXPECT_ERROR(adam->update(nullptr), "null");
  EXPECT_ERROR(adam->update(g, 50), "100 words", "50");
  EXPECT_ERROR(adam->update(g, 100, 0), "cost scale");
}

TEST_F(MarianProgram, PathsFindAFileBesideAnother) {
  using filesystem::Path;
  EXPECT_EQ((Path("/data/run.cpp").parentPath() / Path("iris.data")).string(), "/data/iris.data");
  EXPECT_EQ((Path("run.cpp").parentPath() / Path("iris.data")).string(), "iris.data");
  EXPECT_EQ(Path("a/b.npz").filename().extension().string(), ".npz");
  EXPECT_TRUE(filesystem::exists(Path("/")));
  EXPECT_FALSE(filesystem::exists(Path()));
}

}  // namespace
}  // namespace weft::test
