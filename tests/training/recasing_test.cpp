// --all-caps-every and --english-title-case-every.
#include "data/recasing.h"

#include <set>

#include "data/example_encoder.h"
#include "runs.h"

namespace weft::test {
namespace {

using Recasing = Runs;

TEST_F(Recasing, TitleCaseSparesSmallWordsAndTheInsideOfWords) {
  EXPECT_EQ(nmt::inEnglishTitleCase("the man's well-known \"dog\" is on an iPhone at 3pm, café"),
            "the Man's Well-Known \"Dog\" is on An IPhone at 3pm, Café");
}

TEST_F(Recasing, TrainsAsTheCorpusInThatCaseDoes) {
  Lines sources = linesOf(contentsOf("train.src"));
  Lines targets = sources;
  for (size_t line = 1; line <= sources.size(); ++line) {
    for (char& c : sources[line - 1]) {
      if (line % 3 == 0 || (line % 4 == 1 && c != 'a')) c = static_cast<char>(std::toupper(c));
    }
    if (line % 3 == 0) targets[line - 1] = sources[line - 1];
  }
  const Lines flags = {"--shuffle", "none", "--after", "30u", "-t"};
  write("same", contentsOf("train.src"));
  train(flags + Lines{write("s", joined(sources)), write("t", joined(targets)), "-m", "hand.npz"});
  const Lines recased =
      flags +
      Lines{"train.src",    "same", "--all-caps-every", "3", "--english-title-case-every", "4",
            "--maxi-batch", "100"};
  train(recased + Lines{"--after", "7u"});
  train(recased);
  EXPECT_EQ(weightsIn("model.npz"), weightsIn("hand.npz"));
}

TEST_F(Recasing, AlignmentsAndWeightsStayWithTheirWords) {
  // A word is one piece in small letters, and several in capitals. The target is in reverse.
  const auto lengthen = [](const std::string& line) {
    std::string words;
    for (const char c : line) words += c == ' ' ? " " : c + std::string("xß") + c;
    return words;
  };
  const auto forEachWord = [](const std::string& file, const auto& entry) {
    writeForEachLine(file, [&](const std::string& line) {
      std::string entries;
      for (size_t i = 0; 2 * i < line.size(); ++i) entries += entry(i, line.size() / 2 - i) + ' ';
      return entries;
    });
  };
  forEachWord("points",
              [](size_t i, size_t partner) { return formatMessage("{}-{}", i, partner); });
  forEachWord("weights", [](size_t i, size_t /*partner*/) { return std::to_string(i + 2); });
  writeForEachLine("train.trg",
                   [&](const std::string& line) { return lengthen({line.rbegin(), line.rend()}); });
  writeForEachLine("train.src", lengthen);
  nmt::createVocabulary("v.spm", {"train.src", write("capitals", "ABCDEFGHXS\n")},
                        {.sentencePieceFlags = "--character_coverage=1"});

  for (const Lines& more : {Lines{"--all-caps-every", "1"},
                            {"--english-title-case-every", "1", "--all-caps-every", "2",
                             "--sentencepiece-alphas", "0.05", "0.05"}}) {
    const nmt::System system = nmt::System::create(
        training(Lines{"-v", "v.spm", "v.spm", "--guided-alignment", "points", "--data-weighting",
                       "weights", "--data-weighting-type", "word"} +
                 more),
        1, 0);
    ASSERT_EQ(system.source.encode("axßa bxßb").size(), 3U);
    const nmt::DataOptions data(system.options);
    const nmt::Columns columns(data.corpus, 2);
    nmt::ParallelReader reader = columns.open();
    std::vector<nmt::NumberedRow> rows(40);
    for (uint64_t position = 0; nmt::NumberedRow & row : rows) {
      reader.next(row.columns);
      row.position = position++;
    }
    const nmt::Examples examples = nmt::encodeRows(system, data, columns, rows, 1).examples;
    EXPECT_TRUE(mentions(system.target.decode(examples.pairs.target[1]), {"XSS"}));

    const auto wordsOfPieces = [&](std::span<const nmt::Word> pieces) {
      std::vector<size_t> words;
      for (size_t begun = 0; const nmt::Word piece : pieces.first(pieces.size() - 1))
        words.push_back((begun += system.source.token(piece).starts_with("▁") ? 1 : 0) - 1);
      return words;
    };
    for (size_t s = 0; s < rows.size(); ++s) {
      const std::vector<size_t> source = wordsOfPieces(examples.pairs.source[s]);
      const std::vector<size_t> target = wordsOfPieces(examples.pairs.target[s]);
      std::set<std::pair<size_t, size_t>> expected{{source.size(), target.size()}};
      Floats weights(target.size() + 1, 1);
      for (size_t to = 0; to < target.size(); ++to) {
        weights[to] = static_cast<float>(target[to] + 2);
        for (size_t from = 0; from < source.size(); ++from) {
          if (source[from] + target[to] == target.back()) expected.emplace(from, to);
        }
      }
      std::set<std::pair<size_t, size_t>> points;
      for (const auto [from, to] : examples.alignments.at(s)) points.emplace(from, to);
      EXPECT_EQ(points, expected);
      EXPECT_EQ(examples.weights.at(s), weights);
    }
  }
}

}  // namespace
}  // namespace weft::test
