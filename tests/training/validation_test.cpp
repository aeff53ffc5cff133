#include "runs.h"

namespace weft::test {
namespace {

TEST(Metrics, AreSacreBleus) {
  // The figures are sacreBLEU 2.6's.
  const std::tuple<Lines, Lines, double, double> cases[] = {
      {{"The cat sat on the mat.", "It costs $1,000.50 (3-4 days)...",
        "A &amp; B said: \"no\"<skipped>!"},
       {"The cat is on the mat.", "It costs $ 1,000.50 in 3 - 4 days.",
        "A & B said : &quot;no&quot;"},
       57.35611188,
       54.89629097},
      {{"Größe\u00a0zählt, „oder“ nicht?", "ab", "", "x.,y .5 5. a-b"},
       {"Größe zählt\u2028nicht, oder?", "abcdefgh", "leer", "x . , y"},
       24.31691584,
       48.68238315},
      {{"a b c d e"}, {"a x c y e f g"}, 9.42371657, 9.09090909},
      {{"abcdefg h i j"}, {"abc"}, 0.00000000, 57.90258449},
      {{"a b c"}, {"a b c"}, 0.00000000, 100.00000000},
      {{"p q r s"}, {"w x y z"}, 0.00000000, 0.00000000},
      // With its tokenizers zh and char.
      {{"狗在公园里跑步。", "他有3只猫, OK?"},
       {"一只狗在公园跑步。", "他有 3 只小猫, OK?"},
       52.87881125,
       42.38407419},
      {{"犬がコーヒーを飲む", "สุนัขวิ่งในสวน"},
       {"猫がコーヒーを飲んだ", "สุนัขเดินในสวน"},
       58.78966984,
       47.74858757},
  };
  for (const auto& [translations, references, bleu, chrf] : cases) {
    EXPECT_NEAR(nmt::bleu(translations, references), bleu, 1e-7) << translations[0];
    EXPECT_NEAR(nmt::chrf(translations, references), chrf, 1e-7) << translations[0];
  }
  EXPECT_ERROR(nmt::bleu({"a"}, {}), "1 translations have 0 references");
}

class Validation : public Runs {
 protected:
  void SetUp() override {
    Runs::SetUp();
    writeValidationSet();
  }

  static std::string script(const std::string& body) {
    write("my script", "#!/bin/sh\n" + body);
    std::filesystem::permissions("my script", std::filesystem::perms::owner_all);
    return "my script";
  }
};

TEST_F(Validation, ScoresWhatTheSavedModelTranslates) {
  train({"--after", "150u", "--valid-freq", "50", "--exponential-smoothing", "--keep-best", "--log",
         "train.log", "--valid-metrics", "chrf", "bleu", "bleu-segmented", "translation",
         "--valid-translation-output", "out.{E}.{U}.{B}", "--valid-script-path",
         script(R"(test "$1" = 'two $words' && wc -w < "$2")"), "--valid-script-args",
         "two $words"});
  const Lines translations = printed("weft translate -c model.npz.decoder.yml < valid.src");
  const Lines references = linesOf(contentsOf("valid.trg"));
  EXPECT_EQ(linesOf(contentsOf("out.6.150.25")), translations);
  EXPECT_GT(validated("bleu"), 5);
  EXPECT_NEAR(validated("bleu"), nmt::bleu(translations, references), 1e-3);
  EXPECT_EQ(validated("bleu-segmented"), validated("bleu"));
  EXPECT_NEAR(validated("chrf"), nmt::chrf(translations, references), 1e-3);
  EXPECT_EQ(validated("translation"), std::stod(printed("wc -w < out.6.150.25").at(0)));
  EXPECT_TRUE(mentions(logged(" : chrf : ").back(), {"new best"}));
  EXPECT_TRUE(contentsOf("model.npz.best-chrf.npz") == contentsOf("model.npz"));
}

TEST_F(Validation, ChangesNoBitOfTraining) {
  const Lines flags = {"--exponential-smoothing", "--transformer-dropout", "0.1"};
  train(flags + Lines{"-m", "plain.npz", "--valid-freq", "1000"});
  train(flags + Lines{"--valid-freq", "7", "--valid-metrics", "bleu", "perplexity"});
  EXPECT_TRUE(contentsOf("model.npz") == contentsOf("plain.npz"));
}

TEST_F(Validation, AHigherScoreIsBetter) {
  write("scores", "1\n3\n2\n3\n9\n");
  train({"--valid-freq", "5", "--valid-metrics", "valid-script", "--early-stopping", "2", "--log",
         "train.log", "--valid-script-path", script("head -n 1 scores; sed -i 1d scores")});
  EXPECT_TRUE(mentions(logged("[valid]").back(),
                       {"Up. 20 : valid-script : 3 : stalled 2 times (last best: 3)"}));
}

TEST_F(Validation, AFailingScriptCostsNoWork) {
  const Lines flags = {
      "--valid-freq", "15",        "--valid-metrics",     "translation", "--exponential-smoothing",
      "--log",        "train.log", "--valid-script-path", "my script"};
  EXPECT_ERROR(train(flags), "cannot run my script");
  script("exit 3");
  EXPECT_ERROR(train(flags), "my script failed with status 3");
  script("echo BLEU = 1");
  EXPECT_ERROR(train(flags), "must print one number, not 'BLEU = 1'");
  script("echo 1");
  train(flags);
  EXPECT_EQ(logged("Resuming after update 15").size(), 2U);
  EXPECT_EQ(logged("Up. 15 : translation : 1 : new best").size(), 1U);
  train(flags + Lines{"-m", "unbroken.npz"});
  EXPECT_TRUE(contentsOf("model.npz") == contentsOf("unbroken.npz"));
}

TEST_F(Validation, TakesNoMoreMemoryThanTrainingEvenForAVeryLongLine) {
  ONLY_ON_THE_CPU("it measures the process");
  ::unsetenv("WEFT_POISON");  // which touches memory that is only reserved
  Lines lines = sources(200, 4);
  while (lines[0].size() < 1800) lines[0] += " a b c";
  write("valid.src", joined(lines));
  write("valid.trg", joined(capitals(lines)));
  const auto highWater = [] {
    const std::string status = contentsOf("/proc/self/status");
    const double kilobytes = std::stod(status.substr(status.find("VmHWM:") + 6));
    write("/proc/self/clear_refs", "5");
    return kilobytes;
  };
  highWater();
  // Untrained, and with a reward for words, the model goes on to the limit of 2,700.
  write("long.yml", R"({dim-emb: 64, transformer-dim-ffn: 256, enc-depth: 2, mini-batch: 400,
    learn-rate: 0, valid-freq: 3, beam-size: 12, word-penalty: -9, exponential-smoothing: 0.0001,
    valid-metrics: [bleu, perplexity], valid-translation-output: out})");
  nmt::Trainer trainer(training({"-c", "long.yml"}));
  trainer.step();
  trainer.step();
  const double ofTraining = highWater();
  trainer.step();
  EXPECT_LE(highWater(), 1.02 * ofTraining);  // that step trains too
  EXPECT_GT(linesOf(contentsOf("out")).at(0).size(), 1800U);
}

TEST_F(Validation, TheCurvesPageNeedsNothingElseAndSpansAResume) {
  const Lines flags = {"-m", "<b>&.npz", "--disp-freq", "10", "--valid-metrics", "chrf"};
  train(flags + Lines{"--after", "20u"});
  train(flags);
  const std::string page = contentsOf("<b>&.npz.html");
  EXPECT_TRUE(mentions(page, {"<h1>&lt;b&gt;&amp;.npz</h1>", "Training cost</b>",
                              "Validation chrf</b>", "at update 40"}));
  for (const char* foreign : {"<script", "http", "src=", "nan"})
    EXPECT_FALSE(mentions(page, {foreign})) << foreign;
  EXPECT_EQ(printed("grep 'Training cost' '<b>&.npz.curves.tsv' | cut -f 2"),
            (Lines{"10", "20", "30", "40"}));
}

}  // namespace
}  // namespace weft::test
