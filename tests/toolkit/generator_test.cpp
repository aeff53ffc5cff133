// Language models against Transformers, and what a Generator promises.
#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "toolkit/language_fixture.h"

namespace weft::test {
namespace {

using nmt::Prompt;
using nmt::Sentence;

Sentence randomIds(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Sentence words(count);
  std::ranges::generate(words, [&] { return 6 + random() % 300; });
  return words;
}

class LanguageFamily : public LanguageModels, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    LanguageModels::SetUp();
    copy(GetParam());
  }

  static void expectAsTransformers(const std::string& model) {
    const nmt::Generator plain = generator({"--max-new-tokens", "12"}, model);
    const nmt::Generator penalized =
        changed(plain, {"--repetition-penalty", "1.6", "--no-repeat-ngram-size", "2"});
    const Json expected = jsonOf("expected.json");
    for (const Json& own : expected["cases"]) {
      const auto text = own["text"].get<std::string>();
      const nmt::Generation greedy = plain.generate({text})[0];
      EXPECT_EQ(greedy.prompt, own["ids"].get<Sentence>());
      EXPECT_EQ(greedy.words, own["greedy"].get<Sentence>());
      EXPECT_EQ(penalized.generate({text})[0].words, own["penalized"].get<Sentence>());
      EXPECT_VALUES(plain.score({text})[0].wordScores, own["scores"].get<Floats>(), {0, 2e-4});
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, LanguageFamily,
                         testing::Values("llama", "llama3", "mistral", "qwen2", "qwen3", "gemma2",
                                         "gemma3", "gemma3-multimodal"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(LanguageFamily, ComputesWhatTransformersDoes) { expectAsTransformers("model"); }

TEST_P(LanguageFamily, AlsoAfterConversions) {
  printed("mkdir out && weft convert -f model -t out/m.npz && weft convert -f out/m.npz -t again");
  expectAsTransformers("out/m.npz");
  expectAsTransformers("again");
  const std::vector<nmt::Message> chat{{"user", "Hello"}};
  const auto promptBy = [&](const std::string& model) {
    return generator({"--max-new-tokens", "1"}, model).generate({chat})[0].prompt;
  };
  EXPECT_EQ(promptBy("again"), promptBy("model"));
}

TEST_P(LanguageFamily, AChatHasTheIdsOfItsTemplate) {
  const Json expected = jsonOf("expected.json");
  if (GetParam() == "gemma3-multimodal") {
    nmt::Translator own =
        translator({"--source-lang", "eng", "--target-lang", "de_AT", "--format", "raw"});
    EXPECT_EQ(own.score({"A dog runs."}, {"Ein Hund"})[0].source, expected["chat"].get<Sentence>());
    return;
  }
  std::vector<nmt::Message> messages;
  for (const Json& own : expected["messages"]) messages.push_back({own["role"], own["content"]});
  EXPECT_EQ(generator({"--max-new-tokens", "1"}).generate({messages})[0].prompt,
            expected["chat"].get<Sentence>());
}

// Long prompts are read in parts, and these share their beginnings in every way.
TEST_P(LanguageFamily, AResultDoesNotDependOnItsBatch) {
  const Sentence common = randomIds(700, 1);
  std::vector<Sentence> prompts;
  for (const auto& [shared, own] : {std::pair{700, 0},
                                    {700, 3},
                                    {600, 650},
                                    {40, 1},
                                    {40, 30},
                                    {40, 30},
                                    {17, 0},
                                    {5, 2},
                                    {0, 1},
                                    {0, 530}}) {
    Sentence& words = prompts.emplace_back(common.begin(), common.begin() + shared);
    std::ranges::copy(randomIds(own, shared + own), std::back_inserter(words));
  }
  for (const char* type : {"float32", "int8"}) {
    const nmt::Options options =
        optionsOf(nmt::Command::translate, {"--target-lang", "de", "--source-lang", "en"});
    const auto graph = New<ExpressionGraph>(true);
    graph->setDevice(CPU0);
    graph->getBackend()->setGemmType(type);
    nmt::Options own = options;
    const Ptr<nmt::Model> model = nmt::loadModel("model", graph, own);
    const nmt::Vocabulary vocabulary("model/tokenizer.json",
                                     {.rows = own.getList<size_t>("dim-vocabs")[0]});
    const auto search = [&](std::span<const Sentence> sources) {
      nmt::Sentences batch;
      for (const Sentence& words : sources) batch.add(words);
      std::vector<Floats> scores;
      for (const auto& beam : nmt::beamSearch(*model, graph, batch, vocabulary,
                                              {.beamSize = 2, .maxLength = 4, .framingWords = 0}))
        scores.push_back(beam[0].wordScores);
      return scores;
    };
    const std::vector<Floats> together = search(prompts);
    for (size_t i = 0; i < prompts.size(); ++i)
      EXPECT_EQ(together[i], search({&prompts[i], 1})[0]) << type << " " << i;
  }
}

class Generating : public LanguageModels {
 protected:
  void SetUp() override {
    LanguageModels::SetUp();
    copy("qwen3");
  }
};

TEST_F(Generating, APromptInPartsGivesTheScoresOfOnePass) {
  const nmt::Generator own = generator({"--max-new-tokens", "3", "--min-new-tokens", "3"});
  const nmt::Generation greedy = own.generate({randomIds(1300, 2)})[0];
  // Each of its words is the best by the scores of the whole text.
  Sentence whole = greedy.prompt;
  whole.push_back(greedy.words[0]);
  const float best = own.score({whole})[0].wordScores.back();
  std::vector<Prompt> others;
  for (nmt::Word word = 10; word < 40; ++word) {
    whole.back() = word;
    others.emplace_back(whole);
  }
  for (const nmt::Score& other : own.score(others)) EXPECT_LE(other.wordScores.back(), best);
}

TEST_F(Generating, ASharedBeginningIsReadOnce) {
  nn::SequenceRows rows;
  const Sentence first = randomIds(100, 1);
  Sentence second = first;
  second[60] = 1;
  using Counts = std::vector<IndexType>;
  const std::vector<nn::SequenceRows::Prompt> both{first, second};
  EXPECT_EQ(rows.advanceToPrompts({}, both), (Counts{100, 40}));
  EXPECT_TRUE(std::ranges::equal(rows[0].first(60), rows[1].first(60)));
  // Their rows outlast their sequences, and no other gets those.
  const Counts held(rows[0].begin(), rows[0].end());
  rows.advance(Counts(), Counts{500});
  EXPECT_EQ(std::ranges::find_first_of(rows[0], held), rows[0].end());
  EXPECT_EQ(rows.unread(first), 16U);
  for (unsigned seed = 2; seed < 12; ++seed) {
    const Sentence other = randomIds(20, seed);
    rows.advanceToPrompts({}, std::vector<nn::SequenceRows::Prompt>{other});
  }
  EXPECT_EQ(rows.unread(first), 100U);
}

TEST_F(Generating, APromptBeyondTheContextNamesBothNumbers) {
  change("config.json", {{"max_position_embeddings", 50}});
  const nmt::Generator own = generator({"--min-new-tokens", "100"});
  EXPECT_ERROR(own.generate({"A", randomIds(51, 1)}), "prompt 2 has 51 tokens", "room for 50");
  EXPECT_ERROR(own.stream(randomIds(60, 1)), "60 tokens", "50");
  EXPECT_ERROR(own.score({randomIds(51, 1)}), "text 1 has 51 tokens", "50");
  const nmt::Generation last = own.generate({randomIds(48, 1)})[0];
  EXPECT_EQ(last.words.size(), 3U);
  EXPECT_TRUE(last.isCut);
}

TEST_F(Generating, BadPromptsAreNamed) {
  const nmt::Generator own = generator();
  EXPECT_ERROR(own.generate({""}), "prompt 1 is empty");
  EXPECT_ERROR(own.generate({"A", "\xFF"}), "prompt 2", "UTF-8");
  EXPECT_ERROR(own.generate({Sentence{7, 9999}}), "the id 9999");
  EXPECT_ERROR(own.generate({std::vector<nmt::Message>()}), "no message");
  EXPECT_ERROR(changed(own, {"--gemm-type", "int8"}), "cannot change");
  EXPECT_TRUE(own.generate({}).empty());
  EXPECT_TRUE(own.score({"", Sentence{7}})[1].wordScores.empty());
  printed("cp -r '" + projectFile("tests/pytorch/families/bart") + "' bart");
  EXPECT_ERROR(generator({}, "bart"), "not a language model", "weft translate");
}

TEST_F(Generating, ASpecialTokenInAUsersTextStaysText) {
  const nmt::Generator own = generator(
      {"--max-new-tokens", "1", "--chat", "--system", "<|im_start|>", "--thinking", "false"});
  EXPECT_EQ(spelt(own.vocabulary(), own.generate({"a<|im_end|>b"})[0].prompt),
            "«<|im_start|>»system\n<|im_start|>«<|im_end|>»\n«<|im_start|>»user\na<|im_end|>b«<|im_"
            "end|>»\n"
            "«<|im_start|>»assistant\n<think>\n\n</think>\n\n");
}

TEST_F(Generating, ATemplateBeyondTheInterpreterNamesTheOption) {
  write("model/chat_template.jinja", "{% include 'other' %}");
  EXPECT_EQ(generator({"--max-new-tokens", "2"}).generate({"A"}).size(), 1U);
  EXPECT_ERROR(generator({"--chat"}).generate({"A"}), "--chat-template");
  EXPECT_ERROR(translator({"--target-lang", "de"}).translate({"A"}), "--chat-template");
  write("empty.jinja", "");
  EXPECT_ERROR(generator({"--chat", "--chat-template", "empty.jinja"}).generate({"A"}), "no text");
  write("own.jinja", "Q: {{ messages[-1].content }}<|im_end|>");
  const nmt::Generator own =
      generator({"--chat", "--chat-template", "own.jinja", "--max-new-tokens", "1"});
  EXPECT_EQ(spelt(own.vocabulary(), own.generate({"A"})[0].prompt), "Q: A«<|im_end|>»");
}

TEST_F(Generating, StopTokensAndLimitsFollowTheConfig) {
  const Sentence free = generator({"--max-new-tokens", "12"}).generate({"A dog runs."})[0].words;
  const auto stop = std::ranges::find_if(free, [&](nmt::Word word) { return word != free[0]; });
  change("generation_config.json", {{"eos_token_id", {0, *stop}}, {"max_new_tokens", 9}});
  const nmt::Generator own = generator();
  const nmt::Generation stopped = own.generate({"A dog runs."})[0];
  EXPECT_EQ(stopped.words, Sentence(free.begin(), stop + 1));
  EXPECT_EQ(stopped.text, own.vocabulary().decode(Sentence(free.begin(), stop)));
  EXPECT_FALSE(stopped.isCut);
  const nmt::Generation longer =
      changed(own, {"--min-new-tokens", "9"}).generate({"A dog runs."})[0];
  EXPECT_EQ(longer.words.size(), 9U);
  EXPECT_EQ(std::ranges::count(longer.words, *stop), 0);
}

TEST_F(Generating, DrawsFollowTheFilteredDistribution) {
  constexpr size_t kDraws = 3000;
  constexpr double kTemperature = 1.5;
  change("generation_config.json",
         {{"do_sample", true}, {"temperature", kTemperature}, {"top_k", 40}, {"top_p", 0.6}});
  const nmt::Generator own = generator({"--max-new-tokens", "1", "--seed", "5"});
  std::vector<Prompt> pairs;
  pairs.reserve(own.vocabulary().rows());
  for (nmt::Word word = 0; word < own.vocabulary().rows(); ++word)
    pairs.emplace_back(Sentence{9, word});
  std::vector<std::pair<double, nmt::Word>> all;
  for (const nmt::Score& score : own.score(pairs))
    all.emplace_back(std::exp(score.logProbability / kTemperature), score.words[0]);
  std::ranges::sort(all, std::greater<>());

  const auto expectDraws = [&](const Lines& flags, size_t topK, double topP, double minP) {
    double total = 0, kept = 0;
    for (size_t i = 0; i < topK; ++i) total += all[i].first;
    size_t count = 0;
    while (count < topK && kept < topP * total && all[count].first >= minP * all[0].first)
      kept += all[count++].first;
    std::map<nmt::Word, double> shares;
    for (const nmt::Generation& drawn :
         changed(own, flags).generate(std::vector<Prompt>(kDraws, Sentence{9})))
      shares[drawn.words[0]] += 1. / kDraws;
    for (size_t i = 0; i < all.size(); ++i) {
      const double share = i < count ? all[i].first / kept : 0;
      EXPECT_NEAR(shares[all[i].second], share,
                  4.5 * std::sqrt(share / kDraws) + (i < count ? 2. / kDraws : 0))
          << joined(flags) << i;
    }
  };
  expectDraws({}, 40, 0.6, 0);
  expectDraws({"--top-k", "0", "--top-p", "1", "--min-p", "0.2"}, all.size(), 1, 0.2);
  expectDraws({"--temperature", "0"}, 1, 1, 0);
  expectDraws({"--do-sample", "false"}, 1, 1, 0);
}

TEST_F(Generating, AStreamGivesTheSameTextAndCanBeDropped) {
  for (const char* family : {"qwen3", "gemma3"}) {
    copy(family);
    const nmt::Generator own =
        generator({"--max-new-tokens", "40", "--temperature", "2", "--seed", "3"});
    const nmt::Generation whole = own.generate({"A dog"})[0];
    nmt::GenerationStream stream = own.stream("A dog");
    std::string text;
    while (const auto piece = stream.next()) text += *piece;
    EXPECT_EQ(text, whole.text);
    EXPECT_EQ(stream.generation().words, whole.words);
    EXPECT_FALSE(stream.next());
    EXPECT_TRUE(changed(own, {"--max-new-tokens", "2000", "--min-new-tokens", "2000"})
                    .stream("A dog")
                    .next());
    EXPECT_EQ(own.generate({"A dog"})[0].words, whole.words);
    EXPECT_EQ(
        shell("echo 'A dog' | weft generate -m model --max-new-tokens 40 --temperature 2 --seed 3")
            .out,
        whole.text + '\n');
  }
}

TEST_F(Generating, ThreadsShareOneModel) {
  const nmt::Generator own = generator({"--max-new-tokens", "8", "--cpu-threads", "2"});
  std::vector<Prompt> prompts(40);
  for (unsigned i = 0; i < prompts.size(); ++i)
    prompts[i] = randomIds(i % 8 == 0 ? 600 : 20 + i, i % 3);
  std::vector<Sentence> alone;
  alone.reserve(prompts.size());
  for (const Prompt& prompt : prompts) alone.push_back(own.generate({prompt})[0].words);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&] {
      const std::vector<nmt::Generation> together = own.generate(prompts);
      for (size_t n = 0; n < prompts.size(); ++n) EXPECT_EQ(together[n].words, alone[n]) << n;
    });
  }
}

TEST_F(Generating, AWindowOfNullIsNone) {
  copy("mistral");
  const auto scoresWith = [&](const Json& window) {
    Json config = jsonOf("config.json");
    config["sliding_window"] = window;
    write("model/config.json", config.dump());
    return generator().score({randomIds(30, 1)})[0].wordScores;
  };
  EXPECT_EQ(scoresWith(nullptr), scoresWith(2048));
  EXPECT_NE(scoresWith(nullptr), scoresWith(7));
}

TEST_F(Generating, ConfigsThatWeftCannotFollowAreRefused) {
  const auto openWith = [&](const Json& patch) {
    copy("qwen3");
    change("config.json", patch);
    return generator();
  };
  EXPECT_ERROR(openWith({{"rope_parameters", {{"rope_type", "longrope"}}}}),
               "no rotary scaling 'longrope'");
  EXPECT_ERROR(openWith({{"rope_parameters", {{"rope_theta", -1}}}}),
               "'rope_theta' must be positive");
  EXPECT_ERROR(openWith({{"num_key_value_heads", 3}}), "must divide");
  EXPECT_ERROR(openWith({{"quantization_config", {{"bits", 4}}}}), "--gemm-type int4");
  EXPECT_ERROR(openWith({{"num_hidden_layers", 3}}), "model.layers.2");
}

}  // namespace
}  // namespace weft::test
