// Adapters that PEFT saved, against what tests/pytorch/make_adapters.py had it compute.
#include <weft/nn/low_rank.h>
#include <weft/operators.h>

#include <nlohmann/json.hpp>

#include "runs.h"

namespace weft::test {
namespace {

class Adapters : public Runs {
 protected:
  static constexpr const char* kPairs = " -t train.src train.trg --target-lang de";

  /// Into the folders `adapter` and `base`.
  static void copy(const std::string& name) {
    const std::string all = "'" + projectFile("tests/pytorch") + "'/";
    printed("rm -rf adapter base; cp -r " + all + "adapters/" + name + " adapter");
    printed("cp -r " + all + configOf()["base_model_name_or_path"].get<std::string>() + " base");
  }
  static nlohmann::json configOf() {
    return nlohmann::json::parse(contentsOf("adapter/adapter_config.json"));
  }
  static void configure(const nlohmann::json& changes) {
    nlohmann::json config = configOf();
    config.update(changes);
    write("adapter/adapter_config.json", config.dump());
  }

  static nmt::SentencePairs batch() {
    nmt::SentencePairs pairs;
    for (const nmt::Sentence& words : {nmt::Sentence{5, 3, 7, 4, 10}, {6, 10}, {9, 8, 10}})
      pairs.source.add(words);
    for (const nmt::Sentence& words : {nmt::Sentence{4, 10}, {3, 9, 5, 10}, {7, 7, 10}})
      pairs.target.add(words);
    return pairs;
  }
  static Floats costsOf(const std::string& model, const std::string& adapter = "") {
    nmt::Options options(nmt::Command::score);
    options.set("adapter", adapter);
    const Graph graph = makeGraph({.inference = true});
    return run(nmt::loadModel(model, graph, options)->costs(graph, batch()));
  }
  static Floats expected(const std::string& name = "costs") {
    return weightsIn("adapter/expected.safetensors", name);
  }
  static Lines scores(const std::string& flags) { return printed("weft score " + flags + kPairs); }
  static std::string errorOf(const std::string& flags = "-m base --adapter adapter") {
    const Outcome outcome = shell("weft score " + flags + kPairs);
    EXPECT_EQ(outcome.status, 1) << flags;
    return outcome.err;
  }
};

class SavedByPeft : public Adapters, public testing::WithParamInterface<std::string> {};

TEST_P(SavedByPeft, GivesItsCostsBesideTheBaseAndMergedIntoIt) {
  copy(GetParam());
  EXPECT_VALUES(costsOf("base", "adapter"), expected(), {.atol = 2e-4});
  printed("weft convert -f base --adapter adapter -t merged");
  EXPECT_EQ(costsOf("merged"), costsOf("base", "adapter"));
  printed("weft convert -f base --adapter adapter -t merged.bin");
  EXPECT_EQ(costsOf("merged.bin"), costsOf("merged"));
  printed("weft convert -f base -t base.npz");
  EXPECT_VALUES(costsOf("base.npz", "adapter"), expected(), {.atol = 2e-4});
}

INSTANTIATE_TEST_SUITE_P(Each, SavedByPeft,
                         testing::Values("llama", "gemma3", "multimodal", "t5", "marian", "nllb",
                                         "patterns", "dora", "biases", "tables", "whole-modules"));

class TrainedByPeft : public SavedByPeft {};

// The gradients are saved in place of the values, which checks the names in the file too.
TEST_P(TrainedByPeft, HasItsGradientsAndIsSavedUnderItsNames) {
  copy(GetParam());
  const bool hasTargets = GetParam() == "multimodal";
  nmt::Options options = nmt::Options::fromArguments(
      nmt::Command::train,
      Lines{"--pretrained-model", "base", "-m", "adapter", "--lora-rank", "2", "--lora-alpha", "3",
            "-t", "train.src", "train.trg", "--quiet", "--source-lang", "en", "--target-lang",
            "de"} +
          (hasTargets ? Lines{"--lora-targets", "q_proj", "down_proj"} : Lines()));
  nmt::Trainer trainer(options);
  const Graph graph = trainer.graph();
  // Only the model is needed of this, and the trainer's graph has its parameters.
  const Ptr<nmt::Model> model = nmt::loadModel("base", makeGraph(), options);
  const Expr costs = model->costs(graph, batch());
  graph->backward(costs);
  Floats values;
  costs->val()->get(values);
  EXPECT_VALUES(values, expected(), {.atol = 2e-4});

  for (const Expr& parameter : *graph->params()) {
    ASSERT_EQ(parameter->trainable(), nn::LowRank::isPart(parameter->name())) << parameter->name();
    if (parameter->trainable()) parameter->val()->copyFrom(parameter->grad());
  }
  trainer.save();
  size_t count = 0;
  for (const io::Item& item : io::loadItems("adapter/expected.safetensors")) {
    if (item.name.find("lora_") == std::string::npos) continue;
    EXPECT_VALUES(weightsIn("adapter/adapter_model.safetensors", item.name), expected(item.name),
                  {.rtol = 1e-3, .atol = 1e-3})
        << item.name;
    ++count;
  }
  EXPECT_EQ(io::loadItems("adapter/adapter_model.safetensors").size(), count + 1);
}

INSTANTIATE_TEST_SUITE_P(Each, TrainedByPeft,
                         testing::Values("llama", "gemma3", "multimodal", "t5", "marian", "nllb"));

TEST_F(Adapters, PromptsThatBeginAlikeTrainAsEachDoesAlone) {
  for (const char* name : {"llama", "gemma3"}) {
    copy(name);
    nmt::SentencePairs pairs;
    for (const nmt::Sentence& end : {nmt::Sentence{6, 7, 8}, {9}, {6, 4}}) {
      nmt::Sentence prompt{5, 3, 7, 4, 9, 9, 3, 6, 8, 4, 5};
      prompt.insert(prompt.end(), end.begin(), end.end());
      pairs.source.add(prompt);
      pairs.target.add(end);
    }
    const Graph graph = makeGraph();
    const Ptr<nmt::Model> model = nmt::loadModel(
        "base", graph, nmt::Options(nmt::Command::train).set("transformer-dropout", 0.2));
    const auto gradientsAfter = [&](const std::vector<std::vector<size_t>>& batches) {
      for (const std::vector<size_t>& batch : batches) {
        graph->clear();
        graph->getBackend()->getRandomGenerator()->setState(1);
        graph->backward(model->costs(graph, pairs.select(batch)), &batch == batches.data());
      }
      Floats all;
      graph->params()->grads()->get(all);
      return all;
    };
    EXPECT_VALUES(gradientsAfter({{0, 1, 2}}), gradientsAfter({{0}, {1}, {2}}),
                  {.rtol = 1e-3, .atol = 1e-3})
        << name;
  }
}

TEST_F(Adapters, FindTheirBase) {
  copy("llama");
  const Lines right = scores("-m base --adapter adapter");
  EXPECT_NE(scores("-m base"), right);
  EXPECT_TRUE(mentions(errorOf("-m adapter"), {"adapter for language/llama", "--adapter adapter"}));
  configure({{"base_model_name_or_path", "base"}});
  EXPECT_EQ(scores("-m adapter"), right);
  EXPECT_EQ(scores("-m adapter/adapter_model.safetensors"), right);
  configure({{"base_model_name_or_path", "/on/another/machine/base/"}});
  EXPECT_EQ(scores("-m adapter/"), right);

  // A download may not choose among the user's files.
  printed("cmake -E tar cf a.zip --format=zip adapter");
  EXPECT_EQ(scores("-m base --adapter a.zip"), right);
  configure({{"base_model_name_or_path", "base"}});
  printed("cmake -E tar cf a.zip --format=zip adapter");
  EXPECT_TRUE(mentions(errorOf("-m a.zip"), {"adapter for base"}));

  configure({{"base_model_name_or_path", "some/one"}});
  printed(
      "r=hub/models--some--one; mkdir -p $r/{refs,snapshots}; mv base $r/snapshots/12ab; echo -n "
      "12ab > $r/refs/main");
  EXPECT_EQ(printed(std::string("HF_HUB_CACHE=hub weft score -m adapter") + kPairs), right);
  printed(std::string("HF_HUB_CACHE=hub weft train --pretrained-model hub/*/snapshots/12ab "
                      "--lora-rank 2 --after 1u -m own") +
          kPairs);
  EXPECT_TRUE(mentions(contentsOf("own/adapter_config.json"), {"\"some/one\"", "\"12ab\""}));
}

TEST_F(Adapters, ASettingThatWouldChangeTheResultIsRefusedByName) {
  using Json = nlohmann::json;
  for (const Json& change : Json::parse(R"([
      {"peft_type": "IA3"}, {"task_type": "SEQ_CLS"}, {"init_lora_weights": "pissa_niter_4"},
      {"layer_replication": [[0, 2], [0, 2]]}, {"alora_invocation_tokens": [5]},
      {"trainable_token_indices": [1]}, {"use_qalora": true}, {"of_a_later_release": 1},
      {"r": 3}, {"r": "two"}, {"r": 0}, {"lora_alpha": null}, {"lora_alpha": 1e300},
      {"rank_pattern": {"q_proj": 4}}, {"alpha_pattern": {"(": 4}}, {"use_dora": true},
      {"lora_bias": true}, {"target_modules": ["q_proj"]}, {"target_modules": ".*q_proj"},
      {"target_modules": 7}])")) {
    copy("llama");
    configure(change);
    EXPECT_TRUE(mentions(errorOf(), {"adapter/adapter_", '\'' + change.begin().key() + '\''}));
  }
  copy("tables");
  configure({{"ensure_weight_tying", true}});
  EXPECT_TRUE(mentions(errorOf(), {"ensure_weight_tying"}));
}

TEST_F(Adapters, DamagedOnesAreErrors) {
  const std::string file = "adapter/adapter_model.safetensors";
  const auto afterChanging = [&](const auto& change) {
    copy("llama");
    std::vector<io::Item> items = io::loadItems(file);
    std::erase_if(items, [](const io::Item& item) { return item.name.starts_with("special:"); });
    std::ranges::sort(items, {}, &io::Item::name);
    change(items);
    io::saveItems(file, items);
    return errorOf();
  };
  using Items = std::vector<io::Item>;
  EXPECT_TRUE(mentions(afterChanging([](Items& all) { all.pop_back(); }), {"lacks its lora_B"}));
  EXPECT_TRUE(mentions(afterChanging([](Items& all) { all[0].shape = {2, 3}; }),
                       {"does not fit the model", "layers.0.mlp.down_proj"}));
  EXPECT_TRUE(mentions(afterChanging([](Items& all) { all[0].shape = {2}; }), {"the rank 2"}));
  EXPECT_TRUE(mentions(afterChanging([](Items& all) { all[0].type = Type::int32; }), {"int32"}));
  EXPECT_TRUE(mentions(afterChanging([](Items& all) { std::fill_n(all[1].bytes.data(), 4, -1); }),
                       {"down_proj.lora_B.weight", "not finite"}));
  EXPECT_TRUE(mentions(afterChanging([](Items& all) {
                         all.push_back(io::fromVector(Floats{1}, "base_model.model.score.weight"));
                       }),
                       {"the model has no score.weight"}));
  write(file, contentsOf(file).substr(0, 300));
  EXPECT_TRUE(mentions(errorOf(), {file}));
  printed("rm " + file);
  EXPECT_TRUE(mentions(errorOf(), {file}));
  write("adapter/adapter_config.json", "{\"r\": ");
  EXPECT_TRUE(mentions(errorOf(), {"adapter_config.json"}));
  EXPECT_TRUE(mentions(errorOf("-m base --adapter base"), {"base is not an adapter"}));

  copy("t5");
  printed("mv adapter other");
  copy("llama");
  EXPECT_TRUE(mentions(errorOf("-m base --adapter other"), {"does not fit the model base"}));
  EXPECT_TRUE(mentions(errorOf("-m adapter --adapter other"), {"an adapter too"}));
  EXPECT_TRUE(mentions(shell("weft translate -m base base --adapter adapter < train.src").err,
                       {"an ensemble takes no adapter"}));
}

}  // namespace
}  // namespace weft::test
