#include <weft/optim.h>
#include <weft/weft.h>

#include <cmath>
#include <limits>

#include "support/fixture.h"

namespace weft::test {
namespace {

using optim::Algorithm;
using optim::OptimizerOptions;

const std::vector<float> kStart = {1.5f, -2, 0.25f, 3, -0.75f};

/// Minimizes the sum of the cubes of two parameters, which hold `kStart` between them.
struct Problem {
  explicit Problem(const OptimizerOptions& options) : optimizer(graph, options) {
    graph->param("a", {1, 2}, inits::fromVector(std::vector(kStart.begin(), kStart.begin() + 2)));
    graph->param("b", {1, 3}, inits::fromVector(std::vector(kStart.begin() + 2, kStart.end())));
    graph->forward();
  }

  float step(float rate, float scale = 1, float lossFactor = 1) {
    graph->clear();
    const Expr x = concatenate({graph->get("a"), graph->get("b")}, -1);
    sum(x * x * x * lossFactor, -1);
    graph->backprop();
    return optimizer.update(rate, scale);
  }

  std::vector<float> smoothed() {
    std::vector<float> values;
    for (const io::Item& item : optimizer.smoothedParameters()) {
      const auto* first = reinterpret_cast<const float*>(item.data());
      values.insert(values.end(), first, first + item.shape.elements());
    }
    return values;
  }

  Ptr<ExpressionGraph> graph = makeGraph();
  optim::Optimizer optimizer;
};

// The textbook formulas in double precision.
std::vector<double> expectedAfter(int steps, const OptimizerOptions& o, double rate, double scale) {
  std::vector<double> x(kStart.begin(), kStart.end());
  std::vector<double> average = x;
  std::vector<double> m(x.size());
  std::vector<double> v(x.size());
  for (int k = 0; k < steps; ++k) {
    double norm = 0;
    for (const double value : x) norm = std::hypot(norm, scale * 3 * value * value);
    for (size_t i = 0; i < x.size(); ++i) {
      double g = scale * 3 * x[i] * x[i];
      if (o.clipNorm > 0 && norm > o.clipNorm) g *= o.clipNorm / norm;
      if (o.algorithm != Algorithm::adam) g += o.weightDecay * x[i];
      if (o.algorithm == Algorithm::sgd) {
        m[i] = o.momentum * m[i] + g;
        x[i] -= rate * (o.nesterov ? g + o.momentum * m[i] : m[i]);
      } else if (o.algorithm == Algorithm::adagrad) {
        v[i] += g * g;
        x[i] -= rate * g / (std::sqrt(v[i]) + o.epsilon);
      } else {
        m[i] = o.beta1 * m[i] + (1 - o.beta1) * g;
        v[i] = o.beta2 * v[i] + (1 - o.beta2) * g * g;
        const double root = std::sqrt(v[i] / (1 - std::pow(o.beta2, k + 1)));
        x[i] -= rate *
                (m[i] / (1 - std::pow(o.beta1, k + 1)) / (root + o.epsilon) + o.weightDecay * x[i]);
      }
      const double share = std::max<double>(o.smoothing, 1 - (k + 1.0) / (k + 10));
      average[i] = (1 - share) * average[i] + share * x[i];
    }
  }
  return o.smoothing > 0 ? average : x;
}

const OptimizerOptions kCases[] = {
    {.algorithm = Algorithm::sgd},
    {.algorithm = Algorithm::sgd, .clipNorm = 2, .smoothing = 0.01f},
    {.algorithm = Algorithm::sgd, .momentum = 0.5f, .weightDecay = 0.1f},
    {.algorithm = Algorithm::sgd, .momentum = 0.4f, .nesterov = true},
    {.algorithm = Algorithm::adagrad, .epsilon = 0.1f, .weightDecay = 0.2f},
    {.algorithm = Algorithm::adagrad, .clipNorm = 1000, .smoothing = 0.7f},
    {},
    {.beta1 = 0.5f,
     .beta2 = 0.8f,
     .epsilon = 0.01f,
     .weightDecay = 0.3f,
     .clipNorm = 3,
     .smoothing = 0.6f}};

TEST(Optimizer, FollowsTheFormulas) {
  for (const OptimizerOptions& options : kCases) {
    Problem problem(options);
    for (int k = 0; k < 8; ++k) problem.step(0.02f, 0.25f);
    const std::vector<double> expected = expectedAfter(8, options, 0.02, 0.25);
    const std::vector<float> actual = problem.smoothed();
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_NEAR(actual[i], expected[i], 2e-6) << "case " << &options - kCases;
    }
  }
}

TEST(Optimizer, GoesOnFromItsStateBitForBit) {
  for (const OptimizerOptions& options : kCases) {
    Problem unbroken(options);
    for (int k = 0; k < 3; ++k) unbroken.step(0.01f);
    Problem resumed(options);
    const TemporaryFolder folder;
    unbroken.optimizer.save(folder.path("state.npz"));
    resumed.optimizer.resume(folder.path("state.npz"));
    for (int k = 0; k < 3; ++k) EXPECT_EQ(resumed.step(0.01f), unbroken.step(0.01f));
    EXPECT_EQ(resumed.smoothed(), unbroken.smoothed());
  }
}

TEST(Optimizer, AfterAResetAdamTakesAFirstStepAgain) {
  Problem problem({});
  for (int k = 0; k < 3; ++k) problem.step(0.1f);
  const std::vector<float> before = problem.smoothed();
  problem.optimizer.reset();
  problem.step(0.01f);
  EXPECT_NEAR(problem.smoothed()[0], before[0] - 0.01, 1e-6);
}

TEST(Optimizer, ChangesNothingForAGradientThatIsNotFinite) {
  Problem problem({.smoothing = 0.1f});
  EXPECT_FALSE(std::isfinite(problem.step(0.1f, 1, std::numeric_limits<float>::infinity())));
  EXPECT_EQ(problem.smoothed(), kStart);
  EXPECT_EQ(problem.optimizer.steps(), 1);
  EXPECT_EQ(problem.optimizer.skipped(), 1);
}

TEST(Optimizer, GroupsHaveTheirOwnRateAndDecayOrAreFrozen) {
  const auto after = [](const std::vector<optim::ParameterGroup>& groups, float rate, float decay) {
    Problem problem({.weightDecay = decay, .groups = groups});
    for (int k = 0; k < 3; ++k) problem.step(rate);
    return problem.smoothed();
  };
  const auto joined = [](std::vector<float> ofA, const std::vector<float>& ofB) {
    std::copy(ofB.begin() + 2, ofB.end(), ofA.begin() + 2);
    return ofA;
  };
  const std::vector<float> plain = after({}, 0.125f, 0.5f);
  EXPECT_EQ(after({{"a", 0.25f}}, 0.125f, 0.5f), joined(after({}, 0.03125f, 0.5f), plain));
  EXPECT_EQ(after({{.pattern = "[b-z]*", .weightDecay = 0}}, 0.125f, 0.5f),
            joined(plain, after({}, 0.125f, 0)));
  EXPECT_EQ(after({{"b"}, {.pattern = "*", .frozen = true}}, 0.125f, 0.5f), joined(kStart, plain));
}

TEST(Optimizer, LeavesFixedParametersAlone) {
  Problem problem({.weightDecay = 0.5f});
  problem.graph->get("b")->setTrainable(false);
  EXPECT_FLOAT_EQ(problem.step(0.1f), std::hypot(3 * 1.5f * 1.5f, 3 * 2 * 2));
  EXPECT_VALUES(problem.graph->get("b"), Floats(kStart.begin() + 2, kStart.end()), kExact);
}

TEST(Optimizer, MariansOptionsChooseTheSameSteps) {
  const auto expectSame = [](const Ptr<Options>& named, const OptimizerOptions& typed) {
    Problem want(typed);
    Problem got(typed);
    const Ptr<OptimizerBase> optimizer = Optimizer(named);
    for (int step = 0; step < 3; ++step) {
      want.step(0.125f);
      got.step(0);  // leaves the gradient, and the parameters as they were
      optimizer->update(got.graph);
    }
    EXPECT_EQ(got.smoothed(), want.smoothed());
  };
  expectSame(
      New<Options>("optimizer", "Adam", "learn-rate", 0.125, "optimizer-params", Floats{0.5f}),
      {.beta1 = 0.5});
  expectSame(New<Options>("learn-rate", 0.125f, "optimizer", "sgd", "clip-norm", 2),
             {.algorithm = Algorithm::sgd, .clipNorm = 2});
  EXPECT_ERROR(New<Options>("optimizer", "radam"), "radam");
}

TEST(Optimizer, RefusesWhatDoesNotFit) {
  EXPECT_ERROR(Problem({.beta2 = 1}), "betas");
  Problem problem({});
  const TemporaryFolder folder;
  const std::string file = folder.path("foreign.npz");
  io::saveItems(file, {io::fromVector(kStart, "adam_mt")});
  EXPECT_ERROR(problem.optimizer.resume(file), "foreign.npz", "not a checkpoint");
  io::saveItems(file, {io::fromVector(kStart, "adam_mt"),
                       io::fromVector(std::vector<float>(128), "master_parameters")});
  EXPECT_ERROR(problem.optimizer.resume(file), "adam_mt is 5 float32");
  EXPECT_EQ(problem.smoothed(), kStart);
  EXPECT_ERROR(Problem({.momentum = 0.9f}), "momentum is for");
  EXPECT_ERROR(Problem({.groups = {{"c*"}}}).step(0.1f), "matches 'c*'");
  problem.step(0.1f);
  problem.graph->param("c", {1, 1}, inits::zeros());
  EXPECT_ERROR(problem.step(0.1f), "parameters have changed");
}

}  // namespace
}  // namespace weft::test
