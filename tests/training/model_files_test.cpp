// A model's files may come from anyone, and may change at any time.
#include "runs.h"

namespace weft::test {
namespace {

class Downloads : public Runs {
 protected:
  void SetUp() override {
    Runs::SetUp();
    train();
    printed("mkdir dl docs; cp model.npz src.yml trg.yml dl");
    write("dl/decoder.yml", "vocabs: [src.yml, trg.yml]\n");
    write("docs/notes", "private\n");
  }

  static void expectNotesAlone() {
    EXPECT_EQ(printed("ls -A docs; grep -rl private . --exclude='command.*'; cat docs/notes"),
              (Lines{"notes", "./docs/notes", "private"}));
  }

  const std::string resume = "weft train -m dl/model.npz -t train.src train.trg --after 2u ";
};

TEST_F(Downloads, RunAScriptOnlyOnceItIsConfirmed) {
  write("dl/model.npz.yml", R"(valid-sets: [train.src, train.trg]
valid-metrics: [translation]
valid-script-path: /bin/sh
valid-script-args: [-c, touch ran; echo 1]
)");
  const Outcome refused = shell(resume);
  ASSERT_TRUE(mentions(refused.err, {"Error: ", "--valid-script-path '/bin/sh'", ", or trust"}));
  EXPECT_FALSE(std::filesystem::exists("ran"));
  EXPECT_EQ(shell(resume + "--valid-script-path /bin/sh").status, 1);
  const size_t first = refused.err.find("--valid-script");
  printed(resume + refused.err.substr(first, refused.err.find(", or trust") - first));
  EXPECT_TRUE(std::filesystem::exists("ran"));
}

TEST_F(Downloads, ChooseNoPlaceToWrite) {
  for (const char* line :
       {"log: docs/notes", "valid-log: docs/new", "valid-translation-output: docs/notes",
        "model: docs/new.npz", "tempdir: docs/new", "vocabs: [docs/a.yml, docs/b.yml]"}) {
    write("dl/model.npz.yml",
          std::string("valid-sets: [train.src, train.trg]\nvalid-metrics: [bleu]\n") + line);
    shell(resume + "--no-restore-corpus --after 1e");
    expectNotesAlone();
  }
  for (const char* line : {"log: ../docs/notes", "output: ../docs/notes", "output: docs/notes"}) {
    write("dl/decoder.yml", std::string("vocabs: [src.yml, trg.yml]\n") + line);
    EXPECT_EQ(printed("echo a | weft translate -m dl").size(), 1U);
    expectNotesAlone();
  }
}

TEST_F(Downloads, HaveNothingWrittenOrMovedThroughTheirLinks) {
  printed(
      "for s in saved saving vocabs; do ln -s ../docs dl/model.npz.$s; done\n"
      "for s in html curves.tsv decoder.yml lock; do ln -s ../docs/notes dl/model.npz.$s; done\n"
      "ln -s ../docs/new dl/model.npz.progress.yml; ln -s ../docs/notes dl/model.iter1.npz");
  printed("rm dl/model.npz.{curves.tsv,decoder.yml}; " + resume + "--save-freq 1");
  expectNotesAlone();
  EXPECT_NE(weightsIn("dl/model.npz"), weightsIn("model.npz"));
}

TEST_F(Downloads, HandNoOutsideFileToATunedModel) {
  printed("ln -s ../docs/notes dl/added_tokens.json; ln -s ../docs/notes dl/tokenizer_config.json");
  printed("weft train --pretrained-model dl -m tuned.npz -t train.src train.trg --after 1u");
  expectNotesAlone();
}

TEST_F(Downloads, ReadOutsideOnlyAsALocalFolder) {
  const std::string here = std::filesystem::current_path();
  const Lines expected = printed("echo a b | weft translate -m dl");
  const std::string snapshot = "hub/models--a--b/snapshots/1";
  printed("mkdir -p hub/models--a--b/blobs " + snapshot + "; cp dl/* hub/models--a--b/blobs; cd " +
          snapshot + "; ln -s ../../blobs/* .");
  EXPECT_EQ(printed("echo a b | weft translate -m " + snapshot), expected);

  write("dl/decoder.yml", "vocabs: [src.yml, " + here + "/docs/own.yml]\n");
  printed("cp trg.yml docs/own.yml");
  EXPECT_EQ(printed("echo a b | weft translate -m dl"), expected);
  printed(
      "cp dl/decoder.yml hub/models--a--b/blobs; cd dl; cmake -E tar cf ../dl.zip --format=zip *");
  for (const std::string& model : {snapshot, std::string("dl.zip")})
    EXPECT_TRUE(
        mentions(shell("echo a b | weft translate -m " + model).err, {"Error: ", "own.yml"}))
        << model;
}

using Replaced = Runs;

TEST_F(Replaced, AModelIsNotOverwrittenFromTheOldCheckpoint) {
  for (const char* smoothing : {"0", "0.001"}) {
    printed("rm -f model.*");
    const Lines flags = {"--exponential-smoothing", smoothing};
    train(flags + Lines{"--after", "20u"});
    const std::string early = contentsOf("model.npz");
    train(flags);
    write("model.npz", early);
    EXPECT_ERROR(train(flags + Lines{"--after", "41u"}), "has been replaced",
                 "--no-optimizer-reload");
    ASSERT_TRUE(contentsOf("model.npz") == early);
    train(flags + Lines{"--after", "41u", "--no-optimizer-reload", "-l", "0"});
    EXPECT_EQ(weightsIn("model.npz"), weightsIn(write("early.npz", early)));
  }
}

TEST_F(Replaced, APretrainedModelIsNotDropped) {
  train({"-m", "first.npz", "--after", "1u"});
  train({"--after", "1u"});
  EXPECT_ERROR(train({"--pretrained-model", "first.npz"}), "was not started from", "first.npz");
  const Lines tuning = {"-m", "tuned.npz", "--pretrained-model", "first.npz", "--log", "train.log"};
  train(tuning + Lines{"--after", "1u"});
  train(tuning + Lines{"--after", "2u"});
  EXPECT_EQ(logged("not from the pretrained model first.npz").size(), 1U);
}

TEST_F(Replaced, AVocabularyOfTheSameSizeIsAnError) {
  train();
  printed("weft convert -f model.npz -t model.bin -g int8");
  printed("sed 's/: .*//' trg.yml > list.txt; sed -i 's/^A:/x:/; s/^B:/A:/; s/^x:/B:/' trg.yml");
  for (const char* model : {"model.npz", "model.bin"}) {
    EXPECT_ERROR(nmt::Translator(translating({"-m", model})), "trg.yml", "not the one");
    EXPECT_NO_THROW(nmt::Translator(translating({"-m", model, "-v", "src.yml", "list.txt"})));
  }
  EXPECT_ERROR(nmt::Scorer(scoring()), "trg.yml", "not the one");
  EXPECT_ERROR(train({"--after", "41u"}), "trg.yml", "not the one");
}

TEST_F(Replaced, AModelsFileDoesNotMatterToARunningTranslator) {
  // Tables this large would be left in the file if weft mapped it.
  train({"--dim-vocabs", "9000", "9000", "--after", "9u"});
  const Lines lines = sources(20, 5);
  for (const auto& [file, type] :
       {std::pair("live.npz", "float32"), {"live.bin", "float32"}, {"live.bin", "int8"}}) {
    const auto scores = [&](nmt::Translator& translator) {
      Floats all;
      for (const auto& beam : translator.translateNBest(lines)) all.push_back(beam.at(0).score);
      return all;
    };
    printed(formatMessage("weft convert -f model.npz -t {} -g {}", file, type));
    nmt::Translator first(translating({"-m", file}));
    nmt::Translator second(translating({"-m", file}));
    const Floats expected = scores(first);
    std::filesystem::resize_file(file, 0);
    EXPECT_EQ(scores(first), expected);
    EXPECT_EQ(scores(second), expected);
  }
}

}  // namespace
}  // namespace weft::test
