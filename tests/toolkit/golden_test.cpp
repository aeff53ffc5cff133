// Against what Marian itself computed.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "fixture.h"

namespace weft::test {
namespace {

class Golden : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    if (goldenFile("marian").empty()) {
      GTEST_SKIP() << "Marian's outputs are not in " WEFT_SHARED_DIR;
    }
    std::filesystem::create_directory_symlink(WEFT_SHARED_DIR "/marian", "marian");
    std::filesystem::create_directory_symlink(WEFT_SHARED_DIR "/data/multi30k", "data");
  }

  static Lines output(const std::string& command) {
    const Outcome outcome = shell(command + " --quiet");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return linesOf(outcome.out);
  }

  /// Words must be equal, and numbers within the tolerance.
  static void expectLike(const Lines& actual, const std::string& file, double tolerance) {
    const Lines expected = linesOf(contentsOf(file));
    ASSERT_EQ(actual.size(), expected.size()) << file;
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(alike(actual[i], expected[i], tolerance))
          << file << ':' << i + 1 << "\n  weft:   " << actual[i] << "\n  Marian: " << expected[i];
    }
  }

 private:
  static bool alike(const std::string& a, const std::string& b, double tolerance) {
    using Words = std::istream_iterator<std::string>;
    std::istringstream first(a);
    std::istringstream second(b);
    return std::equal(
        Words(first), Words(), Words(second), Words(), [&](const auto& x, const auto& y) {
          const auto isNumber = [](const std::string& s) {
            return s.size() > 1 && s.find_first_not_of("-.0123456789e") == std::string::npos;
          };
          return x == y ||
                 (isNumber(x) && isNumber(y) && std::abs(std::stod(x) - std::stod(y)) <= tolerance);
        });
  }
};

TEST_F(Golden, EndeTranslatesAsMarianDoes) {
  for (const std::string search : {"beam4", "greedy"}) {
    const Lines actual =
        output(std::string("weft translate -c marian/ende/decoder.yml -i data/test2016.en") +
               (search == "greedy" ? " -b 1" : ""));
    const Lines expected = linesOf(contentsOf("marian/ende/test2016." + search + ".txt"));
    ASSERT_EQ(actual.size(), 1000U);
    size_t same = 0;
    for (size_t i = 0; i < actual.size(); ++i) same += actual[i] == expected.at(i) ? 1 : 0;
    EXPECT_GE(same, 990U) << search;
  }
}

TEST_F(Golden, EndeScoresAsMarianDoes) {
  expectLike(output("cd marian/ende && weft score -v vocab.spm vocab.spm -t "
                    "\"$OLDPWD\"/data/test2016.{en,de}"),
             "marian/ende/test2016.scores.txt", 1e-3);
}

class GoldenVariant : public Golden, public testing::WithParamInterface<const char*> {};

TEST_P(GoldenVariant, GivesMariansLines) {
  const std::string folder = std::string("marian/variants/") + GetParam() + "/";
  const std::string translate = "cd " + folder + " && weft translate -c decoder.yml -i input.txt ";
  const std::string score =
      "cd " + folder + " && weft score -c scorer.yml -t input.txt target.txt ";
  expectLike(output(translate), folder + "beam4.txt", 0);
  expectLike(output(translate + "-b 1"), folder + "greedy.txt", 0);
  expectLike(output(translate + "--n-best"), folder + "nbest.txt", 1e-3);
  expectLike(output(translate + "-b 1 --word-scores --no-spm-decode"),
             folder + "greedy-word-scores.txt", 1e-4);
  expectLike(output(score), folder + "scores.txt", 1e-3);
  expectLike(output(score + "--word-scores"), folder + "word-scores.txt", 1e-3);
}

INSTANTIATE_TEST_SUITE_P(Transformers, GoldenVariant,
                         testing::Values("postnorm-relu", "opus-swish", "prenorm", "rare-options"));

TEST_F(Golden, OtherArchitecturesAreRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {"s2s-gru", "'s2s' is not supported"},
      {"ssru-student", "'rnn' is not supported"},
      {"average-attention", "'average-attention' is not"},
      {"lm-transformer", "'lm-transformer' is not"}};
  for (const auto& [folder, message] : cases) {
    EXPECT_TRUE(mentions(shell("weft translate -c marian/variants/" + folder + "/decoder.yml").err,
                         {message}));
  }
}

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
  nmt::Trainer trainer(optionsOf("adam"));
  const nmt::Update update = trainer.step().value_or(nmt::Update());
  EXPECT_NEAR(update.cost, 1220.032, 1e-3);
  EXPECT_NEAR(update.gradientNorm, 256.639, 1e-3);
  std::vector<io::Item> gradients;
  for (const Expr& parameter : *trainer.graph()->params()) {
    parameter->grad()->get(gradients.emplace_back(), parameter->name());
  }
  EXPECT_LE(largestDifference(gradients, "marian/training/gradients.npz"), 1e-5);
}

TEST_F(GoldenTraining, TenUpdatesAreMarians) {
  for (const std::string run : {"adam-nonorm", "sgd", "adagrad"}) {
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
