// Real mpirun on this machine, over shared memory and loopback, and the emulation's two GPUs.
#include "runs.h"

namespace weft::test {
namespace {

class Teams : public Runs {
 protected:
  // SGD, since Adam blows up the rounding of gradients that are zero.
  static constexpr const char* kTrain =
      "weft train -c toy.yml --optimizer sgd -l 0.1 --after 20u --maxi-batch 4 "
      "--transformer-dropout 0.1 --exponential-smoothing ";

  void SetUp() override {
    Runs::SetUp();
    if (!hasMpi()) GTEST_SKIP() << "Open MPI is not installed";
  }

  static std::string onEmulatedGpus() {
    return "export WEFT_GPU_MODULE='" + beside("../lib/libemulated_gpu.so") + "'; ";
  }
};

TEST_F(Teams, GiveTheResultOfOneProcessWithTheWholeBatch) {
  writeValidationSet();
  writeForEachLine("points", diagonal);
  const std::string run = kTrain + std::string(
                                       "--guided-alignment points --valid-freq 8 --valid-metrics "
                                       "perplexity chrf --embedding-fix-trg --disp-freq 10 ");
  // With 133, an epoch ends on a batch that leaves ranks without a sentence.
  for (const auto& [count, each] : {std::pair(2, 8), {3, 133}}) {
    printed("rm -f model.* one.* train.log; " + run + "-m one.npz --log one.log --mini-batch " +
            std::to_string(count * each));
    printed(ranks(count) + run + "--log train.log --optimizer-delay 2 --mini-batch " +
            std::to_string(each));
    EXPECT_VALUES(weightsIn("model.npz"), weightsIn("one.npz"), {.atol = 1e-5});
    const std::string figures = "sed -nE 's/^.{22}|: Time.*s //g; /valid]|Cost/p' ";
    EXPECT_TRUE(areAlike(printed(figures + "train.log"), printed(figures + "one.log"), 1e-3));
  }
}

TEST_F(Teams, TrainTheAdapterOfOneProcess) {
  writeValidationSet();
  train();
  printed("weft convert -f model.npz -t small.bin -g int8");
  const std::string run = kTrain + std::string("--pretrained-model small.bin --lora-rank 2 ");
  printed(run + "-m one --mini-batch 12");
  printed(ranks(2) + run + "-m two --mini-batch 6 --after 9u && " + ranks(3) + run +
          "-m two --mini-batch 4");
  EXPECT_VALUES(weightsIn("two/adapter_model.safetensors"),
                weightsIn("one/adapter_model.safetensors"), {.atol = 1e-5});
}

TEST_F(Teams, RoundTheWeightsAsOneProcessDoes) {
  const std::string run = kTrain + std::string("--quantize-bits 4 --after 6u ");
  printed(run + "-m one.npz --mini-batch 12");
  printed(ranks(2) + run + "--mini-batch 6");
  for (const std::string suffix : {"", ".optimizer.npz"})
    EXPECT_VALUES(weightsIn("model.npz" + suffix), weightsIn("one.npz" + suffix), {.atol = 1e-5});
}

TEST_F(Teams, ACheckpointResumesOnAnotherNumberOfRanks) {
  const std::string run =
      kTrain + std::string("--optimizer adam --optimizer-params 0.9 0.98 1e-3 -l 0.01 ");
  printed(run + "-m one.npz --mini-batch 12");
  printed(ranks(2) + run + "--mini-batch 6 --after 5u && " + ranks(3) + run +
          "--mini-batch 4 --after 13u && " + run + "--mini-batch 12");
  for (const std::string suffix : {"", ".optimizer.npz"})
    EXPECT_VALUES(weightsIn("model.npz" + suffix), weightsIn("one.npz" + suffix), {.atol = 1e-5});
}

TEST_F(Teams, RankZeroAloneReadsThePipe) {
  printed(kTrain +
          std::string("-m one.npz --after 1u && rm one.* && paste train.src train.trg | ") +
          kTrain + "-m one.npz -t stdin");
  printed("paste train.src train.trg | " + ranks(2) + kTrain + "-t stdin --mini-batch 8");
  EXPECT_VALUES(weightsIn("model.npz"), weightsIn("one.npz"), {.atol = 1e-5});
}

TEST_F(Teams, ARankThatDiesEndsTheJobAndOneThatIsSignalledSavesIt) {
  const std::string run = ranks(2) +
                          R"(sh -c 'echo $$ > pid$OMPI_COMM_WORLD_RANK; exec "$0" "$@"' )" +
                          kTrain + "--overwrite --save-freq 3 --disp-freq 10 ";
  for (const char* fate : {"-KILL $(cat pid1)", "-KILL $(cat pid0)", "-TERM $(cat pid1)"}) {
    const Outcome outcome = shell("rm -f train.log; timeout 60 " + run +
                                  "--after 0e --log train.log &\n"
                                  "until grep -qs Cost train.log; do sleep 0.02; done; kill " +
                                  fate + "; wait $!");
    EXPECT_EQ(outcome.status, fate[1] == 'K' ? 137 : 143) << outcome.err;
  }
  const std::string stopped = logged("Stopping after update ").at(0);
  const std::string limit =
      "--after " + std::to_string(std::stoi(stopped.substr(stopped.rfind(' '))) + 2);
  printed(run + limit + " && " + run + limit + " --save-freq 0 -m unbroken.npz");
  EXPECT_TRUE(contentsOf("model.npz.optimizer.npz") == contentsOf("unbroken.npz.optimizer.npz"));
}

TEST_F(Teams, AnErrorOfOneEndsAll) {
  const Outcome outcome =
      shell("timeout 60 " + ranks(1) + kTrain + ": -n 1 " + kTrain + "-v absent.yml trg.yml");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.err, {"cannot read absent.yml"}));
}

TEST_F(Teams, AnyGraphProgramCanJoin) {
  const Lines alone = printed("example_data_parallel");
  ASSERT_GT(alone.size(), 2U);
  EXPECT_TRUE(areAlike(printed(ranks(3) + "example_data_parallel"), alone, 1e-4));
}

TEST_F(Teams, AProgramMayUseMpiItself) {
  EXPECT_EQ(printed("timeout 60 " + ranks(2) + "own_mpi"), Lines{"3 60"});
}

class MpichTeams : public Teams {
 protected:
  void SetUp() override {
    Teams::SetUp();
    if (shell("command -v mpiexec.mpich").status != 0 ||
        !std::filesystem::exists(beside("../lib/mpich")))
      GTEST_SKIP() << "MPICH is not installed";
  }

  static std::string hydra(const std::string& flags = "") {
    return "timeout 60 mpiexec.mpich -launcher fork -hosts 127.0.0.1 -localhost "
           "127.0.0.1 " +
           flags + " -n 2 ";
  }
  static std::string trainWithItsModule() {
    return "env UCX_TLS=self,sm LD_PRELOAD='" + beside("../lib/mpich/libweft.so") + "' " + kTrain;
  }
};

// With -pmi-port the launcher tells a process its rank in other variables.
TEST_F(MpichTeams, TrainOneModel) {
  printed(kTrain + std::string("-m one.npz"));
  for (const char* flags : {"", "-pmi-port"}) {
    printed("rm -f model.*; " + hydra(flags) + trainWithItsModule() + "--mini-batch 8");
    EXPECT_VALUES(weightsIn("model.npz"), weightsIn("one.npz"), {.atol = 1e-5}) << flags;
  }
}

TEST_F(MpichTeams, AnErrorOfOneEndsAll) {
  const Outcome outcome = shell(hydra() + trainWithItsModule() + ": -n 1 " + trainWithItsModule() +
                                "-v absent.yml trg.yml");
  EXPECT_TRUE(outcome.status != 0 && outcome.status != 124) << outcome.status;
  EXPECT_TRUE(mentions(outcome.err, {"cannot read absent.yml"}));
}

TEST_F(MpichTeams, AnotherMpisLauncherIsRefused) {
  for (const auto& [command, library] :
       {std::pair(hydra() + kTrain, "Open MPI"), {ranks(2) + trainWithItsModule(), "MPICH"}}) {
    const Outcome outcome = shell(command);
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(mentions(outcome.err, {"at least 2 processes", library}));
    EXPECT_FALSE(std::filesystem::exists("model.npz"));
  }
}

TEST_F(Teams, GpusWorkTogetherInAProcessAndAcrossProcesses) {
  const std::string run = kTrain + std::string("--after 4u --dec-depth 1 ");
  printed(run + "-m one.npz");
  printed(onEmulatedGpus() + run + "--mini-batch 8 --devices 0 1 --after 2u && " + ranks(2) + run +
          "--mini-batch 8 --devices all");
  EXPECT_VALUES(weightsIn("model.npz"), weightsIn("one.npz"), {.atol = 1e-5});
  const Outcome failed = shell(onEmulatedGpus() + run + "--devices 0 5");
  EXPECT_EQ(failed.status, 1);
  EXPECT_TRUE(mentions(failed.err, {"cannot use GPU 5"}));
}

}  // namespace
}  // namespace weft::test
