#include <filesystem>
#include <regex>

#include "support/fixture.h"

namespace weft::test {
namespace {

using std::filesystem::exists;

class Training : public Toy {
 protected:
  static Lines with(Lines flags, const Lines& more) {
    flags.insert(flags.end(), more.begin(), more.end());
    return flags;
  }
  static Lines logged(const std::string& part) {
    Lines lines = linesOf(contentsOf("train.log"));
    std::erase_if(lines, [&](const std::string& line) { return !mentions(line, {part}); });
    return lines;
  }
};

TEST_F(Training, LearnsTheTask) {
  train({"--after", "24e", "--dim-emb", "32", "--learn-rate", "0.004", "--lr-warmup", "50",
         "--exponential-smoothing", "0.02"});
  const Lines lines = sources(50, 9);
  const Lines expected = capitals(lines);
  const auto translations = nmt::Translator(translating()).translate(lines);
  size_t right = 0;
  for (size_t i = 0; i < lines.size(); ++i) right += translations[i].text == expected[i] ? 1 : 0;
  EXPECT_GE(right, 45U);
}

TEST_F(Training, ResumesBitForBitOnAnyNumberOfThreads) {
  const Lines flags = {"--transformer-dropout",
                       "0.1",
                       "--exponential-smoothing",
                       "--lr-warmup",
                       "5",
                       "--lr-decay",
                       "0.5",
                       "--lr-decay-strategy",
                       "batches",
                       "--lr-decay-start",
                       "9",
                       "--lr-decay-repeat-warmup"};
  train(with(flags, {"-m", "unbroken.npz", "--cpu-threads", "1"}));
  // An epoch has 25 batches.
  for (const char* limit : {"11u", "25u", "1e", "26u", "40u"})
    train(with(flags, {"--after", limit, "--cpu-threads", "3"}));
  for (const std::string suffix : {"", ".optimizer.npz"}) {
    EXPECT_TRUE(contentsOf("model.npz" + suffix) == contentsOf("unbroken.npz" + suffix)) << suffix;
  }
}

TEST_F(Training, ResumesFromItsCheckpointWhenTheProgressFileIsOlder) {
  train({"-m", "unbroken.npz"});
  train({"--after", "10u"});
  const std::string progress = contentsOf("model.npz.progress.yml");
  train({"--after", "20u"});
  write("model.npz.progress.yml", progress);
  train();
  EXPECT_TRUE(contentsOf("model.npz") == contentsOf("unbroken.npz"));
}

TEST_F(Training, StopsAtTheFirstLimit) {
  nmt::Trainer trainer(training({"--after", "3e,1kt,90u"}));
  size_t last = 0;
  while (const auto update = trainer.step()) last = update->batch.target.words().size();
  EXPECT_GE(trainer.progress().labels, 1000U);
  EXPECT_LT(trainer.progress().labels - last, 1000U);
}

TEST_F(Training, WritesMariansFilesAndLogLines) {
  train({"--save-freq", "30", "--disp-freq", "20", "--disp-first", "1", "--lr-report", "--log",
         "train.log"});
  for (const std::string suffix : {"iter30.npz", "npz", "npz.yml", "npz.decoder.yml",
                                   "npz.optimizer.npz", "npz.progress.yml"}) {
    EXPECT_TRUE(exists("model." + suffix)) << suffix;
  }
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"),
                       {"epochs: 2\nbatches: 40\nbatches-epoch: 15\nsamples: 240\n"}));
  const Lines lines = logged(" : Cost ");
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_TRUE(std::regex_match(
      lines[2],
      std::regex(
          R"(\[[-0-9]{10} [:0-9]{8}\] Ep\. 2 : Up\. 40 : Sen\. 240 : Cost [0-9]\.[0-9]{8} \* 1,[0-9]{3} @ [0-9]+ after 2,[0-9]{3} : )"
          R"(Time [.0-9]+s : [.0-9]+ words/s : gNorm [0-9]\.[0-9]{4} : L\.r\. 1\.0000e-02)")))
      << lines[2];
  for (const char* line : {"] [config] dim-emb: 16", "] Training started", "] Seen 400 samples",
                           "] Starting epoch 2", "] Training finished"}) {
    EXPECT_EQ(logged(line).size(), 1U) << line;
  }
}

// The better the model learns the task, the worse it does on these wrong translations.
TEST_F(Training, StopsEarlyAndKeepsTheBestSmoothedModel) {
  const Lines source = sources(30, 4);
  const Lines target = capitals(sources(30, 5));
  train({"--valid-sets", write("valid.src", joined(source)), write("valid.trg", joined(target)),
         "--valid-freq", "10", "--valid-metrics", "ce-mean-words", "perplexity", "--early-stopping",
         "3", "--keep-best", "--after", "1000u", "--exponential-smoothing", "--transformer-dropout",
         "0.1", "--valid-log", "train.log"});
  EXPECT_TRUE(mentions(logged("ce-mean-words").back(), {"stalled 3 times (last best: "}));
  EXPECT_EQ(logged("[valid] Ep. ").size(), 2 * logged("perplexity").size());

  nmt::CostTotal total;
  for (const nmt::Score& score :
       nmt::Scorer(scoring({"-m", "model.npz.best-perplexity.npz"})).score(source, target)) {
    total.cost -= score.logProbability;
    total.labels += score.wordScores.size();
  }
  const std::string best = logged("new best").back();
  EXPECT_NEAR(std::stod(best.substr(best.find("perplexity : ") + 13)), total.as("perplexity"),
              1e-3);
  EXPECT_TRUE(exists("model.npz.best-perplexity.npz.decoder.yml"));
}

TEST_F(Training, ChecksComeBeforeAnyWork) {
  const std::pair<Lines, std::string> cases[] = {
      {{"-t", "train.src", "absent"}, "cannot read absent"},
      {{"-t", "train.src", write("short", "A\n")}, "train.src has 400 lines, but short has 1"},
      {{"-t", "train.src"}, "'train-sets' needs two files"},
      {{"--valid-sets", "short", "train.trg"}, "short has 1 lines"},
      {{"-m", "absent/model.npz"}, "cannot write absent/model.npz"},
      {{"-m", "model.pt"}, "ends in .npz or .bin"},
      {{"-v", "src.yml", "absent/trg.yml"}, "cannot write absent/trg.yml"},
      {{"--pretrained-model", "absent.npz"}, "cannot read absent.npz"},
      {{"--transformer-heads", "3"}, "multiple of transformer-heads"},
      {{"--transformer-preprocess", "a"}, "'transformer-preprocess'"},
      {{"--transformer-tied-layers", "1"}, "dec-depth is 2"},
      {{"--optimizer-params", "0.9", "2"}, "betas"},
      {{"--save-freq", "1e"}, "not epochs"},
      {{"--valid-freq", "1e,x"}, "'valid-freq'"},
      {{"--after", "soon"}, "'after'"}};
  for (const auto& bad : cases) {
    EXPECT_ERROR(train(bad.first), bad.second);
    EXPECT_FALSE(exists("src.yml")) << bad.second;
  }
  EXPECT_ERROR(train({"--dim-emb", "100000"}), "parameters; weft can hold");
  EXPECT_ERROR(train({"--max-length", "1"}), "nothing to train on");
}

}  // namespace
}  // namespace weft::test
