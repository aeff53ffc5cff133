#include "support/files.h"
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Init = Ptr<inits::NodeInitializer>;

class Initializers : public GraphTest {
 protected:
  Floats fill(const Shape& shape, const Init& init, Type type = Type::float32) {
    g->clear();
    return run(g->constant(shape, init, type));
  }

  /// 40,000 numbers: both estimates are then good to about 0.5% of the deviation.
  Floats expectMoments(const Init& init, double mean, double deviation) {
    Floats values = fill({100, 400}, init);
    EXPECT_NEAR(meanOf(values), mean, 0.025 * deviation);
    EXPECT_NEAR(deviationOf(values), deviation, 0.025 * deviation);
    return values;
  }

  void expectUniform(const Init& init, double low, double high) {
    const Floats values = expectMoments(init, (low + high) / 2, (high - low) / std::sqrt(12.0));
    EXPECT_GE(std::ranges::min(values), static_cast<float>(low));
    EXPECT_LE(std::ranges::max(values), static_cast<float>(high));
  }

  void expectGaussian(const Init& init, double mean, double deviation) {
    const auto inside = std::ranges::count_if(expectMoments(init, mean, deviation), [&](float x) {
      return std::abs(x - mean) < deviation;
    });
    EXPECT_NEAR(inside / 40000.0, 0.6827, 0.01);
  }
};

TEST_F(Initializers, FixedValues) {
  EXPECT_VALUES(fill({2}, inits::zeros()), {0, 0});
  EXPECT_VALUES(fill({2}, inits::ones(), Type::uint8), {1, 1});
  EXPECT_VALUES(fill({2}, inits::fromValue(2.5f), Type::float16), {2.5, 2.5});
  EXPECT_VALUES(fill({2}, inits::fromVector(std::vector<int64_t>{-3, 4})), {-3, 4});
  EXPECT_VALUES(fill({3}, inits::range(1, 8, 3)), {1, 4, 7});
  EXPECT_VALUES(fill({4}, inits::range(0.f, 1.f, 0.25f)), {0, 0.25, 0.5, 0.75});
  EXPECT_VALUES(fill({2, 2}, inits::eye(3)), {3, 0, 0, 3});
  std::pair<std::vector<size_t>, Floats> entries{{2}, {5}};
  EXPECT_VALUES(fill({3}, inits::fromSparseVector(entries)), {1e-6, 1e-6, 5}, kExact);
  EXPECT_EQ(fill({3}, inits::dummy()).size(), 3);
}

TEST_F(Initializers, Misuse) {
  EXPECT_ERROR(fill({3}, inits::fromVector(Floats{1, 2})), "3", "2");
  EXPECT_ERROR(fill({3}, inits::range(0, 4)));
  EXPECT_ERROR(fill({2, 3}, inits::eye()), "eye");
  EXPECT_ERROR(fill({3}, inits::glorotUniform()), "glorot");
  EXPECT_ERROR(fill({3}, inits::dropout(1)), "dropout");
  EXPECT_ERROR(fill({3}, inits::dropout(kNaN)), "dropout");
  EXPECT_ERROR(fill({1, 5}, inits::sinusoidalPositionEmbeddings(0)));
  EXPECT_ERROR(fill({1, 2}, inits::sinusoidalPositionEmbeddings(0)));
  EXPECT_ERROR(fill({3}, inits::fromSparseVector({{3}, {1}})));
  EXPECT_ERROR(fill({2}, inits::fromItem(io::fromVector(Floats{1, 2}, "x"))));
  EXPECT_ERROR(fill({2}, nullptr));
}

TEST_F(Initializers, Distributions) {
  expectUniform(inits::uniform(), 0, 1);
  expectUniform(inits::uniform(-2, 6), -2, 6);
  expectGaussian(inits::normal(), 0, 1);
  expectGaussian(inits::normal(3, 0.5f), 3, 0.5);
  expectMoments(inits::gumbel(), 0.5772, 1.2825);
  for (const float value : expectMoments(inits::bernoulli(0.2f, 5, 1), 2, 2)) {
    ASSERT_TRUE(value == 1 || value == 6) << value;
  }
  for (const float value : expectMoments(inits::dropout(0.75f), 1, std::sqrt(3.0))) {
    ASSERT_TRUE(value == 0 || value == 4) << value;
  }
  const float next = std::nextafter(1.f, 2.f);
  EXPECT_VALUES(fill({1000}, inits::uniform(1, next)), Floats(1000, 1), kExact);
}

TEST_F(Initializers, GlorotScalesByTheFans) {
  for (const auto& [fanIn, fanOut, fan] : {std::tuple{false, false, 250.0},
                                           {true, true, 250.0},
                                           {true, false, 100.0},
                                           {false, true, 400.0}}) {
    const double bound = 2 * std::sqrt(3 / fan);
    expectUniform(inits::glorotUniform(fanIn, fanOut, 2), -bound, bound);
    expectGaussian(inits::glorotNormal(fanIn, fanOut, 2), 0, 2 / std::sqrt(fan));
  }
}

TEST_F(Initializers, SinusoidalPositions) {
  Floats want;
  for (const float position : {3.f, 4.f}) {
    for (const float rate : {1.f, 1e-2f, 1e-4f}) want.push_back(std::sin(position * rate));
    for (const float rate : {1.f, 1e-2f, 1e-4f}) want.push_back(std::cos(position * rate));
  }
  EXPECT_VALUES(fill({2, 1, 6}, inits::sinusoidalPositionEmbeddings(3)), want);
}

TEST_F(Initializers, KeepTheirOwnCopyAndServeSeveralNodes) {
  Floats values{1, 2};
  io::Item item = io::fromVector(values, "x");
  const Init fromVector = inits::fromVector(values);
  const Init fromItem = inits::fromItem(item);
  values[0] = 9;
  item.bytes.assign(8, 0);
  for (const Type type : {Type::float32, Type::float16, Type::float32}) {
    EXPECT_VALUES(fill({1, 2}, fromVector, type), {1, 2});
    EXPECT_VALUES(fill({1, 2}, fromItem, type), {1, 2});
  }
  const Expr changed = g->constant({2}, fromVector);
  g->forward();
  changed->val()->set(0);
  EXPECT_VALUES(fill({2}, fromVector), {1, 2});
}

TEST_F(Initializers, FromTensorReadsWhenItRuns) {
  const Expr source = param({1, 2});
  g->forward();
  const Expr copy = g->constant({2}, inits::fromTensor(source->val()), Type::int32);
  source->val()->set(7);
  EXPECT_VALUES(run(copy), {7, 7});
  EXPECT_ERROR(fill({1, 2}, inits::fromTensor(source->val())));
}

TEST_F(Initializers, FromLambdaMayWriteAnotherType) {
  const auto write = [](const Tensor& tensor) { tensor->set(std::vector<int8_t>{3, -4}); };
  EXPECT_VALUES(fill({2}, inits::fromLambda(write), Type::int8), {3, -4});
  EXPECT_VALUES(fill({2}, inits::fromLambda(write, Type::int8)), {3, -4});
}

TEST_F(Initializers, RunOncePerNodeInTapeOrder) {
  struct Counter : inits::NodeInitializer {
    void apply(Tensor tensor) override { tensor->set(++calls); }
    int calls = 0;
  };
  const auto counter = New<Counter>();
  const Expr z = g->param("z", {1}, counter);
  const Expr c = g->constant({1}, counter);
  const Expr a = g->param("a", {1}, counter);
  EXPECT_EQ(counter->calls, 0);
  g->forward();
  EXPECT_VALUES(run(concatenate({z, c, a})), {1, 2, 3});
  g->clear();
  EXPECT_VALUES(run(g->param("a", {1}, counter)), {3});
  EXPECT_EQ(counter->calls, 3);
}

TEST_F(Initializers, FromWord2vec) {
  const TemporaryFolder folder;
  const std::string file = folder.write("vectors.txt", "3 2\n1 3 0\n0 0 -4\n5000 1 1\n");
  EXPECT_VALUES(fill({2, 2}, inits::fromWord2vec(file, 2, 2)), {0, -4, 3, 0});
  EXPECT_VALUES(fill({2, 2}, inits::fromWord2vec(file, 2, 2, true)), {0, -0.8, 0.6, 0});
  const Floats mostlyAbsent = fill({4998, 2}, inits::fromWord2vec(file, 4998, 2));
  EXPECT_NEAR(deviationOf({mostlyAbsent.begin() + 4, mostlyAbsent.end()}), 0.02, 0.001);

  EXPECT_ERROR(fill({2, 3}, inits::fromWord2vec(file, 2, 3)), file);
  EXPECT_ERROR(fill({2, 2}, inits::fromWord2vec(folder.path("absent"), 2, 2)), "absent");
  for (const std::string bad : {"", "1 2\n0 1\n", "1 2\nword 1 2\n", "1 2\n-1 1 2\n"}) {
    EXPECT_ERROR(fill({2, 2}, inits::fromWord2vec(folder.write("bad", bad), 2, 2)), "bad") << bad;
  }
}

TEST(RandomStream, DependsOnSeedAndDeviceNumberOnly) {
  const auto draw = [](const Graph& graph) {
    const Expr first = graph->constant({50'000}, inits::normal());
    const Expr second = graph->constant({50'000}, inits::uniform());
    return run(concatenate({first, second, graph->dropoutMask(0.5f, {50'000})}));
  };
  const Floats want = draw(makeGraph({.threads = 1, .seed = 7}));
  EXPECT_EQ(draw(makeGraph({.threads = 3, .seed = 7})), want);
  const auto onOtherDevice = New<ExpressionGraph>();
  onOtherDevice->setDevice(CPU1);
  EXPECT_FALSE(draw(onOtherDevice) == want);
  const Graph otherSeed = makeGraph({.seed = 8});
  const Floats first = draw(otherSeed);
  EXPECT_FALSE(first == want);
  otherSeed->clear();
  EXPECT_FALSE(draw(otherSeed) == first);
}

TEST_F(Initializers, TheGeneratorFillsTensorsAndCanBeRewound) {
  const Ptr<RandomGenerator> generator = g->getBackend()->getRandomGenerator();
  const uint64_t start = generator->getState();
  const Init uniform = inits::fromLambda([&](const Tensor& t) { generator->uniform(t, 2, 3); });
  const Floats first = fill({9}, uniform);
  expectUniform(uniform, 2, 3);
  expectGaussian(inits::fromLambda([&](const Tensor& t) { generator->normal(t, 2, 3); }), 2, 3);
  generator->setState(start);
  EXPECT_EQ(fill({9}, uniform), first);
}

}  // namespace
}  // namespace weft::test
