// Training adapters, and tuning language models.
#include <iterator>
#include <sstream>

#include "runs.h"

namespace weft::test {
namespace {

class Lora : public Runs {
 protected:
  static constexpr const char* kWeights = "/adapter_model.safetensors";

  /// Into `base`. The toy task's own model stands for Marian's form.
  void takeBase(const std::string& name) {
    const bool isToy = name.starts_with("toy");
    if (isToy) {
      train({"-m", "base.npz", "--after", "10u", "--transformer-decoder-autoreg",
             name == "toy" ? "self-attention" : "rnn"});
    } else {
      printed("rm -rf base; cp -r '" + projectFile("tests/pytorch/" + name) + "' base");
    }
    base = isToy ? "base.npz" : "base";
    const bool hasLanguages = name.starts_with("language") || name.ends_with("nllb");
    languages = hasLanguages ? " --source-lang en --target-lang de " : " ";
    if (name.starts_with("language")) languages += "--prompt '{text}' ";
    printed("head -12 train.src > few.src; head -12 train.trg > few.trg");
  }

  std::string tuning(const std::string& flags) const {
    return "weft train --quiet -t few.src few.trg --mini-batch 4 -l 0.02 --seed 3 "
           "--pretrained-model " +
           base + languages + flags;
  }
  std::string adapting(const std::string& flags) const { return tuning("--lora-rank 4 " + flags); }
  static nmt::Trainer trainerWith(const std::string& flags) {
    std::istringstream words(
        "--pretrained-model base --lora-rank 2 --target-lang de -m out --quiet " + flags);
    return nmt::Trainer(nmt::Options::fromArguments(
        nmt::Command::train, Lines(std::istream_iterator<std::string>(words), {})));
  }
  static double cost(const std::string& flags) {
    return std::stod(
        printed("weft score -t few.src few.trg --summary ce-mean-words -m " + flags).at(0));
  }
  static bool areSame(const std::string& a, const std::string& b) {
    return contentsOf(a + kWeights) == contentsOf(b + kWeights);
  }
  std::string errorOf(const std::string& command) const {
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 1) << command;
    return outcome.err;
  }

  std::string base, languages;
};

class LoraOfFamily : public Lora, public testing::WithParamInterface<std::string> {};

TEST_P(LoraOfFamily, LearnsResumesAndMerges) {
  takeBase(GetParam());
  const std::string before = joined(printed("find " + base + " -type f | sort | xargs cksum"));
  printed(adapting("-m same -l 0 --after 1u"));
  EXPECT_EQ(cost("same"), cost(base + languages));

  const std::string flags =
      "--lora-dropout 0.05 --exponential-smoothing --valid-sets few.src few.trg --valid-freq 10 "
      "--valid-metrics ce-mean-words chrf -b 1 --keep-best --log train.log ";
  printed(adapting(flags + "-m parts/ --after 7u") +
          " && weft train -m parts/ --after 30u && rm train.log && " +
          adapting(flags + "-m whole --after 30u"));
  EXPECT_TRUE(areSame("parts", "whole"));
  EXPECT_LT(cost("whole"), 0.85 * cost("same"));
  EXPECT_NEAR(validated("ce-mean-words"), cost("whole"), 1e-3);
  EXPECT_TRUE(areSame("whole.best-ce-mean-words", "whole"));
  EXPECT_EQ(joined(printed("find " + base + " -type f | sort | xargs cksum")), before);

  const Lines translations = printed("weft translate -m whole < few.src");
  EXPECT_EQ(printed("weft translate -m " + base + " --adapter whole < few.src"), translations);
  const double adapted = cost("whole");
  printed("mkdir own && weft convert -f whole -t own/merged.bin && rm -r whole " + base);
  EXPECT_NEAR(cost("own/merged.bin"), adapted, 1e-5);
  EXPECT_EQ(printed("weft translate -m own/merged.bin < few.src"), translations);
}

INSTANTIATE_TEST_SUITE_P(Each, LoraOfFamily,
                         testing::Values("language/llama", "language/gemma3", "families/nllb",
                                         "folders/t5-tied", "folders/marian-separate-half", "toy",
                                         "toy-recurrent"));

TEST_F(Lora, TheBaseStaysInItsTypeAndOutOfTheCheckpoint) {
  takeBase("language/llama");
  nmt::Trainer trainer = trainerWith(
      "--lora-targets q_proj,v_proj -t few.src few.trg --valid-sets few.src few.trg "
      "--valid-metrics bleu --after 2u");
  trainer.run();
  size_t trained = 0;
  for (const Expr& parameter : *trainer.graph()->params()) {
    trained += parameter->trainable() ? 1 : 0;
    EXPECT_EQ(parameter->storedType(), parameter->trainable() ? Type::float32 : Type::bfloat16)
        << parameter->name();
  }
  EXPECT_EQ(trained, 8U);
  for (const io::Item& item : io::loadItems("out.optimizer.npz"))
    EXPECT_FALSE(item.name.starts_with("weft_value:") || item.name.starts_with("weft_bfloat16:"));
  EXPECT_EQ(printed("ls out"),
            (Lines{"adapter_config.json", "adapter_model.safetensors", "weft_settings.json"}));
}

TEST_F(Lora, PartsCheckpointingAndThreadsChangeNothing) {
  takeBase("language/llama");
  const std::string flags = "--after 4u --mini-batch 12 --optimizer sgd -l 0.1 --lora-dropout 0.1 ";
  printed(adapting(flags + "-m plain"));
  const Floats plain = weightsIn(std::string("plain") + kWeights);
  for (const char* more : {"--optimizer-delay 3", "--gradient-checkpointing", "--cpu-threads 1"}) {
    printed(adapting(flags + "-m other --no-reload " + more));
    EXPECT_VALUES(weightsIn(std::string("other") + kWeights), plain, {.atol = 1e-5}) << more;
  }
  printed(adapting(flags + "-m other --no-reload -g bfloat16"));
  EXPECT_FALSE(areSame("other", "plain"));
  EXPECT_NEAR(cost("other"), cost("plain"), 0.1 * (cost(base + languages) - cost("plain")));
}

TEST_F(Lora, ALargeBatchIsTakenInPartsThatFitTheWorkspace) {
  takeBase("language/llama");
  const auto costsAndPeak = [](const char* workspace) {
    // These prompts have no beginning in common.
    nmt::Trainer trainer = trainerWith(
        "-t train.src train.trg --seed 1 --mini-batch 100 --chat false --prompt {text}" +
        std::string(100, '.') + " -w " + workspace);
    Floats costs;
    for (int i = 0; i < 3; ++i)
      costs.push_back(static_cast<float>(trainer.step().value_or(nmt::Update()).cost));
    return std::pair(costs, trainer.graph()->allocator()->peak() >> 20);
  };
  const auto [inOne, large] = costsAndPeak("2048");
  const auto [inParts, small] = costsAndPeak("4");
  EXPECT_VALUES(inParts, inOne, {.rtol = 1e-4});
  EXPECT_GT(large, 12U);
  EXPECT_LT(small, 6U);
}

TEST_F(Lora, AQuantizedBaseTrainsAsItsValuesDo) {
  train({"-m", "wide.npz", "--after", "10u", "--dim-emb", "64", "--transformer-dim-ffn", "128"});
  takeBase("toy");
  for (const std::string type : {"int8", "int4"}) {
    printed("weft convert -f wide.npz -t small.bin -g " + type +
            " && weft convert -f small.bin -t values.npz");
    const std::string flags =
        "--after 20u -l 0.005 --no-reload --valid-sets few.src few.trg --valid-metrics chrf "
        "--save-best-only=false ";
    base = "small.bin";
    printed(adapting(flags + "-m of-small"));
    base = "values.npz";
    printed(adapting(flags + "-m of-values"));
    // The tables are held in 16 bits, and a longer run would blow that difference up.
    EXPECT_NEAR(cost("of-small -g float32"), cost("of-values"), 0.01 * cost("of-values")) << type;
    EXPECT_LT(cost("of-small"), 0.9 * cost("small.bin")) << type;
  }
}

TEST_F(Lora, AKillAtAnyStepOfASaveChangesNoFile) {
  takeBase("toy");
  const std::string run = adapting(
      "-m out -v src.yml trg.yml --after 4u --save-freq 2 --valid-sets few.src few.trg "
      "--keep-best");
  const std::string fresh = "rm -rf out out.*; ";
  printed(run + " && mkdir unbroken && mv out out.* unbroken");
  const std::string killer =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/libkiller.so";
  int kills = 0;
  for (;; ++kills) {
    const std::string killed =
        formatMessage("{}KILL_AT={} LD_PRELOAD='{}' {}; exit $?", fresh, kills + 1, killer, run);
    if (shell(killed).status != 137) break;
    printed(run +
            " && rm -rf again && mkdir again && mv out out.* again && diff -r -x '*.html' -x "
            "'*.tsv' again unbroken");
    ASSERT_FALSE(HasFailure()) << "after rename " << kills;
  }
  EXPECT_GT(kills, 40);
}

TEST_F(Lora, MistakesAreErrorsThatLoseNothing) {
  takeBase("language/llama");
  printed(adapting("-m out --after 1u") + " && cp -r out kept");
  for (const auto& [flags, cause] : std::vector<std::pair<std::string, std::string>>{
           {"-m new.npz", "an adapter is a folder"},
           {"-m few.src", "it is a file"},
           {"-m base", "it holds a whole model"},
           {"-m new --lora-targets wq", "no linear map 'wq'; they have down_proj, gate_proj"},
           {"-m new --lora-rank 100", "is only 16 x 24"},
           {"-m new --pretrained-model out", "out is an adapter itself"},
           {"-m new --pretrained-model ''", "needs a 'pretrained-model'"},
           {"-m new.npz --lora-rank 0 --lora-alpha 2", "need a 'lora-rank'"},
           {"-m out --lora-rank 3", "another 'lora-rank'"},
           {"-m out --lora-alpha 1", "another 'lora-alpha'"},
           {"-m out --lora-targets q_proj", "another 'lora-targets'"},
           {"-m out --log out/adapter_config.json", "cannot write out/adapter_config.json"}})
    EXPECT_TRUE(mentions(errorOf(adapting("--after 2u " + flags)), {cause})) << flags;
  printed("diff -r out kept");
  printed(adapting("-m other --seed 4 --after 1u") + " && cp other/* out");
  EXPECT_TRUE(mentions(errorOf(adapting("-m out --after 2u")), {"out has been replaced"}));

  train({"-m", "base.npz", "--type", "s2s", "--dim-rnn", "8", "--after", "1u"});
  base = "base.npz";
  languages = " ";
  EXPECT_TRUE(mentions(errorOf(adapting("-m new")), {"needs a Transformer"}));
}

TEST_F(Lora, AWholeLanguageModelCanBeTunedFromAnAdapter) {
  takeBase("language/qwen3");
  const double before = cost(base + languages);
  printed(adapting("-m out --after 10u"));
  base = "out";
  printed(tuning("-m same.npz -l 0 --after 1u") + " && " + tuning("-m parts.npz --after 4u") +
          " && " + tuning("-m parts.npz --after 20u") + " && " +
          tuning("-m whole.npz --after 20u"));
  EXPECT_NEAR(cost("same.npz"), cost("out"), 1e-4);
  printed("rm -r base out");
  EXPECT_EQ(weightsIn("parts.npz"), weightsIn("whole.npz"));
  EXPECT_LT(cost("whole.npz"), 0.5 * before);
}

}  // namespace
}  // namespace weft::test
