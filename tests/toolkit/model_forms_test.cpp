// Models as files, folders and archives, and the conversions between them.
#include <filesystem>

#include "support/fixture.h"

namespace weft::test {
namespace {

std::string savedFolders() { return "'" + projectFile("tests/pytorch/folders") + "'/"; }

class TransformersFolder : public Scratch, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    printed("cp -r " + savedFolders() + "*.txt . && cp -r " + savedFolders() + GetParam() +
            " model");
  }
};

TEST_P(TransformersFolder, ComputesWhatTransformersDoes) {
  EXPECT_TRUE(areAlike(printed("weft score -m model -t sources.txt targets.txt"),
                       linesOf(contentsOf("model/scores.txt")), 1e-3));
  const Lines greedy = linesOf(contentsOf("model/greedy.txt"));
  EXPECT_EQ(
      printed("weft translate --format raw -m model -b 1 --max-length-factor 4 < sources.txt"),
      greedy);
  EXPECT_EQ(
      printed(
          "cmake -E tar cf m.zip --format=zip model && weft translate --format raw -m m.zip -b 1 "
          "--max-length-factor 4 < sources.txt"),
      greedy);
  EXPECT_EQ(printed("weft translate --format raw -m model --n-best < sources.txt").size(), 12U);
  EXPECT_EQ(printed("echo '{\"num_beams\": 2}' > model/generation_config.json; weft translate "
                    "--format raw -m "
                    "model --n-best < sources.txt")
                .size(),
            6U);
}

TEST_P(TransformersFolder, DamagedWeightsGetAMessage) {
  for (const auto& entry : std::filesystem::directory_iterator("model")) {
    const std::string file = entry.path();
    if (!file.ends_with(".bin") && !file.ends_with(".safetensors")) continue;
    const std::string whole = contentsOf(file);
    for (size_t size = 0; size < whole.size(); size += whole.size() / 23) {
      write(file, whole.substr(0, size));
      EXPECT_ERROR(nmt::Scorer(nmt::Options(nmt::Command::score).set("model", "model")), file);
    }
    write(file, whole);
  }
}

INSTANTIATE_TEST_SUITE_P(Saved, TransformersFolder,
                         testing::Values("marian-zipped", "marian-separate-half", "t5-tied",
                                         "t5-gated-sharded"));

class Forms : public Toy {
 protected:
  static Lines scoresOf(const std::string& model) {
    return printed("weft score -m " + model + " -t <(head train.src) <(head train.trg)");
  }
};

TEST_F(Forms, APickleIsNeverExecuted) {
  printed("cp -r " + savedFolders() + "marian-zipped model");
  write("model/pytorch_model.bin", "cos\nsystem\n(S'touch ran'\ntR.");
  const Outcome outcome = shell("weft inspect -m model");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.err, {"pytorch_model.bin"}));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Forms, AFolderOrArchiveBringsDefaultsThatFlagsOutrank) {
  train();
  const Lines expected = scoresOf("model.npz");
  printed("mkdir m && cp model.npz src.yml trg.yml m && gzip m/model.npz m/src.yml");
  write("m/decoder.yml",
        "models: [/gone/model.npz]\nvocabs: [src.yml, trg.yml]\nbeam-size: 2\noutput: hijacked\n");
  printed("cmake -E tar cf m.zip --format=zip m");
  for (const std::string model : {"m", "m.zip"}) {
    EXPECT_EQ(scoresOf(model), expected);
    EXPECT_EQ(printed("echo a | weft translate --n-best -m " + model).size(), 2U);
    EXPECT_EQ(printed("echo a | weft translate --n-best -b 5 -m " + model).size(), 5U);
  }
  EXPECT_TRUE(mentions(shell("head -c 500 m.zip > cut.zip; weft translate -m cut.zip").err,
                       {"cut.zip is truncated"}));
  EXPECT_TRUE(mentions(shell("truncate -s 500 m/model.npz.gz; weft translate -m m").err,
                       {"model.npz.gz is truncated"}));
  EXPECT_TRUE(
      mentions(shell("mkdir empty; weft translate -m empty").err, {"empty holds no model"}));
}

TEST_F(Forms, ConversionsKeepTheScores) {
  for (const Lines& flags :
       {Lines{"-v", "v.spm", "v.spm", "--tied-embeddings-all"},
        {"-v", "v.spm", "v.spm"},
        {"-v", "s.spm", "t.spm", "--dim-vocabs", "12", "14", "--tied-embeddings"}}) {
    printed("rm -rf model.* hf back*");
    train(flags);
    const Lines expected = scoresOf("model.npz");
    printed(
        "weft convert -f model.npz -t model.bin && cp model.{npz,bin}.decoder.yml && weft convert "
        "-f model.bin -t hf && weft convert -f hf -t back.npz");
    EXPECT_EQ(scoresOf("model.bin"), expected);
    EXPECT_TRUE(areAlike(scoresOf("hf"), expected, 1e-3));
    EXPECT_EQ(scoresOf("back.npz"), expected);
  }
  EXPECT_TRUE(mentions(shell("weft convert -f model.npz -t hf").err, {"it exists"}));
  train({"--no-reload", "--transformer-preprocess", "n"});
  EXPECT_TRUE(mentions(shell("weft convert -f model.npz -t pre").err,
                       {"no form for transformer-preprocess 'n'"}));
  EXPECT_FALSE(std::filesystem::exists("pre"));
}

TEST_F(Forms, QuantizedFilesAndArithmeticStayCloseToFloats) {
  train();
  const Lines exact = scoresOf("model.npz");
  // The scores are near -15, and 8 bits are good to about 1%.
  for (const auto& [type, tolerance] :
       {std::pair("int8", 0.2), {"int16", 0.005}, {"float16", 0.005}}) {
    const Lines scores = scoresOf(std::string("model.npz -g ") + type);
    EXPECT_NE(scores, exact);
    EXPECT_TRUE(areAlike(scores, exact, tolerance)) << type;
  }
  for (const Type type : {Type::intgemm8, Type::intgemm16}) {
    printed("weft convert -f model.npz -t q.bin -g " + typeName(type));
    for (const io::Item& item : io::loadItems("q.bin")) {
      const bool isLayerMatrix =
          item.name.find("_l") < 8 && item.shape.size() == 2 && item.shape[0] > 1;
      EXPECT_EQ(item.type == type, isLayerMatrix) << item.name;
    }
    EXPECT_TRUE(
        areAlike(scoresOf("q.bin -v src.yml trg.yml"), exact, type == Type::intgemm8 ? 0.1 : 0.02));
  }
  EXPECT_TRUE(
      mentions(shell("weft convert -f model.npz -t q.npz -g intgemm8").err, {"only a .bin"}));
}

TEST_F(Forms, InspectSaysWhatDoesNotFit) {
  train();
  EXPECT_TRUE(mentions(shell("weft inspect -m model.npz").out,
                       {"dim-emb: 16", "encoder_Wemb", "10 x 16", "They fit together"}));
  const Outcome wrong =
      shell("weft inspect -m model.npz -v src.yml " + write("v.txt", "</s>\n<unk>\n"));
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(mentions(wrong.out, {"encoder_Wemb"}));
  EXPECT_TRUE(mentions(wrong.err, {"v.txt does not fit the model: it has 2 tokens"}));
  write("big.txt", "</s>\n<unk>\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\nA\n");
  printed("echo A a 0.5 > lex.txt; weft convert -s lex.txt 2 2 -V src.yml big.txt -d lex.bin");
  EXPECT_TRUE(mentions(shell("weft inspect -m model.npz --shortlist lex.bin").err,
                       {"lex.bin", "does not fit"}));
}

}  // namespace
}  // namespace weft::test
