// What a command writes, and what it must leave alone.
#include "runs.h"

namespace weft::test {
namespace {

class Outputs : public Runs {
 protected:
  void SetUp() override {
    Runs::SetUp();
    train();
    write("in", "a b\nc\n");
    translated = printed(translate + "-i in");
    ASSERT_EQ(translated.size(), 2U);
  }

  const std::string translate = "weft translate -c model.npz.decoder.yml --quiet ";
  Lines translated;
};

TEST_F(Outputs, NeverReplaceWhatTheCommandReadsByAnyPath) {
  printed("weft convert -f model.npz -t model.bin; cp train.trg valid.trg");
  const std::string score = "weft score -m model.npz -t train.src train.trg ";
  const std::string train = "weft train -c toy.yml -m new.npz --after 1u ";
  const std::string validate = train + "--valid-sets train.src valid.trg --valid-metrics bleu ";
  for (const auto& [command, file] : std::vector<std::pair<std::string, std::string>>{
           {translate + "-i in -o ", "in"},
           {translate + "< in -o ", "in"},
           {translate + "-i in --log ", "in"},
           {translate + "-i in -o ", "model.npz"},
           {translate + "-i in -o ", "trg.yml"},
           {translate + "-i in -o ", "model.npz.decoder.yml"},
           {score + "-o ", "train.trg"},
           {score + "-o ", "src.yml"},
           {"weft vocab -i in -o ", "in"},
           {"weft inspect -m model.npz -o ", "model.npz"},
           {"weft convert -f model.bin -g int8 -t ", "model.bin"},
           {train + "--log ", "train.src"},
           {train + "--log ", "toy.yml"},
           {train + "--pretrained-model model.bin --log ", "model.bin"},
           {validate + "--valid-translation-output ", "valid.trg"},
           {validate + "--valid-log ", "src.yml"}}) {
    const std::string before = contentsOf(file);
    printed(
        formatMessage("mkdir -p sub; ln -sf {} soft.{}; ln -f {} hard.{}", file, file, file, file));
    for (const char* way : {"", "sub/../", "soft.", "hard."}) {
      const Outcome outcome = shell((command + way).append(file));
      EXPECT_EQ(outcome.status, 1) << command << way << file;
      EXPECT_TRUE(mentions(outcome.err, {"Error: ", file})) << command;
      ASSERT_TRUE(contentsOf(file) == before) << command << way << file;
    }
  }
}

TEST_F(Outputs, NeverReplaceAReadOnlyFile) {
  for (const std::string& command : {translate + "-i in -o ", translate + "-i in --log ",
                                     std::string("weft convert -f model.npz -t ")}) {
    const Outcome outcome =
        shell("rm -f own.bin; echo mine > own.bin; chmod 444 own.bin; " + command + "own.bin");
    EXPECT_TRUE(mentions(outcome.err, {"Error: ", "own.bin", "read-only"}));
    EXPECT_EQ(contentsOf("own.bin"), "mine\n");
  }
}

TEST_F(Outputs, FollowALinkThatTheUserNames) {
  printed(
      "mkdir store; ln -s store/out dangling; cp model.npz store; ln -s store/model.npz link.npz");
  EXPECT_EQ(printed(translate + "-i in -o dangling; test -L dangling && cat store/out"),
            translated);
  printed("weft train -c toy.yml -m link.npz --after 1u && test -L link.npz");
  EXPECT_NE(weightsIn("store/model.npz"), weightsIn("model.npz"));
}

TEST_F(Outputs, AppendToTheStandardOutputByAnyName) {
  for (const char* name : {"-", "stdout", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}) {
    EXPECT_EQ(printed("echo old > all; " + translate + "-i - -o " + name + " < in >> all; cat all"),
              Lines{"old"} + translated)
        << name;
  }
}

TEST_F(Outputs, AreCompressedAsTheirNamesSay) {
  EXPECT_EQ(printed(translate + "-i in -o out.gz; gzip -dc out.gz"), translated);
  EXPECT_EQ(printed(translate + "-i in -o out.zst; zstd -dc --format=zstd out.zst"), translated);
  EXPECT_EQ(printed("weft vocab -i in -o v.txt.gz; gzip -dc v.txt.gz | wc -l"), Lines{"5"});
  for (const char* runs : {"1", "2"})
    EXPECT_EQ(
        printed(translate + "-i in -o out --log log.gz; gzip -dc log.gz | grep -c 'Total time'"),
        Lines{runs});
}

TEST_F(Outputs, KeepTheFinishedLinesOfAFailedRun) {
  write("bad", "a b\nc\n\xFF\n");
  const Outcome outcome = shell("cat bad | " + translate + "-o out.gz");
  EXPECT_TRUE(mentions(outcome.err, {":3: ", "out.partial.gz"}));
  EXPECT_EQ(printed("test ! -e out.gz && gzip -dc out.partial.gz"), translated);
}

TEST_F(Outputs, HavePrivateDraftsThatNoSignalLeavesBehind) {
  for (const char* signal : {"INT", "TERM", "HUP"}) {
    const Lines seen = printed(
        "rm -rf pipe dir; mkfifo pipe; mkdir dir; echo old > dir/out; exec 3<> pipe; set -m\n" +
        translate +
        "-o dir/out < pipe &\n"
        "until compgen -G 'dir/.weft*' > /dev/null; do sleep 0.02; done\n"
        "stat -c %a dir/.weft*; kill -" +
        signal + " $!; wait $!; ls -A dir; cat dir/out");
    EXPECT_EQ(seen, (Lines{"700", "out", "old"})) << signal;
  }
}

TEST_F(Outputs, HoldUsersTextOnlyWhereItIsAskedFor) {
  const std::string logging = "weft translate -c model.npz.decoder.yml -i in ";
  for (const char* part : {"Best translation", "[config]"})
    EXPECT_FALSE(mentions(shell(logging).err, {part}));
  EXPECT_TRUE(
      mentions(shell(logging + "--quiet-translation=false").err, {"Best translation 1 : "}));
  writeValidationSet();
  train({"--after", "41u", "--valid-metrics", "bleu", "--log", "train.log"});
  EXPECT_TRUE(logged("Best translation").empty());
  EXPECT_FALSE(logged("[config]").empty());
}

}  // namespace
}  // namespace weft::test
