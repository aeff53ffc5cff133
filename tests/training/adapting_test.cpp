// Fine-tuning with its own defaults, and on translation memories.
#include <set>

#include "data/held_out.h"
#include "runs.h"

namespace weft::test {
namespace {

/// `model.npz` has begun to learn the toy task.
class Adapting : public Runs {
 protected:
  void SetUp() override {
    Runs::SetUp();
    train();
    write("new.src", joined(sources(120, 9)));
    write("new.trg", joined(capitals(sources(120, 9))));
  }

  static void tune(const std::string& flags) {
    printed(
        "weft train --pretrained-model model.npz -m tuned.npz -t new.src new.trg --seed 1 -b 1 "
        "--cpu-threads 1 --log train.log " +
        flags);
  }

  static double costOf(const std::string& model) {
    return std::stod(
        printed("weft score -t valid.src valid.trg --summary ce-mean-words -m " + model).at(0));
  }
};

TEST_F(Adapting, TheScoreBeforeIsThatOfTranslateOnParagraphs) {
  const Lines words = sources(8, 3);
  std::string paragraphs;
  for (size_t i = 0; i < words.size(); i += 2) paragraphs += words[i] + "! " + words[i + 1] + "\n";
  write("long.src", paragraphs);
  tune("--after 1u --valid-sets long.src long.src --valid-translation-output valid{U}.txt");
  const Lines sentences = printed(
      "sed 's/! /!\\n/' long.src | weft translate -m model.npz -b 1 --format raw | paste -d ' ' - "
      "-");
  EXPECT_EQ(linesOf(contentsOf("valid0.txt")), sentences);
  EXPECT_NE(printed("weft translate -m model.npz -b 1 --format raw -i long.src"), sentences);
}

TEST_F(Adapting, AMemoryTrainsExactlyAsItsPlainTextDoes) {
  const Lines from = linesOf(contentsOf("new.src"));
  const Lines into = linesOf(contentsOf("new.trg"));
  const auto writeMemory = [&](const std::string& file, std::string text, const char* entry,
                               const char* end = "") {
    for (size_t i = 0; i < from.size(); ++i) text += formatMessage(entry, from[i], into[i]);
    return write(file, text + end);
  };
  const std::string run = "--source-lang en --target-lang de --after 9u -l 0.01 --no-reload ";
  tune(run + "-m plain.npz");
  ASSERT_NE(weightsIn("plain.npz"), weightsIn("model.npz"));
  const std::string base = "weft train --pretrained-model model.npz -m m.npz --seed 1 -b 1 ";
  for (const std::string& memory :
       {writeMemory("m.tmx", "<tmx><body>",
                    "<tu><tuv xml:lang='EN-US'><seg><bpt>&lt;b></bpt>{}<ept>&lt;/b></ept></seg>"
                    "</tuv><tuv xml:lang='de'><seg>{}<ph/></seg></tuv></tu>",
                    "</body></tmx>"),
        writeMemory("m.xlf", "<xliff><file><body>",
                    "<trans-unit><source><g>{}</g></source><target>{}</target></trans-unit>",
                    "</body></file></xliff>"),
        writeMemory("m.po", "", "msgid \"{}\"\nmsgstr \"{}\"\n\n"),
        writeMemory("m.csv", "n;English;German\r\n", "1;\"{}\";{}\r\n"),
        writeMemory("m.tsv", "", "x\t{}\t{}\n") + " --columns 2,3"}) {
    printed((base + run).append("-t ").append(memory));
    EXPECT_EQ(weightsIn("m.npz.optimizer.npz"), weightsIn("plain.npz.optimizer.npz")) << memory;
  }

  // From nothing, with vocabularies learnt from the memory, and another one to validate on.
  const auto fresh = [](const std::string& name, const Lines& files, const Lines& valid) {
    train(Lines{"-m", name + ".npz", "-v", name + ".yml", name + ".yml", "--after", "2u",
                "--source-lang", "en", "--target-lang", "de", "--log", "train.log", "-t"} +
          files + Lines{"--valid-sets"} + valid);
    return std::pair(weightsIn(name + ".npz"), validated("cross-entropy"));
  };
  EXPECT_EQ(fresh("a", {"m.tmx"}, {"m.csv"}),
            fresh("b", {"new.src", "new.trg"}, {"new.src", "new.trg"}));
  EXPECT_ERROR(train({"-t", "m.tmx", "--guided-alignment", "new.src"}), "translation memory");
}

TEST_F(Adapting, ARepeatedSourceIsNeverOnBothSides) {
  const Lines lines = linesOf(contentsOf("train.src"));
  nmt::HeldOut heldOut;
  for (const std::string& line : lines) heldOut.consider(line, "x");
  heldOut.choose(0.1);
  EXPECT_EQ(heldOut.lines(), 40U);
  std::set<std::string> held;
  for (const auto& row : heldOut.rows()) held.insert(row[0]);
  const nmt::Vocabulary vocabulary("src.yml");
  size_t trained = 0;
  for (const nmt::Update& update : updates({"--valid-share", "0.1", "--after", "1e"})) {
    for (size_t i = 0; i < update.batch.size(); ++i, ++trained)
      EXPECT_FALSE(held.contains(vocabulary.decode(update.batch.source[i])));
  }
  EXPECT_EQ(trained, 360U);
}

TEST_F(Adapting, StopsByItselfAndResumesExactly) {
  tune("-m whole.npz --early-stopping-on first");
  EXPECT_EQ(logged("12 are held out").size(), 1U);
  EXPECT_EQ(logged("Up. 0 : chrf").size(), 1U);
  EXPECT_TRUE(mentions(logged(" : chrf : ").back(), {"stalled 3 times"}));
  tune("--early-stopping-on first --after 10u --valid-freq 1e,10u");
  printed("weft train -m tuned.npz --after 16u");
  tune("-m other.npz --early-stopping-on first --after 16u --valid-freq 1e,10u");
  for (const std::string suffix : {"", ".optimizer.npz"})
    EXPECT_EQ(weightsIn("tuned.npz" + suffix), weightsIn("other.npz" + suffix));
}

TEST_F(Adapting, KeepsTheBestModelAndSaysWhatItHasGained) {
  writeValidationSet();
  for (const auto& [model, flags] :
       {std::pair<std::string, std::string>("tuned.npz", ""), {"adapter", "--lora-rank 2 "}}) {
    const std::string run = "--valid-sets valid.src valid.trg --valid-metrics ce-mean-words -m " +
                            (model + ' ').append(flags);
    tune(run + "-l 0.002 --after 2e");
    const double best = costOf(model);
    ASSERT_LT(best, costOf("model.npz"));
    const auto rounded = [](double value) {
      return printed(formatMessage("printf %.2f {}", value))[0];
    };
    const Lines report = logged("Before and after");
    EXPECT_TRUE(mentions(report.back(), {rounded(costOf("model.npz")) + " -> " + rounded(best)}));
    // A rate that ruins the model, in a run that is resumed twice.
    tune(run + "-l 3 --after 3e");
    tune(run + "-l 3 --after 4e");
    EXPECT_GT(validated("ce-mean-words"), best);
    EXPECT_EQ(costOf(model), best);
    EXPECT_TRUE(mentions(logged("holds the best model").back(), {"update 16"}));
  }
}

TEST_F(Adapting, NeverHandsOverAWorseModel) {
  write("new.trg", joined(Lines(120, "A A A")));
  writeValidationSet();
  tune("--valid-sets valid.src valid.trg -l 0.05 --after 3e --valid-metrics perplexity");
  EXPECT_EQ(weightsIn("tuned.npz"), weightsIn("model.npz"));
  EXPECT_EQ(logged("has not improved").size(), 1U);
  // On other validation text, the old scores count for nothing.
  tune("--valid-sets new.src new.trg --after 4e");
  EXPECT_EQ(logged("measured anew").size(), 1U);
  EXPECT_NE(weightsIn("tuned.npz"), weightsIn("model.npz"));
}

TEST_F(Adapting, ACorpusThatIsTooSmallToValidateOnSaysSoAndEnds) {
  printed("sed -i '21,$d' new.src new.trg");
  tune("");
  EXPECT_EQ(logged("too few pairs").size(), 1U);
  EXPECT_EQ(logged("Seen 20 samples").size(), 3U);
}

TEST_F(Adapting, OnlyATranslationModelGetsDropout) {
  tune("--after 1u");
  EXPECT_TRUE(mentions(contentsOf("tuned.npz.yml"), {"transformer-dropout: 0.1\n"}));
  tune(
      "--after 1u -m llama.npz --source-lang en --target-lang de --valid-share 0 "
      "--pretrained-model '" +
      projectFile("tests/pytorch/language/llama") + "'");
  EXPECT_TRUE(mentions(contentsOf("llama.npz.yml"), {"transformer-dropout: 0\n"}));
}

TEST_F(Adapting, AMarianLanguageModelIsJudgedByItsLoss) {
  train({"--type", "lm-transformer", "-t", "train.src", "-v", "src.yml", "-m", "lm.npz", "--after",
         "1u"});
  const std::string run =
      "weft train --pretrained-model lm.npz --after 2e --log train.log -t new.src ";
  printed(run + "new.src -m same.npz");
  EXPECT_EQ(logged("held-out pairs: ce-mean-words").size(), 1U);
  EXPECT_TRUE(mentions(shell(run + "new.trg -m other.npz").err, {"translates nothing"}));
}

using ShortRuns = Runs;

TEST_F(ShortRuns, ShowTheirLossInTheBarTheLogAndTheChart) {
  const Outcome outcome = shell(
      "script -qec \"$(type -P weft) train -c toy.yml --after 30u --quiet=false --log train.log\" "
      "/dev/null");
  EXPECT_TRUE(mentions(outcome.out, {"Up. 1  loss ", " left"}));
  EXPECT_EQ(logged(" : Cost ").size(), 6U);
  EXPECT_EQ(printed("grep 'Training cost' model.npz.curves.tsv | cut -f2 | xargs"),
            Lines{"1 2 5 10 20 30"});
  EXPECT_TRUE(mentions(contentsOf("model.npz.html"), {"Loss on the training text", "update 30"}));
  train({"--no-reload", "--after", "30u", "--disp-freq", "1000", "--log", "train.log"});
  EXPECT_EQ(logged("Up. 30 : Sen").size(), 2U);
}

}  // namespace
}  // namespace weft::test
