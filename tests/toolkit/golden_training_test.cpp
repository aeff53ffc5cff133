// Against the updates that Marian itself made.
#include <algorithm>
#include <cmath>

#include "golden.h"

namespace weft::test {
namespace {

class GoldenTraining : public Golden {
 protected:
  static nmt::Options optionsOf(const std::string& run) {
    return nmt::Options::fromArguments(nmt::Command::train,
                                       {"--relative-paths", "-c", "marian/training/" + run + ".yml",
                                        "--quiet", "--log", run + ".log", "-m", run + ".npz"});
  }

  /// The number after `label` on each line of updates.
  static std::vector<double> field(const std::string& log, const std::string& label) {
    std::vector<double> values;
    for (const std::string& line : linesOf(contentsOf(log))) {
      if (mentions(line, {" : Cost "}))
        values.push_back(std::stod(line.substr(line.find(label) + label.size())));
    }
    return values;
  }

  /// Leaves out the keys' biases: their true gradient is 0, and Adam blows up the rounding noise.
  static double largestDifference(const std::vector<io::Item>& items, const std::string& file) {
    double largest = 0;
    for (const io::Item& expected : io::loadItems(file)) {
      if (expected.name.ends_with("_bk") || expected.name.starts_with("special:")) continue;
      const auto actual = std::ranges::find(items, expected.name, &io::Item::name);
      if (actual == items.end() || actual->shape != expected.shape) return INFINITY;
      for (int i = 0; i < expected.shape.elements(); ++i) {
        const double difference = std::abs(reinterpret_cast<const float*>(actual->data())[i] -
                                           reinterpret_cast<const float*>(expected.data())[i]);
        if (!(difference <= largest)) largest = std::isnan(difference) ? INFINITY : difference;
      }
    }
    return largest;
  }

  static void expectCosts(const std::string& run, const std::string& file, double tolerance) {
    const std::vector<double> costs = field(run + ".log", "Cost ");
    const Lines expected = linesOf(contentsOf("marian/training/" + run + "/" + file));
    ASSERT_EQ(costs.size(), 10U);
    for (size_t u = 0; u < costs.size(); ++u) {
      EXPECT_NEAR(costs[u] / std::stod(expected.at(u)), 1, tolerance)
          << run << ", update " << u + 1;
    }
  }
};

TEST_F(GoldenTraining, FirstGradientIsMarians) {
  for (const auto& [run, cost, norm, file] :
       {std::tuple("adam", 1220.032, 256.639, "marian/training/gradients.npz"),
        {"s2s-adam", 1121.191, 63.679, "marian/training/gradients-s2s.npz"}}) {
    nmt::Trainer trainer(optionsOf(run));
    const nmt::Update update = trainer.step().value_or(nmt::Update());
    EXPECT_NEAR(update.cost, cost, 1e-3);
    EXPECT_NEAR(update.gradientNorm, norm, 1e-3);
    std::vector<io::Item> gradients;
    for (const Expr& parameter : *trainer.graph()->params()) {
      parameter->grad()->get(gradients.emplace_back(), parameter->name());
    }
    EXPECT_LE(largestDifference(gradients, file), 1e-5);
  }
}

TEST_F(GoldenTraining, TenUpdatesAreMarians) {
  for (const std::string run : {"adam-nonorm", "sgd", "adagrad", "s2s-adam", "guided"}) {
    const std::string folder = "marian/training/" + run;
    nmt::Trainer(optionsOf(run)).run();
    expectCosts(run, "costs.txt", 3e-7);
    EXPECT_LE(largestDifference(io::loadItems(run + ".npz"), folder + "/model.npz"), 2e-6) << run;
    EXPECT_EQ(field(run + ".log", "L.r. "), field(folder + "/log.txt", "L.r. ")) << run;
    EXPECT_NEAR(field(run + ".log", "gNorm ").back(), field(folder + "/log.txt", "gNorm ").back(),
                1.5e-4)
        << run;
  }
}

// Marian's layer-norm gradient is inexact, so it drifts a little from a correct run.
TEST_F(GoldenTraining, WithLayerNormTheyAreTheExactOnes) {
  nmt::Trainer(optionsOf("adam")).run();
  expectCosts("adam", "costs-exact-gradient.txt", 3e-7);
  expectCosts("adam", "costs.txt", 2e-5);
  // The same run in PyTorch, in float64, ends exactly this far from Marian's.
  EXPECT_NEAR(largestDifference(io::loadItems("adam.npz"), "marian/training/adam/model.npz"),
              2.1872e-3, 2e-6);
}

TEST_F(GoldenTraining, ResumesFromMariansCheckpoint) {
  const auto twelfth = [](nmt::Options options) {
    nmt::Trainer trainer(options.set("after", "12u"));
    nmt::Update last;
    while (auto update = trainer.step()) last = *update;
    return last;
  };
  const nmt::Update unbroken = twelfth(optionsOf("adam"));
  ASSERT_EQ(shell("for s in '' .optimizer.npz .progress.yml; do cat "
                  "marian/training/adam/model.npz$s > adam.npz$s; done")
                .status,
            0);
  const nmt::Update resumed = twelfth(optionsOf("adam"));
  EXPECT_TRUE(mentions(contentsOf("adam.log"), {"Resuming after update 10"}));
  EXPECT_EQ(resumed.rate, unbroken.rate);
  EXPECT_NEAR(resumed.cost / unbroken.cost, 1, 1e-4);
}

}  // namespace
}  // namespace weft::test
