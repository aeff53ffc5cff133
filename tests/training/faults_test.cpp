// Whatever happens to a run, its work stays.
#include "runs.h"

namespace weft::test {
namespace {

class Faults : public Runs {
 protected:
  // An epoch has 5 batches in 3 pools, so one checkpoint comes with its last batch.
  static constexpr const char* kRun =
      "weft train -c ../toy.yml --relative-paths --mini-batch 80 --maxi-batch 2 --after 12u "
      "--save-freq 5 "
      "--transformer-dropout 0.1 --exponential-smoothing --valid-freq 4 --keep-best --cpu-threads "
      "1";

  /// The files of two folders, but for the curves, which have times.
  static testing::AssertionResult areSame(const std::string& a, const std::string& b) {
    const Outcome outcome = shell("diff -r -x '*.html' -x '*.tsv' " + a + ' ' + b);
    return outcome.status == 0 ? testing::AssertionSuccess()
                               : testing::AssertionFailure() << outcome.out;
  }

  static std::string untilLogged(const std::string& part) {
    return "until grep -qs '" + part + "' train.log; do sleep 0.02; done\n";
  }
};

TEST_F(Faults, AKillAtAnyStepOfAnySaveChangesNoFile) {
  writeValidationSet();
  printed(std::string("mkdir unbroken && cd unbroken && ") + kRun);
  const std::string killer =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/libkiller.so";
  int kills = 0;
  for (;; ++kills) {
    const Outcome killed =
        shell("rm -rf run; mkdir run; cd run; KILL_AT=" + std::to_string(kills + 1) +
              " LD_PRELOAD='" + killer + "' " + kRun + "; exit $?");
    if (killed.status != 137) break;
    printed(std::string("cd run && ") + kRun);
    ASSERT_TRUE(areSame("run", "unbroken")) << "after rename " << kills;
  }
  EXPECT_GT(kills, 80);
}

TEST_F(Faults, AModelOfAnotherArchitectureIsNotResumed) {
  printed("weft train -c toy.yml --after 1u && cp model.npz before.npz");
  for (const std::string other : {"--dim-emb 64", "--task transformer-base"}) {
    EXPECT_TRUE(mentions(shell("weft train -c toy.yml --after 2u " + other).err,
                         {"model.npz exists and has another architecture", "--no-reload"}));
  }
  printed("cmp model.npz before.npz");
}

TEST_F(Faults, TheEndOfAnEpochIsLoggedUnderThatEpoch) {
  writeValidationSet();
  train({"--mini-batch", "80", "--after", "2e", "--valid-freq", "1e", "--log", "train.log"});
  EXPECT_EQ(logged("[valid] Ep. 1 : Up. 5 ").size(), 1U);
  EXPECT_EQ(logged("[valid] Ep. 2 : Up. 10 ").size(), 1U);
  EXPECT_EQ(logged("Ep. 3").size(), 0U);
}

TEST_F(Faults, KillsAtRandomMomentsChangeNoBit) {
  const std::string run =
      "weft train -c toy.yml --after 400u --save-freq 7 --overwrite --maxi-batch 4 "
      "--transformer-dropout 0.1 -v v.spm v.spm --sentencepiece-alphas 0.2 0.2 ";
  printed(run + "-m unbroken.npz");
  // Without --foreground, timeout kills itself too, and does not wait until the model's lock is
  // free.
  printed(
      "RANDOM=1; for i in $(seq 25); do timeout --foreground -s KILL "
      "0.$((RANDOM % 90 + 10))e-1 " +
      run + "; done; " + run);
  for (const std::string suffix : {"", ".optimizer.npz"})
    EXPECT_TRUE(contentsOf("model.npz" + suffix) == contentsOf("unbroken.npz" + suffix)) << suffix;
}

TEST_F(Faults, ASignalSavesFirstEvenIfItComesTwice) {
  for (const auto& [signal, status] : {std::pair("TERM", 143), {"INT", 130}, {"HUP", 129}}) {
    const std::string kill = formatMessage("kill -{} $!; kill -{} $!; wait $!", signal, signal);
    EXPECT_EQ(shell("rm -f model.* train.log; weft train -c toy.yml --after 0e --disp-freq 5 --log "
                    "train.log &\n" +
                    untilLogged("Cost") + kill)
                  .status,
              status);
    const std::string stopped = logged("Stopping after update ").at(0);
    EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"),
                         {"\nbatches: " + stopped.substr(stopped.rfind(' ') + 1) + '\n'}));
  }
}

TEST_F(Faults, AClosedLogPipeCostsNoWork) {
  const std::string run = "weft train -c toy.yml --quiet=false --disp-freq 1 --log train.log ";
  EXPECT_EQ(
      shell(run + "--after 0e 2> >(:) &\n" + untilLogged("Up. 20") + "kill $!; wait $!").status,
      143);
  EXPECT_TRUE(std::filesystem::exists("model.npz.optimizer.npz"));
}

TEST_F(Faults, RunningOutOfMemoryCostsNoWork) {
  printed(
      "for s in src trg; do line=$(cat train.$s{,,,,} | xargs -s 99999); yes $line | head -n 16 >> "
      "train.$s; done");
  const Outcome outcome = shell(
      "prlimit --data=150000000 weft train -c toy.yml --max-length 9000 --shuffle none "
      "--maxi-batch 1 --cpu-threads 1");
  EXPECT_TRUE(mentions(outcome.err, {"Error: ", "memory"}));
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"), {"\nbatches: 25\n"}));
}

TEST_F(Faults, ASignalIsHeardWhileThePipeIsSilent) {
  train({"-m", "other.npz", "--after", "1u"});
  const Outcome outcome = shell(
      "mkfifo pipe; exec 3<> pipe; paste train.src train.trg >&3\n"
      "weft train -c toy.yml -t stdin --maxi-batch 1 --disp-freq 25 --log train.log < pipe &\n" +
      untilLogged("Up. 25") + "sleep 0.1; kill $!; wait $!");
  EXPECT_EQ(outcome.status, 143);
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"), {"\nbatches: 25\n"}));
}

TEST_F(Faults, AnInterruptedValidationIsMadeUpFor) {
  writeValidationSet();
  const Lines flags = {"--valid-freq", "10", "--exponential-smoothing", "--log", "train.log"};
  {
    nmt::Trainer trainer(training(flags));
    EXPECT_FALSE(trainer.run([&] { return trainer.progress().updates == 10; }));
  }
  EXPECT_TRUE(logged("[valid]").empty());
  train(flags);
  EXPECT_EQ(logged("[valid] Ep. 1 : Up. 10 ").size(), 1U);
  train(flags + Lines{"-m", "unbroken.npz"});
  EXPECT_TRUE(contentsOf("model.npz.optimizer.npz") == contentsOf("unbroken.npz.optimizer.npz"));
}

TEST_F(Faults, AFullDiskLeavesTheLastCheckpointWhole) {
  const std::string run = "weft train -c ../toy.yml --relative-paths --after ";
  printed("mkdir run; cd run; " + run + "5u; cp -r . ../before");
  const Outcome outcome = shell("cd run; ulimit -f 64; " + run + "9u");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.err, {"cannot save model.npz", "File too large"})) << outcome.err;
  EXPECT_TRUE(areSame("run", "before"));
}

TEST_F(Faults, TwoRunsCannotWriteOneModel) {
  {
    const nmt::Trainer first(training());
    EXPECT_ERROR(train({"-m", "./model.npz"}), "another run is training ./model.npz");
    EXPECT_EQ(shell("weft train -c toy.yml").status, 1);
    train({"-m", "other.npz", "--after", "1u"});
  }
  EXPECT_NO_THROW(train());
}

TEST_F(Faults, AChangedCorpusStartsANewEpoch) {
  train({"--after", "10u"});
  printed("gzip -k train.src");
  train({"--after", "12u", "-t", "train.src.gz", "train.trg", "--log", "train.log"});
  EXPECT_TRUE(logged("has changed").empty());
  printed("sed -i '399s/^/a /' train.src");
  train({"--after", "15u", "--log", "train.log"});
  EXPECT_EQ(logged("the corpus has changed").size(), 1U);
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"),
                       {"epochs: 2\nbatches: 15\nbatches-epoch: 3\n"}));
}

TEST_F(Faults, ABadLineLateInTheCorpusCostsNoWork) {
  writeForEachLine("points", diagonal);
  printed("sed -i '390s/.*/9-9/' points");
  EXPECT_ERROR(train({"--guided-alignment", "points", "--shuffle", "none", "--maxi-batch", "1"}),
               "points:390: ");
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"), {"\nbatches: 24\n"}));
}

TEST_F(Faults, AnUpdateThatIsNotFiniteIsSkippedAlsoAcrossAResume) {
  printed("yes 1 | head -n 400 | sed '40s/.*/1e30/' > weights");
  const Lines flags = {
      "--data-weighting",       "weights", "--shuffle", "none", "--maxi-batch", "1",
      "--exponential-smoothing"};
  train(flags + Lines{"-m", "unbroken.npz", "--after", "9u", "--log", "train.log"});
  EXPECT_EQ(logged("Skipping update 3,").size(), 1U);
  train(flags + Lines{"--after", "2u"});
  const Floats before = weightsIn("model.npz");
  train(flags + Lines{"--after", "3u"});
  EXPECT_EQ(weightsIn("model.npz"), before);
  train(flags + Lines{"--after", "9u"});
  EXPECT_TRUE(contentsOf("model.npz") == contentsOf("unbroken.npz"));
}

TEST_F(Faults, RuinedParametersNeverReplaceACheckpoint) {
  train();
  const Floats before = weightsIn("model.npz");
  for (const char* limit : {"44u", "99u"}) {
    EXPECT_ERROR(train({"--after", limit, "-l", "1e30", "--save-freq", "2"}), "training diverged");
    EXPECT_EQ(weightsIn("model.npz"), before);
  }
}

}  // namespace
}  // namespace weft::test
