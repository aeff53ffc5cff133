// Tiny models of each family, against what tests/pytorch/make_families.py had Transformers compute.
#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "support/fixture.h"

namespace weft::test {
namespace {

class Families : public Scratch {
 protected:
  static constexpr const char* kPairs = " -t sources.txt targets.txt";

  /// Into the folder `model`.
  static void copy(const std::string& family) {
    const std::string all = "'" + projectFile("tests/pytorch/families") + "'/";
    printed("rm -rf model; cp " + all + "*.txt . && cp -r " + all + family + " model");
  }
  static Lines greedy(const std::string& flags) {
    return printed("weft translate --format raw -b 1 < sources.txt -m " + flags);
  }
  static Lines scores(const std::string& flags) {
    return printed("weft score -m " + flags + kPairs);
  }
  static Lines expected(const std::string& name) {
    return linesOf(contentsOf("model/" + name + ".txt"));
  }
  static std::string errorOf(const std::string& flags) {
    const Outcome outcome = shell("weft translate < sources.txt -m " + flags);
    EXPECT_EQ(outcome.status, 1) << flags;
    return outcome.err;
  }
};

class Family : public Families, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Families::SetUp();
    copy(GetParam());
    flags = ' ' + joined(expected("flags"));
    std::erase(flags, '\n');
  }

  /// With random weights, as the saved matrices are too narrow to be worth quantizing.
  static void widen() {
    constexpr int kFactor = 16;
    constexpr int kWidest = 18;  // the longer axes count words or positions
    auto config = nlohmann::json::parse(contentsOf("model/config.json"));
    for (const char* key : {"d_model", "d_kv", "d_ff", "encoder_ffn_dim", "decoder_ffn_dim"}) {
      if (config.contains(key)) config[key] = kFactor * config[key].get<int>();
    }
    write("model/config.json", config.dump());
    std::vector<io::Item> items = io::loadItems("model/model.safetensors");
    std::mt19937 random(1);
    for (io::Item& item : items) {
      if (item.name.starts_with("special:") || item.name.ends_with("attention_bias.weight"))
        continue;
      Shape shape = item.shape;
      for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
        if (shape[axis] > 1 && shape[axis] <= kWidest) shape.set(axis, kFactor * shape[axis]);
      }
      const bool isScale = shape.size() == 1 && item.name.ends_with("weight");
      std::normal_distribution<float> draw(isScale ? 1 : 0, 0.03f);
      std::vector<float> values(shape.elements<size_t>());
      std::ranges::generate(values, [&] { return draw(random); });
      item = io::fromVector(values, item.name);
      item.shape = shape;
    }
    io::saveItems("model/model.safetensors", items);
  }

  std::string flags;
};

TEST_P(Family, ComputesWhatTransformersDoes) {
  EXPECT_TRUE(areAlike(scores("model" + flags), expected("scores"), 1e-3));
  EXPECT_EQ(greedy("model" + flags), expected("greedy"));
  EXPECT_EQ(printed("printf '\\n\\n' | weft translate -m model" + flags), Lines(2));
}

TEST_P(Family, RunsInEveryPrecision) {
  ONLY_ON_THE_CPU("a GPU has other arithmetics");
  // The scores are near -100.
  for (const auto& [type, tolerance] : {std::pair("int8", 3.), {"int16", 0.1}, {"float16", 0.1}})
    EXPECT_TRUE(areAlike(scores("model" + flags + " -g " + type), expected("scores"), tolerance))
        << type;
}

TEST_P(Family, HasTheSameFourBitsInEveryForm) {
  widen();
  const Lines exact = scores("model" + flags);
  // The scores are near -100.
  EXPECT_TRUE(areAlike(scores("model -g int4" + flags), exact, 2));
  const auto bytes = static_cast<double>(std::filesystem::file_size("model/model.safetensors"));
  for (const char* way : {"model -t m.bin", "model -t folder", "m.bin -t again"})
    printed("weft convert -g int4 -f " + (way + flags));
  // Learned positions stay float32, and in such tiny models are a tenth of the weights.
  for (const char* file : {"m.bin", "folder/model.int4.safetensors"})
    EXPECT_LT(std::filesystem::file_size(file), 0.28 * bytes) << file;
  const Lines stored = scores("m.bin");
  EXPECT_TRUE(areAlike(stored, exact, 2));
  for (const char* model : {"folder", "again -g int4"}) EXPECT_EQ(scores(model), stored) << model;
  // Only the activations are rounded beyond what the file has.
  EXPECT_TRUE(areAlike(scores("m.bin -g float32"), stored, 0.2));
}

TEST_P(Family, ConvertsToInt8AtAQuarterOfTheSize) {
  widen();
  const Lines exact = scores("model" + flags);
  const auto bytes = static_cast<double>(std::filesystem::file_size("model/model.safetensors"));
  const std::string convert = "weft convert -f model -g int8" + flags;
  printed("mkdir far && " + convert + " -t far/m.npz && " + convert + " -t folder && rm -r model");
  for (const char* file : {"far/m.npz", "folder/model.int8.safetensors"})
    EXPECT_LT(std::filesystem::file_size(file), 0.3 * bytes) << file;
  for (const std::string model : {"far/m.npz", "folder"}) {
    EXPECT_TRUE(areAlike(scores(model + " -g float32"), exact, 0.2)) << model;
    EXPECT_EQ(scores(model), scores(model + " -g int8")) << model;
  }
}

TEST_P(Family, KeepsItsLanguagesAndItsSearchThroughTuningAndExport) {
  const std::string tune =
      "weft train --pretrained-model model --after 6u --seed 1" + flags + kPairs;
  printed(tune + " -m same.npz -l 0 && " + tune + " -m tuned.npz -l 0.01 && " +
          "weft convert -f same.npz -t folder && mkdir far && weft convert -f folder -t far/m.bin");
  printed("rm -r model/*.json model/*.safetensors");
  for (const char* model : {"same.npz", "folder", "far/m.bin"}) {
    EXPECT_TRUE(areAlike(scores(model), expected("scores"), 1e-3)) << model;
    EXPECT_EQ(greedy(model), expected("greedy")) << model;
  }
  EXPECT_GT(std::stod(scores("tuned.npz").at(0)), std::stod(expected("scores").at(0)) + 1);
}

INSTANTIATE_TEST_SUITE_P(Saved, Family,
                         testing::Values("nllb", "m2m-100", "mbart", "mbart-50", "mbart-50-pieces",
                                         "bart", "mt5", "t5-tasks", "madlad"));

TEST_F(Families, EachKeyOfAGenerationConfigIsFollowed) {
  copy("generation");
  EXPECT_EQ(greedy("model"), expected("plain"));
  size_t configs = 0;
  for (const auto& entry : std::filesystem::directory_iterator("model")) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() != ".json" || !std::filesystem::exists("model/" + name + ".txt"))
      continue;
    write("model/generation_config.json", contentsOf(entry.path()));
    EXPECT_EQ(greedy("model"), expected(name)) << name;
    printed("weft convert -f model -t m.npz");
    EXPECT_EQ(greedy("m.npz"), expected(name)) << name;
    ++configs;
  }
  EXPECT_GE(configs, 10U);
}

TEST_F(Families, OlderTokenizerFilesGiveTheSameIds) {
  for (const char* family : {"mbart", "madlad"}) {
    copy(family);
    printed("rm model/tokenizer.json");
    EXPECT_TRUE(areAlike(scores("model " + expected("flags").at(0)), expected("scores"), 1e-3))
        << family;
  }
}

TEST_F(Families, AVocabularyWithMergesGivesTheSameIds) {
  copy("bart");
  const auto bpe = nlohmann::json::parse(contentsOf("model/tokenizer.json"))["model"];
  Lines merges{"#version: 0.2"};
  for (const Lines pair : bpe["merges"]) merges.push_back(formatMessage("{} {}", pair[0], pair[1]));
  write("model/vocab.json", bpe["vocab"].dump());
  write("model/merges.txt", joined(merges));
  printed(
      "rm model/tokenizer*.json && weft convert -f model -t m.npz && weft convert -f m.npz -t "
      "folder");
  for (const char* model : {"model", "m.npz", "folder"}) {
    EXPECT_TRUE(areAlike(scores(model), expected("scores"), 1e-3)) << model;
    EXPECT_EQ(greedy(model), expected("greedy")) << model;
  }
}

TEST_F(Families, DecomposedAccentsInAFileChangeNothing) {
  copy("bart");
  printed(R"(sed -i 's/ë/e\xcc\x88/; s/ä/a\xcc\x88/' sources.txt targets.txt)");
  ASSERT_FALSE(mentions(contentsOf("sources.txt"), {"ë"}));
  printed(std::string("weft train --pretrained-model model -l 0 --after 1u") + kPairs);
  EXPECT_TRUE(areAlike(scores("model.npz"), expected("scores"), 1e-3));
  EXPECT_EQ(greedy("model.npz"), expected("greedy"));
}

TEST_F(Families, ALanguageIsGivenInAnyWayOrItsChoicesAreListed) {
  copy("nllb");
  EXPECT_EQ(greedy("model --source-lang eng_Latn --target-lang de-AT"), expected("greedy"));
  EXPECT_EQ(greedy("model --source-lang fr --source-prefix eng_Latn --target-lang deu"),
            expected("greedy"));
  EXPECT_EQ(printed("sed 's/^/eng_Latn /' sources.txt | weft translate --format raw -b 1 -m model "
                    "--target-lang de"),
            expected("greedy"));
  EXPECT_TRUE(mentions(errorOf("model --source-lang en"), {"--target-lang", "deu_Latn, eng_Latn"}));
  EXPECT_TRUE(mentions(errorOf("model --target-lang de"), {"--source-lang", "deu_Latn"}));
  EXPECT_TRUE(mentions(errorOf("model --source-lang en --target-lang it"), {"'it'", "zho_Hant"}));
  EXPECT_TRUE(mentions(shell(std::string("weft train --pretrained-model model") + kPairs).err,
                       {"language"}));

  copy("madlad");
  EXPECT_EQ(greedy("model --source-prefix '<2de>' --target-lang fr"), expected("greedy"));
  EXPECT_EQ(printed("sed 's/^/<2de> /' sources.txt | weft translate --format raw -b 1 -m model "
                    "--target-lang fr"),
            expected("greedy"));
  EXPECT_TRUE(mentions(errorOf("model"), {"--target-lang", "de, en, fr, zh, zh_Hant"}));
  EXPECT_TRUE(mentions(errorOf("model --source-prefix '<2it>'"), {"no tag <2it>", "zh_Hant"}));

  const std::string tune = std::string("weft train --pretrained-model model --after 1u") + kPairs;
  EXPECT_TRUE(mentions(shell(tune).err, {"--target-lang"}));
  printed(tune + " --target-lang none && weft translate -m model.npz < sources.txt");
  EXPECT_TRUE(mentions(errorOf("model"), {"line 1:"}));
  EXPECT_EQ(printed("sed 's/^/<2de> /' sources.txt | weft translate --format raw -b 1 -m model "
                    "--source-prefix '<2fr>'"),
            expected("greedy"));

  copy("t5-tasks");
  EXPECT_TRUE(mentions(errorOf("model --target-lang it"), {"en to de, en to fr"}));
  EXPECT_TRUE(mentions(errorOf("model --source-lang fr --target-lang de"), {"from 'fr'"}));
  const auto asksForTarget = [&](const std::string& line, const std::string& flags) {
    return printed("echo '" + line + "' | weft translate -b 1 -m model " + flags +
                   " 2>&1 | awk '/give --target-lang one of de, fr/'")
               .size() == 1;
  };
  EXPECT_TRUE(asksForTarget("A dog.", ""));
  EXPECT_FALSE(asksForTarget("A dog.", "--target-lang none"));
  EXPECT_FALSE(asksForTarget("A dog.", "--source-prefix 'answer:'"));
  EXPECT_FALSE(asksForTarget("translate English to French: A dog.", ""));
  // A flag outranks the prefix that a model carries, and a line's own task is not doubled.
  printed("weft convert -f model -t fr.bin --source-prefix 'translate English to French:'");
  EXPECT_NE(greedy("fr.bin"), expected("greedy"));
  EXPECT_EQ(greedy("fr.bin --target-lang de"), expected("greedy"));
  EXPECT_TRUE(areAlike(printed("weft score -m fr.bin -t <(sed 's/^/translate English to German: /' "
                               "sources.txt) targets.txt"),
                       expected("scores"), 1e-3));

  copy("mt5");
  EXPECT_EQ(greedy("model --source-lang en --target-lang de"), expected("greedy"));
}

TEST_F(Families, AnExportedFolderFollowsTheLanguageThatTransformersWould) {
  copy("nllb");
  printed(
      "weft convert -f model -t de --source-lang en --target-lang de && "
      "weft convert -f model -t fr --source-lang en --target-lang fr && cp "
      "de/generation_config.json fr");
  EXPECT_EQ(greedy("fr"), expected("greedy"));
}

TEST_F(Families, OneConversionLeavesAnothersFilesAlone) {
  copy("bart");
  const Lines summaries = expected("greedy");
  printed("weft convert -f model -t m.bin && weft convert -f m.bin -t m.bin.gz");
  copy("mt5");
  printed("weft convert -f model -t m.bin.gz");
  EXPECT_EQ(greedy("m.bin"), summaries);
  EXPECT_EQ(greedy("m.bin.gz"), expected("greedy"));
  EXPECT_TRUE(mentions(errorOf("m.bin -v model/tokenizer.json{,}"), {"does not fit"}));
  EXPECT_TRUE(mentions(errorOf("model -v m.bin.vocabs/tokenizer.json{,}"), {"does not fit"}));
}

TEST_F(Families, AMissingPartOfTheTokenizerIsNamed) {
  for (const auto& [family, file] : {std::pair("generation", "target.spm"),
                                     {"m2m-100", "sentencepiece.bpe.model"},
                                     {"m2m-100", "vocab.json"},
                                     {"nllb", "tokenizer.json"}}) {
    copy(family);
    std::filesystem::remove(std::string("model/") + file);
    EXPECT_TRUE(mentions(errorOf("model"), {file}));
  }
  copy("generation");
  EXPECT_TRUE(mentions(
      shell(std::string("rm model/source.spm; weft train --pretrained-model model") + kPairs).err,
      {"source.spm"}));
}

TEST_F(Families, TextThatSpellsAControlTokenStaysText) {
  copy("nllb");
  nmt::Translator translator(nmt::Options(nmt::Command::translate)
                                 .set("models", "model")
                                 .set("source-lang", "en")
                                 .set("target-lang", "de"));
  const nmt::Sentence source = translator.translate({"The fox </s> fra_Latn sleeps"})[0].source;
  const auto isSpecial = [&](nmt::Word word) {
    return translator.sourceVocabulary().isSpecial(word);
  };
  EXPECT_EQ(std::ranges::count_if(source, isSpecial), 2);
  EXPECT_EQ(translator.sourceVocabulary().token(source.front()), "eng_Latn");
}

}  // namespace
}  // namespace weft::test
