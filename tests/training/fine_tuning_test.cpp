#include "runs.h"

#include <weft/operators.h>

#include <algorithm>

namespace weft::test {
namespace {

class FineTuning : public Runs, public testing::WithParamInterface<std::string> {
 protected:
  static constexpr const char* kTexts = " -t sources.txt targets.txt ";

  void SetUp() override {
    Runs::SetUp();
    const std::string folders = "'" + projectFile("tests/pytorch/folders") + "'/";
    printed("cp " + folders + "*.txt . && cp -r " + folders + GetParam() + " published");
  }

  static Lines scoresOf(const std::string& model) {
    return printed("weft score -m " + model + kTexts);
  }
  static double sumOf(const Lines& scores) {
    double sum = 0;
    for (const std::string& score : scores) sum += std::stod(score);
    return sum;
  }
};

TEST_P(FineTuning, IsOneCommandAndItsResultStandsAlone) {
  const Lines published = scoresOf("published");
  const std::string run = std::string(
                              "weft train --pretrained-model p.zip --max-length 200 "
                              "--transformer-dropout 0.01 --seed 1") +
                          kTexts;
  printed("cmake -E tar cf p.zip --format=zip published && rm -r published && mkdir a && " + run +
          "-m same.npz -l 0 --after 1u && " + run + "-m whole.npz -l 0.01 --after 40u && " + run +
          "-m a/m.npz -l 0.01 --after 9u && rm p.zip && " + run +
          "-c <(:) -m a/m.npz -l 0.01 --after 40u && mv a moved");
  EXPECT_TRUE(areAlike(scoresOf("same.npz"), published, 1e-4));
  const Lines tuned = scoresOf("moved/m.npz");
  EXPECT_GT(sumOf(tuned), 0.8 * sumOf(published));
  EXPECT_EQ(scoresOf("whole.npz"), tuned);
  printed("weft convert -f moved/m.npz -t folder && rm -r moved");
  EXPECT_TRUE(areAlike(scoresOf("folder"), tuned, 1e-4));
}

TEST_P(FineTuning, EveryGradientIsTheCostsSlope) {
  ONLY_ON_THE_CPU("it builds its own graph");
  nmt::Options options(nmt::Command::train);
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  const Ptr<nmt::Model> model = nmt::loadModel("published", graph, options);
  nmt::SentencePairs batch;
  for (const nmt::Sentence& words : {nmt::Sentence{5, 3, 7, 4, 1}, {6, 1}, {9, 8, 1}})
    batch.source.add(words);
  for (const nmt::Sentence& words : {nmt::Sentence{4, 1}, {3, 9, 5, 1}, {7, 7, 1}})
    batch.target.add(words);
  const auto cost = [&](bool differentiates) {
    graph->clear();
    const Expr total = sum(model->costs(graph, batch), 0);
    differentiates ? graph->backward(total) : graph->forward();
    return total->val()->scalar();
  };
  cost(true);
  for (const Expr& parameter : *graph->params()) {
    Floats gradient;
    parameter->grad()->get(gradient);
    const size_t i = std::ranges::max_element(gradient, {}, [](float x) { return std::abs(x); }) -
                     gradient.begin();
    if (!parameter->trainable()) continue;
    const float value = parameter->val()->get(i);
    parameter->val()->set(i, value + 2e-3f);
    const float above = cost(false);
    parameter->val()->set(i, value - 2e-3f);
    EXPECT_NEAR((above - cost(false)) / 4e-3f, gradient[i], 0.02 + 0.03 * std::abs(gradient[i]))
        << parameter->name();
    parameter->val()->set(i, value);
  }
}

INSTANTIATE_TEST_SUITE_P(Saved, FineTuning,
                         testing::Values("marian-zipped", "marian-separate-half", "t5-tied",
                                         "t5-gated-sharded"));

using Pretrained = Runs;

TEST_F(Pretrained, AMarianModelBringsItsArchitectureUnlessATypeIsNamed) {
  train();
  printed("weft convert -f model.npz -t small.bin -g intgemm16 && gzip small.bin");
  const std::string run = "weft train -t train.src train.trg -l 0 --after 1u --pretrained-model ";
  printed(run + "model.npz -m same.npz && " + run + "small.bin.gz -m wide.npz -v src.yml trg.yml");
  EXPECT_EQ(weightsIn("same.npz"), weightsIn("model.npz"));
  EXPECT_VALUES(weightsIn("wide.npz"), weightsIn("model.npz"), {.atol = 1e-3});
  train({"--pretrained-model", "model.npz", "-m", "deep.npz", "--type", "transformer",
         "--dec-depth", "3", "-l", "0", "--log", "train.log"});
  EXPECT_EQ(weightsIn("deep.npz", "decoder_l2_ffn_W1"),
            weightsIn("model.npz", "decoder_l2_ffn_W1"));
  EXPECT_EQ(logged("72 of its 72 tensors are among this model's 98").size(), 1U);
  EXPECT_ERROR(train({"--pretrained-model", "model.npz", "-m", "x.npz", "-v",
                      write("v.txt", "</s>\n<unk>\n"), "trg.yml"}),
               "v.txt does not fit");
}

}  // namespace
}  // namespace weft::test
