// A corpus in every form gives the same run.
#include <map>

#include "runs.h"

namespace weft::test {
namespace {

class CorpusForms : public Runs {
 protected:
  /// The model that these flags give, from new vocabularies.
  static std::string modelOf(const std::string& flags, const std::string& before = "") {
    printed("rm -f model.* src.yml trg.yml; " + before + " weft train -c toy.yml --after 30u " +
            flags);
    return contentsOf("model.npz");
  }
};

TEST_F(CorpusForms, HoweverItIsSavedItGivesOneModel) {
  const std::string clean = modelOf("");
  printed(R"(gzip -k train.src && zstd -q train.trg && paste train.src train.trg > both.tsv
{ head -n 7 both.tsv | gzip; tail -n +8 both.tsv | gzip; } > joined.gz
{ printf '\xEF\xBB\xBF'; sed 's/$/\r/' both.tsv | head -c -2; } | pzstd -qc > 'from windows.zst')");
  for (const char* flags :
       {"-t train.src.gz train.trg.zst", "--tsv -t both.tsv", "--tsv -t joined.gz",
        "--tsv --tsv-fields 2 -t 'from windows.zst'", "--data-threads 1"})
    EXPECT_TRUE(modelOf(flags) == clean) << flags;
}

TEST_F(CorpusForms, DecomposedAccentsGiveTheComposedTextsPieces) {
  const std::string flags =
      "-t text text -v v.spm v.spm --sentencepiece-options normalization_rule_name=identity";
  const std::string clean = modelOf(flags, "sed 's/a/\u00e4/g' train.src > text;");
  EXPECT_TRUE(modelOf(flags, "rm v.spm; sed 's/a/a\u0308/g' train.src > text;") == clean);
}

TEST_F(CorpusForms, OddCharactersShiftNoSide) {
  using namespace std::string_literals;
  write("train.src", "a\u2028a\nb\fb\nc\0c\nd\rd\ne\u0085e\nf\n"s);
  write("train.trg", "A\nB\nC\nD\nE\nF\n");
  const nmt::SentencePairs batch = updates({"--after", "1u"}).at(0).batch;
  ASSERT_EQ(batch.size(), 6U);
  for (size_t i = 0; i < batch.size(); ++i) {
    EXPECT_EQ(nmt::Vocabulary("src.yml").decode(batch.source[i])[0] - 'a',
              nmt::Vocabulary("trg.yml").decode(batch.target[i])[0] - 'A');
  }
}

TEST_F(CorpusForms, TranslatingAndScoringTakeThemToo) {
  train();
  const std::string translate = "weft translate -c model.npz.decoder.yml ";
  printed(
      "head train.src > a; head train.trg > b; gzip -k a src.yml; zstd -q a trg.yml "
      "model.npz.decoder.yml");
  const Lines clean = printed(translate + "-i a");
  for (const char* flags :
       {"-i a.gz", "-i a.zst", "< a.gz", "-i <(cat a.zst)", "-i a -v src.yml.gz trg.yml.zst"})
    EXPECT_EQ(printed(translate + flags), clean) << flags;
  EXPECT_EQ(printed("weft translate -c model.npz.decoder.yml.zst -i a"), clean);
  EXPECT_EQ(printed("paste a b | weft score -t stdin"), printed("weft score -t a.zst b"));
  EXPECT_EQ(printed("paste a b | " + translate + "--tsv --force-decode"),
            printed(translate + "--force-decode -i a b"));
}

TEST_F(CorpusForms, ADamagedArchiveIsNeverAShorterCorpus) {
  printed("gzip -k train.src && zstd -q train.src");
  for (const std::string file : {"train.src.gz", "train.src.zst"}) {
    const std::string whole = contentsOf(file);
    for (const size_t size : {size_t{5}, whole.size() / 2, whole.size() - 1})
      EXPECT_ERROR(train({"-t", write(file, whole.substr(0, size)), file}),
                   file + " is truncated or damaged");
    std::string flipped = whole;
    flipped[whole.size() - 1] ^= 1;
    EXPECT_ERROR(train({"-t", write(file, flipped), file}), file + " is truncated or damaged");
  }
}

TEST_F(CorpusForms, APipeIsReadOnceAndResumedWhereItStopped) {
  train({"--after", "1u"});  // for the vocabularies
  const std::string piped =
      "paste train.src train.trg | weft train -c toy.yml -t stdin --maxi-batch 3 --log train.log "
      "--after ";
  printed("rm model.*; " + piped + "9e -m unbroken.npz");
  EXPECT_EQ(logged("Seen 400 samples").size(), 1U);
  for (const char* limit : {"7u", "9e", "9e"}) printed(piped + limit);
  EXPECT_TRUE(contentsOf("model.npz") == contentsOf("unbroken.npz"));
  printed("yes 'a b\tA B' | weft train -c toy.yml -t stdin --after 30u --log train.log");
  EXPECT_EQ(logged("the corpus has changed").size(), 1U);
  EXPECT_TRUE(mentions(contentsOf("model.npz.progress.yml"), {"epochs: 2\nbatches: 30\n"}));
}

TEST_F(CorpusForms, ALargeOneIsShuffledThroughAFileIntoTheSameOrder) {
  write("train.src", joined(sources(30000, 1)));
  write("train.trg", joined(capitals(sources(30000, 1))));
  const Lines flags = {"--maxi-batch", "1", "--mini-batch", "64", "--after", "30u"};
  EXPECT_EQ(costs(flags + Lines{"--shuffle-memory", "1", "-T", "."}),
            costs(flags + Lines{"--shuffle-in-ram"}));
  EXPECT_ERROR(costs({"--shuffle-memory", "1", "-T", "absent"}),
               "cannot shuffle the corpus in absent");
}

TEST_F(CorpusForms, AnEpochMeetsEachPairOnceHoweverTheBatchSizeChanges) {
  std::map<std::string, int> unmet;
  for (const std::string& line : sources(400, 1)) ++unmet[line];
  for (const auto& [size, limit] :
       {std::pair("16", "3u"), {"7", "5u"}, {"7", "6u"}, {"50", "9u"}, {"3", "1e"}}) {
    nmt::Trainer trainer(training({"--mini-batch", size, "--maxi-batch", "8", "--after", limit}));
    while (const auto update = trainer.step()) {
      EXPECT_LE(update->batch.size(), std::stoul(size));
      const nmt::Vocabulary words("src.yml");
      for (size_t i = 0; i < update->batch.size(); ++i)
        --unmet[words.decode(update->batch.source[i])];
    }
    trainer.save();
  }
  for (const auto& [line, count] : unmet) EXPECT_EQ(count, 0) << line;
}

TEST_F(CorpusForms, EachEpochHasItsOwnOrder) {
  const std::vector<nmt::Update> all = updates({"--after", "2e", "--maxi-batch", "1"});
  ASSERT_EQ(all.size(), 50U);
  EXPECT_NE(all[0].batch.source.words(), all[25].batch.source.words());
}

TEST_F(CorpusForms, WhatIsLeftOutIsCounted) {
  write("train.src", "a\n\na b c d\nb\n \nc\n");
  write("train.trg", "A\nA\nA\n\nB\nC\n");
  train({"--max-length", "4", "--after", "1e", "--log", "train.log"});
  EXPECT_EQ(logged("1 of 6 pairs had more than 4 tokens, and were left out").size(), 1U);
  EXPECT_EQ(logged("3 of 6 pairs had an empty side, and were left out").size(), 1U);
  EXPECT_EQ(logged("Seen 2 samples").size(), 1U);
}

TEST_F(CorpusForms, ABlankRowIsAnEmptyPairUnlessItIsLast) {
  train(
      {"--tsv", "-t", write("c.tsv", "a\tA\n \nb\tB\n\n"), "--after", "1e", "--log", "train.log"});
  EXPECT_EQ(logged("1 of 3 pairs had an empty side").size(), 1U);
}

TEST_F(CorpusForms, ABadRowIsNamedWithItsLine) {
  const auto tsv = [](const std::string& text) {
    return Lines{"--tsv", "-t", write("c.tsv", text)};
  };
  EXPECT_ERROR(train(tsv("a\tA\nb B\n")),
               "c.tsv:2: expected 2 tab-separated fields, but the line has 1");
  EXPECT_ERROR(train(tsv("a\tA\tx\n")), "c.tsv:1: expected 2");
  const Lines guided = {"--guided-alignment", "2"};
  EXPECT_ERROR(train(tsv("a\tA\t0-0\nb\tB\t0-2\n") + guided),
               "c.tsv:2: the alignment point 0-2 is outside");
  EXPECT_ERROR(train(tsv("a\tA\t0:0\n") + guided), "c.tsv:1: '0:0' is not an alignment point");
  EXPECT_ERROR(train(tsv("a\tA\t0-99999999999\n") + guided), "c.tsv:1: '0-99999999999'");
  EXPECT_ERROR(train(tsv("nan\ta\tA\n") + Lines{"--data-weighting", "0"}),
               "c.tsv:1: 'nan' is not a weight");
  EXPECT_ERROR(
      train(tsv("a\tA\t1 1 1\n") + Lines{"--data-weighting", "2", "--data-weighting-type", "word"}),
      "c.tsv:1: there are 3 weights for a target of 1 tokens");
  EXPECT_ERROR(train({"--guided-alignment", write("short", "0-0\n")}),
               "train.src has 400 lines, but short has 1");
  EXPECT_ERROR(train(tsv("a\tA\n\xFF\xFE")), "c.tsv:2: this is not UTF-8");
}

TEST_F(CorpusForms, SampledPiecesSpellTheTextAndFollowTheSeed) {
  writeForEachLine("text",
                   [](std::string line) { return std::erase(line, ' '), line + ' ' + line; });
  const Lines flags = {"-t",        "text", "text",         "-v",  "v.spm",   "v.spm",
                       "--shuffle", "none", "--mini-batch", "400", "--after", "2e"};
  const nmt::SentencePairs plain = updates(flags).at(0).batch;
  const Lines sampling = flags + Lines{"--sentencepiece-alphas", "0.1", "0"};
  const std::vector<nmt::Update> sampled = updates(sampling);
  EXPECT_EQ(sampled[0].batch.target.words().size(), plain.target.words().size());
  EXPECT_GT(sampled[0].batch.source.words().size(), plain.source.words().size());
  EXPECT_NE(sampled[0].batch.source.words(), sampled[1].batch.source.words());
  EXPECT_EQ(updates(sampling)[1].batch.source.words(), sampled[1].batch.source.words());
  const nmt::Vocabulary pieces("v.spm");
  for (size_t i = 0; i < plain.size(); ++i)
    EXPECT_EQ(pieces.decode(sampled[0].batch.source[i]), pieces.decode(sampled[0].batch.target[i]));
  EXPECT_ERROR(costs({"--sentencepiece-alphas", "0.5"}), "only where SentencePiece cuts the text");
}

TEST_F(CorpusForms, ASpreadsheetsFileGivesTheCleanOnesModel) {
  const auto modelOf = [](const std::string& text) {
    printed("rm -f model.* src.yml trg.yml");
    train({"--tsv", "-t", write("c.tsv", text), "--after", "2e"});
    return contentsOf("src.yml") + contentsOf("trg.yml") + contentsOf("model.npz");
  };
  const std::string clean = modelOf("he said \"hi\", twice\t\"HI\" ZWEIMAL\na b\tA\n");
  for (const char* saved : {"\"he said \"\"hi\"\", twice\"\t\"\"\"HI\"\" ZWEIMAL\"\na b\tA\n",
                            "\"he said \"\"hi\"\", twice\"\t\"\"\"HI\"\" "
                            "ZWEIMAL\"\t\r\n\"a\nb\"\t\"A\"\t\r\n\t\t\r\n\r\n",
                            "he said \"hi\", twice\t\"HI\" ZWEIMAL\t\na b\tA\t\n\n\n"})
    EXPECT_TRUE(modelOf(saved) == clean) << saved;
}

TEST_F(CorpusForms, QuotesStayUnlessEveryFieldWithOneIsQuoted) {
  train({"--tsv", "-t", write("c.tsv", "\"a\"\t\"A\"\n\"b\tB\nc\"\tC \"\n"), "--after", "1u"});
  const nmt::Vocabulary words("src.yml");
  for (const char* token : {"\"a\"", "\"b", "c\""}) EXPECT_NE(words.find(token), words.unknown());
}

TEST_F(CorpusForms, BlankLastLinesOfOneFileDoNotCount) {
  const Floats clean = costs({});
  printed("yes 1 | head -n 400 > weights; echo >> weights; printf '\\n \\n' >> train.trg");
  EXPECT_VALUES(costs({"--data-weighting", "weights"}), clean);
}

TEST_F(CorpusForms, LongPairsAreKeptUnlessAStoredRunHasItsOwnLimit) {
  std::string line = "a";
  for (int i = 0; i < 500; ++i) line += " b";
  const Lines flags = {"--tsv", "-t", write("c.tsv", "a\tA\n" + line + "\tB\n"), "--log",
                       "train.log"};
  train(flags + Lines{"--after", "1e", "-m", "new.npz"});
  EXPECT_EQ(logged("Seen 2 samples").size(), 1U);
  train(flags + Lines{"--after", "1e", "--max-length", "50"});
  train(flags + Lines{"--after", "2e"});
  EXPECT_EQ(logged("Seen 1 samples").size(), 2U);
}

}  // namespace
}  // namespace weft::test
