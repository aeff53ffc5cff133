// Models in the layouts that they are published in, and the settings that they carry.
#include <algorithm>
#include <filesystem>

#include "support/fixture.h"

namespace weft::test {
namespace {

class Published : public Toy {
 protected:
  static size_t beamOf(const std::string& model) {
    return printed("echo a b | weft translate --format raw --n-best -m " + model).size();
  }
  static Lines scoresOf(const std::string& model) {
    return printed("weft score -m " + model + " -t <(head train.src) <(head train.trg)");
  }
  static std::string errorOf(const std::string& command) {
    const Outcome outcome = shell("echo a b | " + command);
    EXPECT_EQ(outcome.status, 1) << command;
    return outcome.err;
  }
  static nmt::Translation translated(const std::string& line, const Lines& flags) {
    return nmt::Translator(nmt::Options::fromArguments(nmt::Command::translate, flags))
        .translate({line})[0];
  }
  /// Without `toy.yml`, which chooses a beam.
  static void trainPieces(const std::string& flags) {
    printed(
        "weft train -t train.src train.trg -v v.spm v.spm --dim-emb 64 --transformer-dim-ffn 64 "
        "--tied-embeddings-all --after 2u --seed 1 " +
        flags);
  }
  /// An OPUS-MT release in `opus`, with two targets.
  static void trainOpus() {
    write("marks", contentsOf("train.src") + joined(Lines(50, "a's \"b\"")));
    nmt::createVocabulary("p.spm", {"marks"}, {.size = 22});
    const nmt::Vocabulary pieces("p.spm");
    Lines tokens{"</s>", "<unk>", ">>deu<<", ">>por<<", ">>pob<<"};
    for (nmt::Word word = 2; word < pieces.size(); ++word) tokens.push_back(pieces.token(word));
    write("list", joined(tokens));
    printed(
        "mkdir opus && cp p.spm opus/source.spm && cp p.spm opus/target.spm && cp list "
        "opus/o.src.vocab && "
        "cp list opus/o.trg.vocab");
    train({"-m", "opus/o.npz", "-v", "opus/o.src.vocab", "opus/o.trg.vocab", "--after", "2u"});
    printed("rm opus/o.npz.* opus/o.iter*; true");
  }
};

TEST_F(Published, AConfigsPathsStartFromItsFolder) {
  train();
  printed("mkdir -p run/other && cp model.npz src.yml trg.yml run/other && cp src.yml run/s.yml");
  const Lines expected = scoresOf("model.npz");
  train({"--no-reload", "--seed", "9"});
  const std::string here = std::filesystem::current_path();
  for (const std::string& paths :
       {std::string("models: [model.npz]\nvocabs: [src.yml, trg.yml]"),
        std::string("models: [other/model.npz]\nvocabs: [s.yml, other/trg.yml]"),
        formatMessage("models: [{}/model.npz]\nvocabs: [{}/src.yml, {}/trg.yml]", here, here,
                      here)}) {
    write("run/other/model.npz.decoder.yml", "relative-paths: false\n" + paths);
    EXPECT_EQ(scoresOf("run/other"), expected) << paths;
    EXPECT_EQ(scoresOf("run/other/model.npz"), expected) << paths;
  }
}

TEST_F(Published, ANumberedCopyFindsTheVocabulariesOfItsRun) {
  train({"--save-freq", "20u"});
  EXPECT_EQ(beamOf("model.iter20.npz"), 3U);
}

TEST_F(Published, AConversionTakesTheShortlistAlong) {
  train();
  printed(
      "mkdir m far && cp model.npz* ???.yml m && echo 'A a 1' > m/lex && "
      "echo 'shortlist: [lex, 2, 1]' >> m/model.npz.decoder.yml && weft convert -f m -t far/m.bin");
  const Lines restricted = printed("echo a b c | weft translate --n-best -m m && rm -r m");
  EXPECT_NE(printed("echo a b c | weft translate --n-best -m model.npz"), restricted);
  EXPECT_EQ(printed("echo a b c | weft translate --n-best -m far/m.bin"), restricted);
}

TEST_F(Published, AConversionLosesNoShortlistInSilence) {
  train();
  const std::string convert = "weft convert -f model.npz -t m.bin";
  printed("echo 'A a 1' | gzip > lex.gz && echo A > broken");
  EXPECT_TRUE(mentions(errorOf(convert + " -s lxe"), {"lxe"}));
  EXPECT_TRUE(mentions(errorOf(convert + " -s broken"), {"broken"}));
  EXPECT_FALSE(std::filesystem::exists("m.bin"));
  const Lines restricted = printed("echo a b | weft translate --n-best -m model.npz -s lex.gz 2 1");
  printed(convert + " -s lex.gz 2 1 && rm lex.gz");
  EXPECT_EQ(printed("echo a b | weft translate --n-best -m m.bin"), restricted);

  const Outcome lost = shell("echo 'shortlist: [gone]' >> model.npz.decoder.yml && " + convert);
  EXPECT_EQ(lost.status, 0);
  EXPECT_TRUE(mentions(lost.err, {"gets no shortlist", "gone"}));
}

TEST_F(Published, OnlyTranslatingTakesAFolderOfAnEnsemble) {
  train();
  printed("mkdir two && cp model.npz ???.yml two && cp model.npz two/other.npz");
  write("two/decoder.yml", "models: [model.npz, other.npz]\nvocabs: [src.yml, trg.yml]\n");
  EXPECT_TRUE(mentions(printed("echo a | weft translate --n-best -m two").at(0), {"F1="}));
  for (const std::string command : {"score -t train.src train.trg -m", "convert -t m.bin -f",
                                    "train -t train.src train.trg -m new.npz --pretrained-model"})
    EXPECT_TRUE(mentions(errorOf("weft " + command + " two"), {"two is an ensemble"})) << command;
}

TEST_F(Published, EachLayoutOpensWithItsOwnSearch) {
  trainPieces("");
  printed(
      "weft convert -f model.npz -t m.bin -g intgemm8 && mkdir hplt firefox app && "
      "cp model.npz hplt/model.npz.best-chrf.npz && cp v.spm hplt/model.en-mt.spm && "
      "cp m.bin firefox/model.ende.intgemm.alphas.bin && cp v.spm firefox/vocab.ende.spm && "
      "cp m.bin app/model.intgemm8.bin && cp v.spm app/vocab.src.spm && cp v.spm "
      "app/vocab.trg.spm");
  write("app/config.intgemm8bitalpha.yml",
        "models: [model.intgemm8.bin]\nvocabs: [vocab.src.spm, vocab.trg.spm]\nbeam-size: 2\n");
  printed("ln -s /etc/passwd app/link && tar czf app.tar.gz app && tar cf app.tar ./app");
  EXPECT_EQ(beamOf("hplt"), 12U);
  for (const char* model : {"firefox", "firefox/model.ende.intgemm.alphas.bin"})
    EXPECT_EQ(beamOf(model), 1U) << model;
  for (const char* model : {"app", "app/model.intgemm8.bin", "app.tar.gz", "app.tar"})
    EXPECT_EQ(beamOf(model), 2U) << model;

  const std::string whole = contentsOf("app.tar.gz");
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& bytes :
       {whole.substr(0, whole.size() / 2), flipped, std::string("no tar")}) {
    write("bad.tgz", bytes);
    EXPECT_TRUE(mentions(errorOf("weft translate -m bad.tgz"), {"bad.tgz"}));
  }
  EXPECT_TRUE(
      mentions(errorOf("touch hplt/source.bpe; weft translate -m hplt"), {"Moses and BPE"}));
  EXPECT_EQ(beamOf("hplt -v v.spm v.spm"), 12U);
}

TEST_F(Published, AnOpusFolderCutsRawTextAsItsScriptDoes) {
  trainOpus();
  const nmt::Sentence plain = translated(">>deu<< a's \"b\"", {"-m", "opus"}).source;
  EXPECT_EQ(std::ranges::count(plain, 1U), 0);
  EXPECT_EQ(translated("a’s “b”", {"-m", "opus", "--target-lang", "de"}).source, plain);
  EXPECT_EQ(translated("a", {"-m", "opus", "--target-lang", "pt-BR"}).source.at(0), 4U);
  EXPECT_TRUE(
      mentions(errorOf("weft translate -m opus"), {"line 1", "--target-lang", "deu, pob, por"}));
  EXPECT_ERROR(translated(">>xyz<< a", {"-m", "opus"}), "no tag >>xyz<<", "deu, pob, por");
  EXPECT_EQ(translated("a", {"-m", "opus", "--target-lang", "none"}).source.size(), 2U);
  EXPECT_EQ(translated(">>deu<< \"b\"", {"-m", "opus", "--source-prefix", "a's"}).source, plain);
  printed("gzip opus/*");
  EXPECT_EQ(translated(">>deu<< a's \"b\"", {"-m", "opus"}).source, plain);
}

TEST_F(Published, PiecesWithoutSpacesAreCutByTheirSegmenter) {
  write("text", joined(Lines(50, "一二三四五六七八九十百千万円年月日。")));
  nmt::createVocabulary("source.spm", {"text"}, {.size = 21});
  const nmt::Vocabulary pieces("source.spm");
  Lines tokens(pieces.size());
  for (nmt::Word word = 0; word < pieces.size(); ++word) tokens[word] = pieces.token(word);
  const nmt::Vocabulary listed(write("list", joined(tokens)), {.segmenter = "source.spm"});
  EXPECT_EQ(listed.encode("三十円。"), pieces.encode("三十円。"));
  EXPECT_EQ(listed.decode(listed.encode("三十円。")), "三十円。");
}

TEST_F(Published, TheWrongVocabularysErrorNamesTheRightOne) {
  trainOpus();
  std::vector<io::Item> items = io::loadItems("opus/o.npz");
  // As in Marian's files, which record nothing of their vocabularies.
  std::erase_if(items, [](const io::Item& item) { return item.name.starts_with("special:"); });
  io::addMetaToItems("dim-emb: 16\ntransformer-heads: 2\ntransformer-dim-ffn: 24\ndec-depth: 2",
                     "special:model.yml", items);
  io::saveItems("opus/o.npz", items);
  for (const char* more : {"", " --dim-vocabs 25 25"}) {
    EXPECT_TRUE(mentions(errorOf(std::string("weft translate -m opus/o.npz -v p.spm p.spm") + more),
                         {"p.spm does not fit", "opus/o.src.vocab"}));
  }
}

TEST_F(Published, WhatWasChosenIsCarriedAndNoDefaultIs) {
  trainPieces("--source-prefix 'h h' -b 2 --split-sentences --no-repeat-ngram-size 2");
  printed(
      "mkdir far && weft convert -f model.npz -t far/m.bin && weft convert -f far/m.bin -t hf && "
      "weft convert -f hf -t back.npz && weft convert -f hf -t small -g int8 && "
      "weft train --pretrained-model hf -t train.src train.trg -m tuned.npz --after 1u && "
      "weft train -m tuned.npz --after 2u");
  const nmt::Sentence source = translated("A. B.", {"-c", "model.npz.decoder.yml"}).source;
  const nmt::Vocabulary words("v.spm");
  EXPECT_EQ(translated("a", {"-m", "model.npz"}).source, words.encode("h h a"));
  for (const char* model :
       {"model.npz", "far/m.bin", "far", "hf", "back.npz", "small", "tuned.npz"}) {
    EXPECT_EQ(beamOf(model), 2U) << model;
    EXPECT_EQ(translated("A. B.", {"-m", model}).source, source) << model;
    EXPECT_EQ(
        std::ranges::count(translated("Aa. Bb.", {"-m", model}).source, words.endOfSentence()), 2)
        << model;
  }
  EXPECT_TRUE(mentions(contentsOf("hf/generation_config.json"),
                       {"\"num_beams\": 2", "\"no_repeat_ngram_size\": 2"}));
  EXPECT_FALSE(mentions(contentsOf("hf/generation_config.json"), {"length_penalty"}));
  for (const char* file : {"model.npz.decoder.yml", "model.npz.yml", "tuned.npz.yml"})
    EXPECT_FALSE(mentions(contentsOf(file), {"normalize:"})) << file;

  EXPECT_EQ(beamOf("model.npz -b 5"), 5U);
  printed("sed -i 's/beam-size: 2/beam-size: 3/' model.npz.decoder.yml");
  EXPECT_EQ(beamOf("model.npz"), 3U);
  printed("rm model.npz.decoder.yml");
  EXPECT_EQ(beamOf("model.npz -v v.spm v.spm"), 2U);
}

TEST_F(Published, AlignmentsForTrainingDoNotCountThePrefix) {
  write("train.src", joined(Lines(64, "a b")));
  write("train.trg", joined(Lines(64, "A B")));
  write("src.txt", "</s>\n<unk>\na\nb\nx\n");
  train({"-v", "src.txt", "trg.yml", "--source-prefix", "x x", "--guided-alignment",
         write("points", joined(Lines(64, "1-0 0-1"))), "--guided-alignment-weight", "5"});
  EXPECT_EQ(printed("echo a b | weft translate -m model.npz --alignment"),
            Lines{"A B ||| 2-1 3-0 4-2"});
}

TEST_F(Published, AnInt8ModelIsAQuarterOfTheSizeAndOpensByItself) {
  trainPieces("--dim-emb 128 --transformer-dim-ffn 2048 --dim-vocabs 30 30");
  const Lines exact = scoresOf("model.npz");
  printed(
      "mkdir far && weft convert -f model.npz -t far/m.npz -g int8 && weft convert -f model.npz -t "
      "folder -g int8 && mv far moved && rm v.spm");
  for (const char* file : {"moved/m.npz", "folder/model.int8.safetensors"})
    EXPECT_LT(std::filesystem::file_size(file), 0.3 * std::filesystem::file_size("model.npz"))
        << file;
  for (const std::string model : {"moved/m.npz", "folder"}) {
    EXPECT_TRUE(areAlike(scoresOf(model + " -g float32"), exact, 0.1));
    EXPECT_EQ(scoresOf(model), scoresOf(model + " -g int8"));
    EXPECT_NE(scoresOf(model), scoresOf(model + " -g float32"));
  }
}

TEST_F(Published, AModelThatMarianWouldRunDifferentlyKeepsItsOwnForm) {
  printed("cp -r '" + projectFile("tests/pytorch/folders/marian-zipped") + "' made");
  const Lines expected = scoresOf("made");
  printed("weft convert -f made -t m.npz");
  EXPECT_EQ(scoresOf("m.npz"), expected);
  EXPECT_TRUE(
      mentions(errorOf("weft convert -f made -t m.bin -g intgemm8"), {"Marian has no form"}));
}

TEST_F(Published, AnOutputMatrixThatDiffersIsUsedWithAWarning) {
  trainPieces("");
  printed("weft convert -f model.npz -t hf");
  const Lines tied = scoresOf("hf");
  std::vector<io::Item> items = io::loadItems("hf/model.safetensors");
  io::Item head = *std::ranges::find(items, "model.shared.weight", &io::Item::name);
  head.name = "lm_head.weight";
  std::ranges::fill(head.bytes, 0);
  items.push_back(head);
  io::saveItems("hf/model.safetensors", items);
  EXPECT_NE(scoresOf("hf"), tied);
  EXPECT_TRUE(mentions(shell("echo a | weft translate -m hf").err, {"lm_head.weight"}));
}

TEST_F(Published, AnAddedTokenIsCutOutOfTheText) {
  nmt::createVocabulary("spiece.model", {"train.src"}, {.size = 19});
  write("added_tokens.json", R"({"ñ": 19, "<pad>": 20})");
  const nmt::Vocabulary words("spiece.model");
  const nmt::Sentence ids = words.encode("a ñ b");
  EXPECT_EQ(ids, (nmt::Sentence{words.find("▁a"), 19, words.find("▁b"), words.endOfSentence()}));
  EXPECT_EQ(words.decode(ids), "a ñ b");
  EXPECT_EQ(std::ranges::count(words.encode("<pad>"), 20U), 0);
}

TEST_F(Published, TheProgramSaysHowToFetchANameOnTheHub) {
  EXPECT_TRUE(mentions(errorOf("weft translate -m facebook/m2m100_418M@v1"),
                       {"hf download facebook/m2m100_418M --revision v1"}));
  EXPECT_FALSE(
      mentions(errorOf("mkdir clients; weft translate -m clients/typo"), {"Hugging Face"}));
}

}  // namespace
}  // namespace weft::test
