// The toolkit on a GPU, against itself on the CPU.
#include <weft/optim.h>

#include <cmath>

#include "support/fixture.h"
#include "support/gpu.h"

namespace weft::test {
namespace {

using Devices = Toy;

TEST_F(Devices, WhatCannotRunIsRefusedBeforeAnyWork) {
  ONLY_ON_THE_CPU("it names devices itself");
  EXPECT_ERROR(train({"--devices", "99"}), "cannot use GPU 99");
  EXPECT_ERROR(train({"--devices", "first"}), "'devices'", "'first'");
  EXPECT_ERROR(train({"--devices", "0", "1"}), "a Trainer has one GPU");

  EXPECT_ERROR(train({"--precision", "bfloat16", "bfloat16"}), "kept in float32");
  EXPECT_ERROR(train({"--cost-scaling", "8", "100", "0.5"}), "'cost-scaling'");
  EXPECT_EQ(
      nmt::Trainer(training({"--devices", "99", "--cpu-threads", "1"})).graph()->getDeviceId(),
      CPU0);
}

TEST_F(Devices, ARunOnTheCpuResumesOnTheGpusThatAreNamed) {
  ONLY_ON_THE_CPU("it names devices itself");
  train({"--cpu-threads", "1", "--after", "1u"});
  const Outcome resumed = shell("weft train --devices 99 --after 2u");
  EXPECT_TRUE(mentions(resumed.err, {"cannot use GPU 99"}));
  EXPECT_TRUE(mentions(joined(printed("weft train --dump-config minimal")), {"cpu-threads: 1"}));
}

TEST(LossScale, FallsAtAnOverflowAndGrowsWithout) {
  optim::LossScale scale{.factor = 4, .growEvery = 2, .least = 2};
  Floats factors;
  std::vector<bool> verdicts;
  for (const bool isFinite : {true, false, false, true, true, true, true}) {
    verdicts.push_back(scale.observe(isFinite));
    factors.push_back(scale.factor);
  }
  EXPECT_EQ(factors, (Floats{4, 2, 2, 2, 4, 4, 8}));
  EXPECT_EQ(verdicts, (std::vector{true, true, false, true, true, true, true}));
}

class ToolkitOnGpu : public Toy {
 protected:
  void SetUp() override {
    Toy::SetUp();
    ONLY_ON_A_GPU();
  }

  static Floats costs(Lines flags) {
    flags.insert(flags.end(), {"--no-reload", "--transformer-dropout", "0.1", "--after", "6u"});
    nmt::Trainer trainer(training(flags));
    Floats all;
    while (const auto update = trainer.step()) all.push_back(static_cast<float>(update->cost));
    return all;
  }
};

TEST_F(ToolkitOnGpu, TrainsAsTheCpuDoesAndRepeats) {
  const Floats want = costs({"--cpu-threads", "1"});
  const Floats got = costs({});
  EXPECT_VALUES(got, want, {.rtol = 1e-4});
  EXPECT_EQ(got, costs({}));
  for (const char* type : {"float16", "bfloat16"}) {
    const Floats mixed = costs({"--precision", type, "float32", "--cost-scaling", "8"});
    EXPECT_VALUES(mixed, want, {.rtol = 2e-2}) << type;
    EXPECT_NE(mixed, got) << type;
  }
}

// The width is one that a GPU's fused regions take.
TEST_F(ToolkitOnGpu, EveryKindOfModelTrainsInSixteenBitsAsInFloat32) {
  write("points", joined(Lines(400, "0-0")));
  const Lines kinds[] = {
      {"--transformer-dropout-attention", "0.1", "--transformer-dropout-ffn", "0.1"},
      {"--guided-alignment", "points"},
      {"--gradient-checkpointing", "--transformer-preprocess", "n", "--transformer-postprocess",
       "da"},
      {"--transformer-decoder-autoreg", "rnn", "--dec-cell", "ssru"},
      {"--transformer-postprocess", "dhn", "--transformer-no-projection"},
      {"--type", "s2s", "--dim-rnn", "32", "--dec-depth", "1"}};
  for (const Lines& kind : kinds) {
    const auto costsWith = [&](Lines flags) {
      flags.insert(flags.end(), {"--dim-emb", "40", "--mini-batch", "4", "-l", "0.001"});
      flags.insert(flags.end(), kind.begin(), kind.end());
      return costs(flags);
    };
    EXPECT_VALUES(costsWith({"--precision", "bfloat16"}), costsWith({"--cpu-threads", "1"}),
                  {.rtol = 5e-3})
        << kind[0];
  }
}

TEST_F(ToolkitOnGpu, TheLossScaleFindsItsLevelAndIsResumed) {
  const auto run = [](const char* after) {
    nmt::Trainer trainer(training({"--fp16", "--cost-scaling", "1e6", "3", "4", "--after", after}));
    Floats norms;
    while (const auto update = trainer.step())
      norms.push_back(std::isfinite(update->gradientNorm) ? update->gradientNorm : -1);
    trainer.save();
    return norms;
  };
  const Floats whole = run("12u");
  EXPECT_EQ(whole.front(), -1);
  EXPECT_GE(std::ranges::count_if(whole, [](float norm) { return norm > 0; }), 5);
  shell("rm model.npz*");
  Floats parts = run("7u");
  std::ranges::copy(run("12u"), std::back_inserter(parts));
  EXPECT_EQ(parts, whole);
}

TEST_F(ToolkitOnGpu, TranslatesAndScoresAsTheCpuDoes) {
  train({"--cpu-threads", "1"});
  write("in", joined(sources(12, 5)));
  const std::string translate = "weft translate -c model.npz.decoder.yml -i in ";
  for (const std::string flags :
       {"--n-best", "--alignment soft", "--repetition-penalty 1.2 --word-scores"})
    EXPECT_TRUE(
        areAlike(printed(translate + flags), printed(translate + flags + " --cpu-threads 1"), 1e-3))
        << flags;
  const Lines want = printed(translate + "--cpu-threads 1");
  EXPECT_EQ(printed(translate + "--fp16"), want);
  EXPECT_EQ(printed(translate + "-g int8"),
            printed("WEFT_ISA=reference " + translate + "-g int8 --cpu-threads 1"));
  EXPECT_TRUE(areAlike(printed(translate + "--fp16 --alignment soft"),
                       printed(translate + "--cpu-threads 1 --alignment soft"), 1e-2));
  EXPECT_EQ(printed("command " + translate + "--devices all"), want);
  const std::string score = "weft score -c model.npz.decoder.yml -t in <(tr a-z A-Z < in)";
  EXPECT_TRUE(areAlike(printed(score), printed(score + " --cpu-threads 1"), 1e-3));
}

TEST_F(ToolkitOnGpu, AStepWaitsOnceAtItsEnd) {
  if (!standIn() || !standIn()->defersWork) GTEST_SKIP() << "this device counts no waits";
  nmt::Trainer trainer(training({"-m", "counted.npz", "--fp16", "--transformer-dropout", "0.1",
                                 "--exponential-smoothing", "0.01"}));
  for (int i = 0; i < 3; ++i) trainer.step();
  EXPECT_EQ(countsOf([&] { trainer.step(); }).waits, 1U);

  train({"--cpu-threads", "1", "--after", "200u"});
  nmt::Translator translator(translating({"-b", "1"}));
  const auto translate = [&] { return translator.translate({"a b c d e"})[0].text; };
  const size_t words = (translate().size() + 1) / 2;
  ASSERT_GT(words, 2U);
  translate();
  EXPECT_EQ(countsOf(translate).waits, words + 1);
}

}  // namespace
}  // namespace weft::test
