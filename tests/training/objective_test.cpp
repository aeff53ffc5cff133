// What an update minimizes, and the options that must not change it.
#include <cmath>

#include "runs.h"

namespace weft::test {
namespace {

class Objective : public Runs, public testing::WithParamInterface<Lines> {
 protected:
  void SetUp() override {
    Runs::SetUp();
    writeForEachLine("points", diagonal);
  }
};

TEST_P(Objective, PartsAndCheckpointingChangeNothing) {
  const Lines flags =
      GetParam() + Lines{"--transformer-dropout", "0.1",   "--dropout-rnn",      "0.1",
                         "--optimizer",           "sgd",   "--guided-alignment", "points",
                         "--multi-loss-type",     "scaled"};
  const Floats whole = costs(flags);
  EXPECT_VALUES(costs(flags + Lines{"--optimizer-delay", "2.5"}), whole, {.rtol = 1e-5});
  EXPECT_VALUES(costs(flags + Lines{"--optimizer-delay", "20"}), whole, {.rtol = 1e-5});
  EXPECT_VALUES(costs(flags + Lines{"--gradient-checkpointing"}), whole, {.rtol = 1e-5});
}

TEST_P(Objective, CheckpointingSavesMemory) {
  const auto peak = [](const Lines& flags) {
    nmt::Trainer trainer(training(
        GetParam() + flags + Lines{"--enc-depth", "6", "--dec-depth", "6", "--mini-batch", "200"}));
    trainer.step();
    return static_cast<double>(trainer.graph()->allocator()->peak());
  };
  EXPECT_LT(peak({"--gradient-checkpointing"}), 0.7 * peak({}));
}

// The decoder computes the attention by another way, a word at a time.
TEST_P(Objective, GuidanceCostsTheLogarithmOfTheDecodersAttention) {
  const Lines flags = GetParam() + Lines{"--after", "1u", "-l", "0"};
  train(flags);
  const nmt::Update plain = updates(flags).at(0);
  Lines texts[2];
  for (size_t i = 0; i < plain.batch.size(); ++i) {
    texts[0].push_back(nmt::Vocabulary("src.yml").decode(plain.batch.source[i]));
    texts[1].push_back(nmt::Vocabulary("trg.yml").decode(plain.batch.target[i]));
  }
  for (Lines& side : texts) {
    for (std::string& text : side) {
      if (GetParam() == Lines{"--right-left"}) std::ranges::reverse(text);  // words are letters
    }
  }
  double expected = plain.cost;
  for (const nmt::Score& score :
       nmt::Scorer(scoring({"--alignment", "soft"})).score(texts[0], texts[1])) {
    for (size_t t = 0; t < score.alignment.size(); ++t)
      expected -= 0.5 * std::log(score.alignment[t][t] + 1e-6);
  }
  EXPECT_NEAR(
      costs(flags + Lines{"--guided-alignment", "points", "--guided-alignment-weight", "0.5"})[0] /
          expected,
      1, 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Architectures, Objective,
                         testing::Values(Lines{}, Lines{"--right-left"},
                                         Lines{"--type", "s2s", "--dim-rnn", "16"}));

using Weighting = Runs;

TEST_F(Weighting, AWeightMultipliesItsWordsCost) {
  const Lines flags = {"--after", "1u", "-l", "0", "--mini-batch", "400"};
  train(flags);
  double bySentence = 0;
  double byWord = 0;
  const Lines lines = sources(400, 1);
  const std::vector<nmt::Score> scores = nmt::Scorer(scoring()).score(lines, capitals(lines));
  for (size_t i = 0; i < lines.size(); ++i) {
    bySentence -= scores[i].logProbability * (lines[i][0] - 'a') / 2;
    for (size_t word = 0; word < scores[i].wordScores.size(); ++word)
      byWord -= scores[i].wordScores[word] *
                static_cast<float>(2 * word < lines[i].size() ? lines[i][2 * word] - 'a' : 1);
  }
  writeForEachLine("weights",
                   [](const std::string& line) { return std::to_string((line[0] - 'a') / 2.); });
  EXPECT_NEAR(costs(flags + Lines{"--data-weighting", "weights"})[0] / bySentence, 1, 1e-5);
  printed("tr a-h 0-7 < train.src | paste train.src - train.trg > c.tsv");
  EXPECT_NEAR(costs(flags + Lines{"--tsv", "-t", "c.tsv", "--data-weighting", "1",
                                  "--data-weighting-type", "word"})[0] /
                  byWord,
              1, 1e-5);
}

TEST_F(Weighting, CroppingCropsWeightsAndPointsToo) {
  const auto cost = [](const std::string& row, const Lines& flags) {
    return costs(flags + Lines{"--tsv", "-t", write("c.tsv", row), "--guided-alignment", "2",
                               "--data-weighting", "3", "--data-weighting-type", "word",
                               "--max-length", "3", "--max-length-crop"});
  };
  train({"--after", "1u"});
  for (const Lines& flags : {Lines{}, Lines{"--right-left"}})
    EXPECT_EQ(cost("a b c\tB A C D\t0-1 1-0 2-0 1-3\t2 3 4 5\n", flags),
              cost("a b\tB A\t0-1 1-0\t2 3\n", flags));
}

TEST_F(Weighting, AFixedTableStays) {
  train({"-m", "start.npz", "--after", "1u", "-l", "0"});
  train({"--embedding-fix-src"});
  EXPECT_EQ(weightsIn("model.npz", "encoder_Wemb"), weightsIn("start.npz", "encoder_Wemb"));
  EXPECT_NE(weightsIn("model.npz", "decoder_Wemb"), weightsIn("start.npz", "decoder_Wemb"));
}

using Fitting = Runs;

TEST_F(Fitting, BatchesFillTheWorkspaceAndGrowWithTheDelay) {
  Lines lines = sources(20000, 1);
  for (size_t i = 0; i < lines.size(); i += 50) {
    while (lines[i].size() < 150) lines[i] += " a b c";
  }
  write("train.src", joined(lines));
  write("train.trg", joined(capitals(lines)));
  const Lines flags = {"--mini-batch-fit", "-w", "16", "--max-length", "100", "--mini-batch", "200",
                       "--after",          "1e"};
  const auto run = [&](const char* delay) {
    nmt::Trainer trainer(training(flags + Lines{"--optimizer-delay", delay}));
    while (trainer.step()) {
    }
    EXPECT_NEAR(static_cast<double>(trainer.graph()->allocator()->peak()) / (16 << 20), 0.9, 0.1);
    return static_cast<double>(trainer.progress().updates);
  };
  EXPECT_NEAR(run("1") / run("2"), 2, 0.3);
  EXPECT_ERROR(train({"--mini-batch-fit", "-w", "1", "--max-length", "2000"}),
               "needs more than --workspace 1");
}

}  // namespace
}  // namespace weft::test
