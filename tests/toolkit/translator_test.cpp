// What lies between a line of text and the search.
#include <algorithm>
#include <map>

#include "support/fixture.h"

namespace weft::test {
namespace {

class Translating : public Toy {
 protected:
  static std::vector<nmt::Translation> translate(const Lines& lines, const Lines& flags = {}) {
    return nmt::Translator(translating(flags)).translate(lines);
  }
  /// Makes `</s>` the best word by far.
  static void silenceTheModel() {
    std::vector<io::Item> items = io::loadItems("model.npz");
    io::Item& bias = *std::ranges::find(items, "decoder_ff_logit_out_b", &io::Item::name);
    reinterpret_cast<float*>(bias.bytes.data())[0] = 100;
    io::saveItems("model.npz", items);
  }
};

TEST_F(Translating, AParagraphIsItsSentences) {
  train();
  const Lines sentences = {"a b c !", "d e ?", "h"};
  const Lines flags = {"--alignment", "soft"};
  const auto parts = translate(sentences, flags);
  const nmt::Translation whole = translate({"a b c !  d e ?\th"}, flags).at(0);
  EXPECT_EQ(whole.text, parts[0].text + "  " + parts[1].text + "\t" + parts[2].text);
  size_t row = 0;
  size_t column = 0;
  for (const nmt::Translation& part : parts) {
    for (size_t t = 0; t < part.words.size(); ++t, ++row) {
      EXPECT_EQ(whole.wordScores.at(row), part.wordScores[t]);
      std::vector<float> expected(whole.source.size());
      std::ranges::copy(part.alignment[t], &expected[column]);
      EXPECT_EQ(whole.alignment.at(row), expected);
    }
    column += part.source.size();
  }
}

TEST_F(Translating, TranslatorsThatPivotGiveWhatEachGivesInTurn) {
  train();
  nmt::Translator whole(translating());
  nmt::Translator cut =
      whole.with(nmt::Options(nmt::Command::translate).set("max-output-length", 1));
  const auto text = [](nmt::Translator& by, const std::string& line) {
    return by.translate({line})[0].text;
  };
  const std::string line = "a b c !  d e ?";
  const std::string expected = text(whole, text(whole, text(cut, line)));
  const nmt::Translation all = cut.then(whole).then(whole).translate({line})[0];
  EXPECT_EQ(all.text, expected);
  EXPECT_EQ(cut.then(whole.then(whole)).translate({line})[0].text, expected);
  EXPECT_TRUE(std::ranges::any_of(all.doubts, [&](const nmt::Doubt& doubt) {
    return doubt.sentence.source.of(line) == "d e ?" &&
           doubt.sentence.target.of(all.text) == all.text;
  }));
  EXPECT_ERROR(cut.then(whole).stream(), "pivots cannot stream");
  EXPECT_ERROR(cut.then(whole).score({"a"}, {"A"}), "pivots cannot score");
}

TEST_F(Translating, AnNBestListHasTheBestCombinationsOfALinesSentences) {
  train();
  const auto lists = nmt::Translator(translating()).translateNBest({"a b c", "d e", "a b c\td e"});
  std::multimap<float, std::string, std::greater<>> all;
  for (const nmt::Translation& first : lists[0]) {
    for (const nmt::Translation& second : lists[1])
      all.emplace(first.score + second.score, first.text + "\t" + second.text);
  }
  ASSERT_EQ(lists[2].size(), 3U);
  for (auto best = all.begin(); const nmt::Translation& own : lists[2]) {
    EXPECT_EQ(own.score, best->first);
    EXPECT_EQ(own.text, best++->second);
  }
}

TEST_F(Translating, ATermIsUsedThoughTheShortlistLacksIt) {
  train();
  const std::string rare = nmt::Vocabulary("trg.yml").token(9);
  const Lines flags = {"--shortlist", write("lex", "A a 0.5\n"),
                       "1",           "5",
                       "--glossary",  write("terms.csv", "b," + rare + "\nc,Zeh\n")};
  EXPECT_TRUE(mentions(translate({"a b c"}, flags).at(0).text, {rare, "Zeh"}));
}

TEST_F(Translating, AnEndlessSentenceIsCutAtSpacesAndNothingIsDropped) {
  train();
  std::string endless;
  for (int i = 0; i < 1200; ++i) endless += "a ";
  const Outcome outcome =
      shell("weft translate -m model.npz < " + write("in", "a b\n" + endless + "\nc\n"));
  EXPECT_EQ(linesOf(outcome.out).size(), 3U);
  EXPECT_FALSE(mentions(outcome.err, {"cropped"}));
}

TEST_F(Translating, WordsNeverGiveAnEmptyLine) {
  train();
  silenceTheModel();
  for (const char* beam : {"1", "3"}) {
    const auto found = translate({"a b", " ", "c"}, {"-b", beam});
    EXPECT_NE(found.at(0).text, "");
    EXPECT_EQ(found.at(1).text, " ");
    EXPECT_NE(found.at(2).text, "");
  }
  EXPECT_EQ(
      nmt::Translator(translating({"--format", "raw"})).translateNBest({"a b"}).at(0).at(0).text,
      "");
}

TEST_F(Translating, PrefixesComeBeforeTheSourceOrTheOutput) {
  train();
  const auto prefixed = translate({"b c", ""}, {"--source-prefix", "h g"});
  EXPECT_EQ(prefixed.at(0).wordScores, translate({"h g b c"}).at(0).wordScores);
  EXPECT_EQ(prefixed.at(1).text, "");
  const Lines forced = printed(
      R"(weft translate -m model.npz -b 3 --force-decode -i <(printf 'a b\nc\n') <(printf 'H G H\n\n'))");
  EXPECT_TRUE(forced.at(0).starts_with("H G H")) << forced[0];
  EXPECT_EQ(forced.at(1), translate({"c"}).at(0).text);
}

TEST_F(Translating, AnEnsembleWeighsItsModelsScores) {
  train({"-m", "rnn.npz", "--type", "s2s", "--dim-rnn", "8"});
  train();
  const auto found = translate({"a b c"}, {"-m", "model.npz", "rnn.npz", "--weights", "0.25", "2",
                                           "--max-length-factor", "20"})
                         .at(0);
  const auto scoreBy = [&](const char* model) {
    return nmt::Scorer(scoring({"-m", model})).score({"a b c"}, {found.text})[0].logProbability;
  };
  EXPECT_NEAR(found.modelScores.at(0), scoreBy("model.npz"), 1e-4);
  EXPECT_NEAR(found.modelScores.at(1), scoreBy("rnn.npz"), 1e-4);
  EXPECT_NEAR(found.logProbability, 0.25 * found.modelScores[0] + 2 * found.modelScores[1], 1e-4);
}

TEST_F(Translating, AnNBestListIsRescoredInPlace) {
  train();
  write("in", "a b\nc d e\n");
  const Lines list = printed(
      "weft translate -c model.npz.decoder.yml --max-length-factor 20 --n-best < in | tee list");
  Lines expected;
  for (std::string entry : list) {
    const size_t own = entry.find("F0= ") + 4;
    const size_t end = entry.rfind(" ||| ");
    expected.push_back(entry.insert(end, " R= " + entry.substr(own, end - own)));
  }
  EXPECT_TRUE(areAlike(printed("weft score -m model.npz -t in list --n-best --n-best-feature R"),
                       expected, 1e-4));
  EXPECT_TRUE(mentions(shell("weft score -m model.npz -t in in --n-best").err, {"in:1: expected"}));
}

TEST_F(Translating, TheSearchsAlignmentIsTheScorers) {
  train();
  const nmt::Translation found =
      translate({"a", "a b c d"}, {"--alignment", "soft", "--max-length-factor", "20"}).at(0);
  const nmt::Score scored =
      nmt::Scorer(scoring({"--alignment", "soft"})).score({"a"}, {found.text}).at(0);
  ASSERT_EQ(found.alignment.size(), found.words.size());
  for (size_t i = 0; i < found.words.size(); ++i) {
    ASSERT_EQ(found.alignment[i].size(), 2U);
    EXPECT_NEAR(found.alignment[i][0] + found.alignment[i][1], 1, 1e-5);
    EXPECT_NEAR(found.alignment[i][0], scored.alignment.at(i).at(0), 1e-5);
  }
}

TEST_F(Translating, AShortlistKeepsASentenceToItsOwnWords) {
  train();
  const nmt::Vocabulary source("src.yml");
  const nmt::Vocabulary target("trg.yml");
  // A list is filled up to eight with the lowest ids, so only two words can be left out.
  write("lex", target.token(9) + " a 0.5\n");
  const nmt::Shortlist list("lex", source, target, {.first = 1});
  EXPECT_EQ(list.wordsFor(source.encode("a b")), (nmt::Sentence{0, 1, 2, 3, 4, 5, 6, 9}));
  EXPECT_EQ(list.wordsFor(source.encode("b")), (nmt::Sentence{0, 1, 2, 3, 4, 5, 6, 7}));
  const Lines lines = sources(60, 5);
  const auto strays = [&](const Lines& flags) {
    const auto found = translate(lines, flags);
    size_t count = 0;
    for (size_t i = 0; i < lines.size(); ++i) {
      const nmt::Sentence allowed = list.wordsFor(source.encode(lines[i]));
      for (const nmt::Word word : found[i].words)
        count += std::ranges::binary_search(allowed, word) ? 0 : 1;
    }
    return count;
  };
  EXPECT_GT(strays({}), 0U);
  EXPECT_EQ(strays({"--shortlist", "lex", "1", "5"}), 0U);
  EXPECT_ERROR(translate({"a"}, {"--shortlist", write("bad", "B a 0.5\nB a\n")}), "bad:2");
}

TEST_F(Translating, NoOptionMakesASentenceDependOnItsBatch) {
  train();
  std::string table;
  for (const char c : std::string("abcdefgh"))
    table += formatMessage("{} {} 0.5\n", static_cast<char>(c - 'a' + 'A'), c);
  write("lex", table);
  const Lines lines = sources(60, 5);
  for (const Lines& options : {Lines{"--shortlist", "lex", "3", "5"},
                               {"--output-sampling", "topk", "3", "--seed", "4"},
                               {"--repetition-penalty", "1.3", "--no-repeat-ngram-size", "2"},
                               {"--alignment", "soft"},
                               {"--shortlist", "lex", "3", "5", "-g", "int8"},
                               {"-m", "model.npz", "model.npz", "--shortlist", "lex", "2", "5"}}) {
    Lines alone = {"--mini-batch", "1", "--maxi-batch", "1", "--cpu-threads", "1"};
    alone.insert(alone.end(), options.begin(), options.end());
    const auto expected = translate(lines, alone);
    const auto actual = translate(lines, options);
    for (size_t i = 0; i < lines.size(); ++i) {
      ASSERT_EQ(actual[i].wordScores, expected[i].wordScores) << options[0];
      ASSERT_EQ(actual[i].alignment, expected[i].alignment) << options[0];
    }
  }
}

TEST_F(Translating, APrefixChangesNoBitOfItsNeighbours) {
  train();
  nmt::Translator translator(translating());
  EXPECT_EQ(translator.translate({"a b c", "d"}, {"", "H G"}).at(0).wordScores,
            translator.translate({"a b c"}).at(0).wordScores);
}

TEST_F(Translating, TheCachesAreNeverCopied) {
  train();
  const Outcome outcome =
      shell("WEFT_PROFILE=1 weft translate -m model.npz --mini-batch 8 < train.src");
  EXPECT_TRUE(mentions(outcome.err, {" scatter\n", " product + top-k of softmax\n"}));
  EXPECT_FALSE(mentions(outcome.err, {" copy\n"}));
}

TEST_F(Translating, ASentenceThatOutgrowsTheCachesIsNoWorse) {
  train();
  const auto graph = makeGraph({.inference = true});
  nmt::Options options = translating();
  const auto model = loadModel("model.npz", graph, options);
  nmt::Sentences all;
  for (size_t i = 0; i < 40; ++i) all.add(nmt::Sentence(i == 35 ? 700 : 2 + i % 2, 2 + i % 8));
  nmt::Sentences longest;
  longest.add(all[35]);
  const nmt::SearchOptions search{.beamSize = 2, .maxLengthFactor = 1};
  const nmt::Vocabulary words("trg.yml");
  EXPECT_EQ(beamSearch(*model, graph, all, words, search)[35][0].wordScores,
            beamSearch(*model, graph, longest, words, search)[0][0].wordScores);
}

TEST_F(Translating, AnOpusVocabularyKeepsTagsAndPiecesWhole) {
  nmt::createVocabulary("source.spm", {"train.src"}, {.size = 19});
  write("vocab.yml",
        "</s>: 0\n<unk>: 1\n\">>deu<<\": 2\n▁a: 3\n▁b: 4\nno: 5\nnull: 6\n~: 7\n007: 8\n\"\\x01\": "
        "9\n");
  const nmt::Vocabulary words("vocab.yml", {.segmenter = "source.spm"});
  EXPECT_EQ(words.encode(">>deu<< a b"), (nmt::Sentence{2, 3, 4, 0}));
  EXPECT_EQ(words.encode(">>deu<< ▁a no null ~ 007 \x01"), (nmt::Sentence{2, 3, 5, 6, 7, 8, 9, 0}));
  EXPECT_EQ(words.decode(nmt::Sentence{3, 5, 4, 0}), "ano b");
  EXPECT_EQ(words.decode(nmt::Sentence{3, 5, 4, 0}, true), "▁a no ▁b");
}

}  // namespace
}  // namespace weft::test
