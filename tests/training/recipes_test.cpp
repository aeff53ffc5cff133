// What the configs and commands that others publish rely on.
#include <set>

#include "data/example_encoder.h"
#include "runs.h"

namespace weft::test {
namespace {

using Recipes = Runs;

TEST_F(Recipes, TsvWithoutFilesIsTheStandardInput) {
  printed(
      "sed -i /train-sets/d toy.yml; weft train -c toy.yml -t train.src train.trg -m files.npz "
      "--shuffle none --after 5u");
  printed("paste train.src train.trg | weft train -c toy.yml --tsv --shuffle none --after 5u");
  EXPECT_EQ(weightsIn("model.npz"), weightsIn("files.npz"));
}

TEST_F(Recipes, ANumberMayEndInF) {
  EXPECT_EQ(training({"--cost-scaling", "8.f", "1e4f", ".5F"}).getList<float>("cost-scaling"),
            (Floats{8, 1e4, 0.5}));
  EXPECT_ERROR(training({"--learn-rate", "f"}), "takes a number");
}

TEST_F(Recipes, AlignmentsPointAtTheSameWordsWhenPiecesAreSampled) {
  // Each word is one piece unless it is sampled, and the target has them in reverse.
  const auto lengthen = [](const std::string& line) {
    std::string words;
    for (const char c : line) words += c == ' ' ? " " : std::string{c, 'x', 'y', c};
    return words;
  };
  writeForEachLine("points", [](const std::string& line) {
    std::string points;
    for (size_t i = 0; 2 * i < line.size(); ++i)
      points += formatMessage("{}-{} ", i, line.size() / 2 - i);
    return points;
  });
  writeForEachLine("train.trg",
                   [&](const std::string& line) { return lengthen({line.rbegin(), line.rend()}); });
  writeForEachLine("train.src", lengthen);
  const Lines flags = {
      "-v",   "v.spm",   "v.spm", "--guided-alignment", "points", "--sentencepiece-alphas", "0.05",
      "0.05", "--after", "3u"};
  train(flags);
  const nmt::System system = nmt::System::create(training(flags), 1, 0);
  ASSERT_EQ(system.source.encode("axya bxyb").size(), 3U);
  const nmt::DataOptions data(system.options);
  const nmt::Columns columns(data.corpus, 2);
  nmt::ParallelReader reader = columns.open();
  std::vector<nmt::NumberedRow> rows(50);
  for (nmt::NumberedRow& row : rows) reader.next(row.columns);
  const nmt::Examples examples = nmt::encodeRows(system, data, columns, rows, 1).examples;

  const auto wordsOfPieces = [&](std::span<const nmt::Word> pieces) {
    std::vector<size_t> words;
    size_t begun = 0;
    for (const nmt::Word piece : pieces.first(pieces.size() - 1)) {
      if (system.source.token(piece).starts_with("▁")) ++begun;
      words.push_back(begun - 1);
    }
    return words;
  };
  size_t splits = 0;
  for (size_t s = 0; s < examples.size(); ++s) {
    const std::vector<size_t> source = wordsOfPieces(examples.pairs.source[s]);
    const std::vector<size_t> target = wordsOfPieces(examples.pairs.target[s]);
    std::set<std::pair<size_t, size_t>> expected{{source.size(), target.size()}};
    for (size_t from = 0; from < source.size(); ++from) {
      for (size_t to = 0; to < target.size(); ++to) {
        if (source[from] + target[to] == target.back()) expected.emplace(from, to);
      }
    }
    std::set<std::pair<size_t, size_t>> points;
    for (const nmt::AlignmentPoint point : examples.alignments.at(s))
      points.emplace(point.source, point.target);
    EXPECT_EQ(points, expected);
    splits += target.size() - target.back() - 1;
  }
  EXPECT_GT(splits, 50U);
}

TEST_F(Recipes, AValidationCommandMayHaveArguments) {
  writeValidationSet();
  write("my check.sh", "echo $(($1 + $(wc -l < \"$2\")))\n");
  const Lines flags = {"--after", "1u",        "--valid-metrics",    "translation",
                       "--log",   "train.log", "--valid-script-path"};
  EXPECT_ERROR(train(flags + Lines{"bsh 'my check.sh' 7"}), "cannot run bsh");
  train(flags + Lines{"bash 'my check.sh' 7"});
  EXPECT_EQ(validated("translation"), 37);
}

TEST_F(Recipes, BergamotsKeysChooseThePrecision) {
  train();
  const std::string run = "head train.src | weft translate --n-best -c model.npz.decoder.yml ";
  const Lines inInt8 = printed(run + "--gemm-type intgemm8");
  ASSERT_NE(printed(run), inInt8);
  for (const char* key : {"int8: true", "int8shift: true", "int8shiftAlphaAll: true",
                          "gemm-precision: int8shiftAlphaAll", "precision: [int8]"})
    EXPECT_EQ(printed(run + write("more.yml", std::string("bergamot-mode: native\n") + key)),
              inInt8)
        << key;
}

TEST_F(Recipes, BergamotsSplitModesSayWhatALineIs) {
  train();
  const auto translated = [](const std::string& text, const std::string& mode) {
    return printed("weft translate -c model.npz.decoder.yml --ssplit-mode " + mode + " < " +
                   write("in", text));
  };
  EXPECT_EQ(translated("a b\nc\n\nd\n", "wrapped_text"), translated("a b c\n\nd\n", "paragraph"));
  const Lines whole = translated("a ! B c\n", "sentence");
  EXPECT_EQ(whole, printed("weft translate -c model.npz.decoder.yml --split-sentences=false < in"));
}

TEST_F(Recipes, APrecisionIsAcceptedWhereverOneIsNamed) {
  train({"--precision", "float16", "float32"});
  const std::string run = "head -3 train.src | weft score -m model.npz -t - <(head -3 train.trg) ";
  const Lines exact = printed(run);
  for (const std::string type : {"int8", "float16"}) {
    const Lines rounded = printed((run + "--gemm-type ").append(type));
    EXPECT_NE(rounded, exact);
    EXPECT_TRUE(areAlike(rounded, exact, 0.1));
    for (const char* flag : {"--precision ", "--gemm-precision "})
      EXPECT_EQ(printed((run + flag).append(type)), rounded) << flag;
    printed("weft convert -f model.npz -t small.bin --gemm-type " + type);
    EXPECT_TRUE(areAlike(printed(run + "-m small.bin -v src.yml trg.yml"), exact, 0.1));
  }
}

TEST_F(Recipes, AnNBestListWithBarsInItsTextIsScored) {
  write("train.trg", joined(Lines(400, "A ||| B |||")));
  train();
  printed("head -1 train.src | tee in | weft translate -m model.npz -b 1 --n-best > list");
  const std::string line = printed("weft score -m model.npz --n-best -t in list").at(0);
  ASSERT_TRUE(line.starts_with("0 ||| A ||| B ||| ||| F0= ")) << line;
  EXPECT_NEAR(std::stod(line.substr(line.find("Score= ") + 7)),
              std::stod(line.substr(line.find("F0= ") + 4)), 1e-4);
}

}  // namespace
}  // namespace weft::test
