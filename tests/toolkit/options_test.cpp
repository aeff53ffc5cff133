#include "support/fixture.h"

namespace weft::test {
namespace {

using nmt::Command;
using nmt::Options;

class Flags : public Scratch {
 protected:
  static Options train(const Lines& flags) { return Options::fromArguments(Command::train, flags); }
  static Options translate(const Lines& flags) {
    return Options::fromArguments(Command::translate, flags);
  }
  static testing::AssertionResult refused(const Lines& flags, const std::string& message) {
    return throwsError([&] { train(flags); }, {message});
  }
};

TEST_F(Flags, OutrankLaterConfigsWhichOutrankEarlierOnes) {
  write("a.yml", "dim-emb: 1\nenc-depth: 2\ndec-depth: 3\n");
  write("b.yml", "dim-emb: 10\nenc-depth: 20\n");
  const Options options = train({"--dim-emb", "100", "-c", "a.yml", "b.yml"});
  EXPECT_EQ(options.get<int>("dim-emb"), 100);
  EXPECT_EQ(options.get<int>("enc-depth"), 20);
  EXPECT_EQ(options.get<int>("dec-depth"), 3);
  EXPECT_EQ(options.get<int>("transformer-heads"), 8);
  EXPECT_EQ(options.get<std::string>("type"), "transformer");
}

TEST_F(Flags, TakeMariansSpellings) {
  const Options options = translate(
      {"--n-best", "--allow-unk=false", "--word-scores", "false", "-n", "--word-penalty", "-0.5",
       "-b4", "--transformer-postprocess-emb", "", "-w", "9000", "-v", "a b.spm", "c.spm"});
  EXPECT_TRUE(options.get<bool>("n-best"));
  EXPECT_FALSE(options.get<bool>("allow-unk"));
  EXPECT_FALSE(options.get<bool>("word-scores"));
  EXPECT_EQ(options.get<float>("normalize"), 1);
  EXPECT_EQ(options.get<float>("word-penalty"), -0.5f);
  EXPECT_EQ(options.get<int>("beam-size"), 4);
  EXPECT_EQ(options.get<std::string>("transformer-postprocess-emb"), "");
  EXPECT_EQ(options.getList<std::string>("vocabs"), (Lines{"a b.spm", "c.spm"}));
}

TEST_F(Flags, ConfigsTakeMariansSpellings) {
  write("c.yml",
        "\xEF\xBB\xBFoverwrite: True\r\nvalid-metrics: perplexity\r\ntransformer-preprocess: n\r\n"
        "exponential-smoothing: True\r\nversion: v1.12\r\nguided-alignment: none\r\nseed: 1e3");
  const Options options = train({"-c", "c.yml"});
  EXPECT_TRUE(options.get<bool>("overwrite"));
  EXPECT_EQ(options.getList<std::string>("valid-metrics"), Lines{"perplexity"});
  EXPECT_EQ(options.get<std::string>("transformer-preprocess"), "n");
  EXPECT_EQ(options.get<float>("exponential-smoothing"), 1);
  EXPECT_EQ(options.get<size_t>("seed"), 1000U);
}

TEST_F(Flags, RelativePathsApplyToTheirOwnFileOnly) {
  write("sub/a.yml", "relative-paths: true\nvocabs: [v.spm, /abs.spm]\ninput: stdin\n");
  write("sub/b.yml", "log: b.log\n");
  const Options options = translate({"-c", "sub/a.yml", "sub/b.yml", "-m", "m.npz"});
  EXPECT_EQ(options.getList<std::string>("vocabs"), (Lines{"sub/v.spm", "/abs.spm"}));
  EXPECT_EQ(options.getList<std::string>("input"), Lines{"stdin"});
  EXPECT_EQ(options.getList<std::string>("models"), Lines{"m.npz"});
  EXPECT_EQ(options.get<std::string>("log"), "b.log");
}

TEST_F(Flags, TrainingFallsBackOnTheModelsConfig) {
  write("m.npz.yml", "dim-emb: 12\n");
  EXPECT_EQ(train({"-m", "m.npz"}).get<int>("dim-emb"), 12);
  EXPECT_EQ(train({"-m", "m.npz", "--no-reload"}).get<int>("dim-emb"), 512);
  EXPECT_EQ(train({"-m", "m.npz", "-c", write("empty.yml", "")}).get<int>("dim-emb"), 512);
}

TEST_F(Flags, TheirYamlReadsBackTheSame) {
  const Options options =
      train({"-v", "a: b", "#c", "--no-reload", "--transformer-postprocess", "", "-l", "1e-9"});
  const Options again = train({"-c", write("dump.yml", options.toYaml())});
  EXPECT_EQ(again.toYaml(), options.toYaml());
  EXPECT_EQ(again.getList<std::string>("vocabs"), (Lines{"a: b", "#c"}));
  EXPECT_FALSE(again.get<bool>("no-reload")) << "a resumed run would start afresh";
}

TEST_F(Flags, MistakesAreNamed) {
  EXPECT_TRUE(refused({"--learnrate", "1"}, "did you mean 'learn-rate'?"));
  EXPECT_TRUE(refused({"--skip-cost"}, "(weft translate has)"));
  EXPECT_TRUE(refused({"stray"}, "unexpected argument 'stray'"));
  EXPECT_TRUE(refused({"--dim-emb"}, "--dim-emb"));
  EXPECT_TRUE(refused({"--dim-emb", "1.5"}, "'dim-emb': takes a whole number, not '1.5'"));
  EXPECT_TRUE(refused({"--mini-batch", "0"}, "must be at least 1"));
  EXPECT_TRUE(refused({"--learn-rate", "0,001"}, "takes a number"));
  EXPECT_TRUE(refused({"--save-freq", "often"}, "'save-freq': 'often'"));
  EXPECT_TRUE(refused({"-c", "absent.yml"}, "cannot read absent.yml"));
  EXPECT_TRUE(refused({"-c", write("a.yml", "seed: 1\ndim-embb: 2\n")},
                      "a.yml:2: weft train has no option 'dim-embb'"));
  EXPECT_TRUE(
      refused({"-c", write("b.yml", "seed: 1\nseed: 2\n")}, "b.yml:2: 'seed' is given twice"));
  EXPECT_TRUE(refused({"-c", write("c.yml", "vocabs: [a\n")}, "not valid YAML"));
  EXPECT_TRUE(refused({"-c", write("d.yml", "vocabs: {a: b}\n")}, "flat list"));
  EXPECT_TRUE(
      refused({"-c", write("e.yml", "vocabs: " + std::string(100000, '['))}, "nested too deeply"));
  EXPECT_TRUE(
      refused({"-c", write("f.yml", "seed: 1\n---\nseed: 2\n")}, "more than one YAML document"));
}

TEST_F(Flags, WhatWeftLacksIsRefusedUnlessItIsOff) {
  EXPECT_TRUE(refused({"--type", "multi-s2s"}, "'multi-s2s' is not supported"));
  EXPECT_TRUE(
      refused({"--valid-metrics", "perplexity", "accuracy"}, "'accuracy' is not supported"));
  EXPECT_TRUE(
      refused({"--unlikelihood-loss"}, "does not support Marian's option 'unlikelihood-loss'"));
  EXPECT_TRUE(refused({"--factors-dim-emb", "8"}, "'factors-dim-emb'"));
  EXPECT_TRUE(refused({"--input-types", "class"}, "'input-types'"));
  EXPECT_NO_THROW(train({"--unlikelihood-loss=false", "--factors-dim-emb", "0.0", "--sync-sgd"}));
}

TEST_F(Flags, APresetHasTheRankOfItsPlace) {
  write("a.yml", "task: transformer-big-prenorm\nenc-depth: 2\n");
  const Options inFile = train({"-c", "a.yml", "--dec-depth", "3"});
  EXPECT_TRUE(mentions(
      inFile.toYaml(),
      {"\nenc-depth: 2\n", "\ndec-depth: 3\n", "\ndim-emb: 1024\n", "\ntransformer-preprocess: n\n",
       "\noptimizer-params: [0.9, 0.998, 1e-09]\n", "\nmini-batch-fit: true\n"}));
  const Options asFlag = train({"-c", "a.yml", "--task", "transformer-base", "--dec-depth", "3"});
  EXPECT_TRUE(
      mentions(asFlag.toYaml(), {"\nenc-depth: 6\n", "\ndec-depth: 3\n", "\ndim-emb: 512\n"}));
  EXPECT_TRUE(mentions(train({"--best-deep"}).toYaml(),
                       {"\ntype: s2s\n", "\nlr-warmup: 0\n", "\nclip-norm: 0\n"}));
  EXPECT_TRUE(refused({"--task", "transformer-huge"}, "'transformer-huge' is not supported"));
}

}  // namespace
}  // namespace weft::test
