// The weft program, as a shell sees it.
#include <set>

#include "support/fixture.h"

namespace weft::test {
namespace {

class Program : public Toy {
 protected:
  static Outcome translate(const std::string& input, const std::string& flags = "") {
    return shell("weft translate -c model.npz.decoder.yml " + flags + " < " +
                 write("input", input));
  }
  static void expectOneError(const Outcome& outcome, const std::string& message) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(linesOf(outcome.err).size(), 1U) << outcome.err;
    EXPECT_TRUE(outcome.err.starts_with("Error: ")) << outcome.err;
    EXPECT_TRUE(mentions(outcome.err, {message}));
  }
};

TEST_F(Program, HelpFitsAScreen) {
  for (const std::string command :
       {"", "train", "distil", "translate", "decode", "score", "evaluate", "vocab", "convert",
        "inspect", "serve", "generate"}) {
    const Outcome help = shell("weft " + command + " --help");
    EXPECT_EQ(help.status, 0);
    EXPECT_TRUE(mentions(help.out, {"Usage: weft"}));
    for (const std::string& line : linesOf(help.out)) EXPECT_LE(line.size(), 100U) << line;
  }
  EXPECT_EQ(shell("weft --version").out, "weft " + nmt::version() + "\n");
  EXPECT_EQ(shell("weft translate -b 5 --dump-config minimal").out, "beam-size: 5\n");
}

TEST_F(Program, HelpHasTheCommonOptionsFirstAndTheArchitectureLast) {
  for (const std::string command : {"train", "translate", "score", "convert"}) {
    const Lines titles = printed("weft " + command + " --help | grep '^[A-Z].*:$'");
    EXPECT_EQ(titles.front(), "Common options:");
    EXPECT_TRUE(titles.back().starts_with("Architecture")) << titles.back();
    EXPECT_EQ(std::set(titles.begin(), titles.end()).size(), titles.size()) << command;
  }
  EXPECT_TRUE(
      mentions(shell("weft translate --help | head -15").out, {"--models", "--target-lang"}));
}

TEST_F(Program, VocabListsWordsByCount) {
  EXPECT_EQ(shell(R"(printf 'b a c\nc , b' | weft vocab -m 5)").out,
            "</s>: 0\n<unk>: 1\nb: 2\nc: 3\n\",\": 4");
}

TEST_F(Program, TrainsWithSentencePieceAndTranslatesFromElsewhere) {
  const Outcome trained = shell(
      "mkdir run && weft train -c toy.yml -m run/m.npz -v run/v.spm run/v.spm "
      "--tied-embeddings-all --quiet=false && mv run moved");
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_EQ(trained.out, "");
  for (const std::string& line : linesOf(trained.err)) EXPECT_TRUE(line.starts_with("[2")) << line;
  const Outcome translated =
      shell(R"(cd / && printf 'a b\nc\n' | weft decode -c "$OLDPWD/moved/m.npz.decoder.yml")");
  EXPECT_EQ(linesOf(translated.out).size(), 2U) << translated.err;

  EXPECT_TRUE(mentions(translated.err, {"] Total time: "}));
}

TEST_F(Program, EveryLineGetsOneLine) {
  train();
  std::string endless;
  for (int i = 0; i < 1200; ++i) endless += "a ";
  const Lines plain = linesOf(translate("a b\nc\n").out);
  const Outcome outcome =
      translate("a b\n\n" + endless + "\n  \nc", "--maxi-batch 1 --mini-batch 2 --format raw");
  const Lines lines = linesOf(outcome.out);
  ASSERT_EQ(lines.size(), 5U) << outcome.err;
  EXPECT_EQ(lines, (Lines{plain.at(0), "", lines[2], "", plain.at(1)}));
  EXPECT_TRUE(mentions(outcome.err, {"Warning: source line 3 is cropped"}));
  EXPECT_EQ(linesOf(shell("weft score -v src.yml trg.yml -t input input").out).size(), 5U);
  EXPECT_EQ(translate("").out, "");
  EXPECT_EQ(translate("\n", "-b 2 --n-best").out,
            "0 |||  ||| F0= 0 ||| 0\n0 |||  ||| F0= 0 ||| 0\n");
}

TEST_F(Program, ScoreNormalizesAndSummarizes) {
  train();
  const auto scores = nmt::Scorer(scoring()).score({"a b", "c"}, {"A B", "C"});
  const std::string score =
      "weft score -v src.yml trg.yml -t <(printf 'a b\\nc') <(printf 'A B\\nC') ";
  EXPECT_NEAR(std::stod(shell(score + "-n").out), scores[0].logProbability / 3, 1e-6);
  const Lines summary = linesOf(shell(score + "--summary ce-mean-words").out);
  ASSERT_EQ(summary.size(), 1U);
  EXPECT_NEAR(std::stod(summary[0]), -(scores[0].logProbability + scores[1].logProbability) / 5,
              1e-5);
}

TEST_F(Program, AnswersALineWhileItsWriterWaits) {
  train();
  const Outcome outcome = shell(R"(coproc weft translate -c model.npz.decoder.yml
for line in "a b" c; do
  echo "$line" >&"${COPROC[1]}"
  read -r -t 60 answer <&"${COPROC[0]}" && echo "$answer"
done)");
  EXPECT_EQ(outcome.out, translate("a b\nc\n").out);
}

TEST_F(Program, OnlyATerminalGetsAProgressBar) {
  const std::string command = "weft train -c toy.yml --quiet=false --no-reload --disp-freq 10";
  const std::string piped = shell(command).err;
  EXPECT_TRUE(mentions(piped, {"words/s"}));
  EXPECT_EQ(piped.find_first_of("\r\033"), std::string::npos);
  if (shell("command -v script").status != 0) GTEST_SKIP() << "no 'script' to lend a terminal";
  const std::string shown = shell("script -qec '" + command + "' /dev/null").out;
  EXPECT_TRUE(mentions(shown, {"[##########          ]  50%  Ep. 1 : Up. 20  "}));
  EXPECT_TRUE(mentions(shown, {" left"}));
}

TEST_F(Program, SigtermSavesAndTheModelsNameAloneResumes) {
  const Outcome stopped = shell(R"(weft train -c toy.yml --after 0e --disp-freq 5 --log train.log &
until grep -qs Cost train.log; do sleep 0.05; done
kill $! && wait $!)");
  EXPECT_EQ(stopped.status, 143);
  const Outcome resumed = shell("weft train -m model.npz --after 1u --quiet=false");
  EXPECT_EQ(resumed.status, 0);
  EXPECT_TRUE(mentions(resumed.err, {"Resuming after update"}));
}

TEST_F(Program, AMistakeGetsOneMessage) {
  train();
  expectOneError(shell("weft tarin"), "no command 'tarin'");
  expectOneError(translate("a\n", "--beam-sise 2"), "did you mean 'beam-size'?");
  expectOneError(translate("a\n", "-m absent.npz"), "cannot read absent.npz");
  expectOneError(translate("a\n", "-m model.npz model.npz --weights 1"),
                 "has 1 entries for 2 models");
  expectOneError(translate("a\n", "-m " + write("junk.npz", "junk")), "junk.npz");
  expectOneError(translate("a\n", "-v src.yml " + write("v.txt", "</s>\n<unk>\n")),
                 "v.txt does not fit");
  expectOneError(translate("a\n", "-i absent"), "cannot read absent");
  expectOneError(translate("a\n", "-o absent/out"), "cannot write absent/out");
  expectOneError(translate("a\nb\xE4r\n"), "stdin:2: this is not UTF-8");
  expectOneError(shell("weft score -v src.yml trg.yml -t train.src " + write("one", "A\n")),
                 "400 lines, but one has 1");
  expectOneError(translate("a\n", "--quiet > /dev/full"), "cannot write stdout");
}

TEST_F(Program, AFailedRunLeavesTheOutputFileAlone) {
  train();
  write("out", "kept");
  EXPECT_EQ(shell("printf 'a\\n\\xff\\n' | weft translate -c model.npz.decoder.yml --mini-batch 1 "
                  "--maxi-batch 1 -o out")
                .status,
            1);
  EXPECT_EQ(contentsOf("out"), "kept");
  EXPECT_EQ(contentsOf("out.partial"), translate("a\n").out);
}

}  // namespace
}  // namespace weft::test
