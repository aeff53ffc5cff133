// Against what Marian itself computed.
#include <algorithm>
#include <numeric>
#include <regex>

#include "golden.h"

namespace weft::test {
namespace {

TEST_F(Golden, EndeTranslatesAsMarianDoes) {
  for (const std::string search : {"beam4", "greedy"}) {
    const std::string command = "weft translate -c marian/ende/decoder.yml -i data/test2016.en";
    EXPECT_GE(equalLines(command + (search == "greedy" ? " -b 1" : ""),
                         "marian/ende/test2016." + search + ".txt"),
              990U);
  }
}

TEST_F(Golden, EndeScoresAsMarianDoes) {
  enter("marian/ende");
  expectOutput("weft score -v vocab.spm vocab.spm -t \"$OLDPWD\"/data/test2016.{en,de}",
               "test2016.scores.txt", 1e-3);
}

class GoldenVariant : public Golden, public testing::WithParamInterface<std::string> {};

// In batches, unlike Marian's run.
TEST_P(GoldenVariant, GivesMariansLines) {
  enter("marian/variants/" + GetParam());
  const bool hasSource = GetParam() != "lm-transformer";
  const std::string translate = "weft translate -c decoder.yml -i input.txt --mini-batch 7 ";
  const std::string score =
      std::string("weft score -c scorer.yml -t ") + (hasSource ? "input.txt " : "") + "target.txt ";
  expectOutput(translate, "beam4.txt");
  expectOutput(translate + "-b 1", "greedy.txt");
  expectOutput(translate + "--n-best", "nbest.txt", 1e-3);
  expectOutput(translate + "-b 1 --word-scores --no-spm-decode", "greedy-word-scores.txt", 1e-4);
  expectOutput(score, "scores.txt", 1e-3);
  expectOutput(score + "--word-scores", "word-scores.txt", 1e-3);
  if (!hasSource) return;
  expectOutput(translate + "--alignment hard", "alignment.txt");
  expectOutput(score + "--alignment soft", "target-alignment.txt", 1e-3);
  expectOutput("weft score -c decoder.yml -t input.txt target.txt", "scores.txt", 1e-3);
  expectOutput("weft translate -m . < input.txt", "beam4.txt");
}

INSTANTIATE_TEST_SUITE_P(Architectures, GoldenVariant,
                         testing::Values("postnorm-relu", "opus-swish", "prenorm", "rare-options",
                                         "ssru-student", "average-attention", "s2s-gru",
                                         "s2s-lstm-deep", "lm-transformer"));

TEST_F(Golden, PenaltiesLimitsAndEnsembles) {
  const std::string nBest = "weft translate -c decoder.yml -i input.txt --mini-batch 7 --n-best ";
  enter("marian/variants/average-attention");
  expectOutput(nBest + "-n 1 --word-penalty=-0.5", "nbest-penalty.txt", 1e-3);
  expectOutput(nBest + "--max-length-factor 0.5", "nbest-cut.txt", 1e-3);
  enter("marian/variants/s2s-gru");
  expectOutput(nBest + "-m model.npz ../ssru-student/model.npz --weights 0.3 0.9",
               "nbest-ensemble.txt", 1e-3);
}

TEST_F(Golden, Shortlists) {
  enter("marian/variants/ssru-student");
  const std::string translate = "weft translate -c decoder.yml -i input.txt --mini-batch 7 ";
  expectOutput(translate + "--n-best --shortlist lex.s2t 50 8", "nbest-shortlist.txt", 1e-3);
  expectOutput(translate + "-b 1 --skip-cost --shortlist lex.s2t.bin", "greedy-shortlist.txt");
  output("weft convert -s lex.s2t 50 8 0 -V vocab.spm vocab.spm -d \"$OLDPWD\"/lex.bin");
  EXPECT_TRUE(contentsOf("lex.bin") == contentsOf("marian/variants/ssru-student/lex.s2t.bin"));

  const nmt::Vocabulary pieces("marian/public/firefox-enes/vocab.esen.spm");
  const nmt::Shortlist published("marian/public/firefox-enes/lex.50.50.enes.s2t.bin", pieces,
                                 pieces, {.copiesSource = true});
  const std::vector<nmt::Word> words =
      published.wordsFor(pieces.encode("The dog runs across the street."));
  EXPECT_EQ(words.size(), 384U);
  EXPECT_EQ(std::accumulate(words.begin(), words.end(), 0U), 2280103U);
}

TEST_F(Golden, BinaryModels) {
  enter("marian/variants/rare-options");
  expectOutput("weft translate -c decoder.yml -m model.bin -i input.txt --n-best", "nbest.txt",
               1e-3);
  enter("marian/variants/ssru-student");
  for (const std::string model : {"model.intgemm8.bin", "model.intgemm8avx2.bin"}) {
    EXPECT_GE(equalLines("weft translate -c decoder.yml -i input.txt -b 1 -m " + model,
                         "greedy-intgemm8.txt"),
              17U);
    expectOutput("weft score -c scorer.yml -t input.txt target.txt -m " + model,
                 "scores-intgemm8.txt", 0.3);
  }
}

TEST_F(Golden, ConvertQuantizesAsMarianDoes) {
  output("weft convert -f marian/variants/ssru-student/model.npz -t q.bin -g intgemm8");
  const std::vector<io::Item> own = io::loadItems("q.bin");
  for (const io::Item& expected :
       io::loadItems("marian/variants/ssru-student/model.intgemm8.bin")) {
    const auto item = std::ranges::find(own, expected.name, &io::Item::name);
    ASSERT_NE(item, own.end());
    EXPECT_TRUE(item->name.starts_with("special:") ||
                (item->type == expected.type && item->bytes == expected.bytes))
        << item->name;
  }
}

TEST_F(Golden, AnOpusReleaseTakesRawText) {
  enter("marian/variants/opus-swish");
  Lines expected = linesOf(contentsOf("marian/variants/opus-swish/beam4.txt"));
  for (std::string& line : expected) {
    std::erase(line, ' ');
    line = std::regex_replace(std::regex_replace(line, std::regex("^▁"), ""), std::regex("▁"), " ");
  }
  EXPECT_EQ(output("weft translate -m . < input.raw.txt"), expected);
  expectOutput("weft score -m . -t input.raw.txt target.raw.txt", "scores.txt", 1e-3);
}

TEST_F(Golden, AHuggingFaceFolderComputesWhatTransformersDoes) {
  enter("marian/huggingface");
  expectOutput("weft translate -m . -b 1 < input.txt", "greedy.txt");
  expectOutput("weft score -m . -t input.txt target.txt", "scores.txt", 1e-3);
  output("weft convert -f . -t \"$OLDPWD\"/back.npz");
  expectOutput("weft score -m \"$OLDPWD\"/back.npz -t input.txt target.txt",
               "../variants/opus-swish/scores.txt", 1e-3);
}

TEST_F(Golden, AFirefoxFolderNeedsNoFlags) {
  EXPECT_GE(equalLines(
                "head -100 data/test2016.en | weft translate -m marian/firefox --gemm-type float32",
                "marian/firefox/greedy-float32.txt"),
            98U);
  // By default it runs in int8. With exact 8-bit products Firefox's engine keeps 71 of those lines.
  const std::string plain = "head -100 data/test2016.en | weft translate -m marian/firefox";
  EXPECT_EQ(output(plain), output(plain + " -g int8"));
  EXPECT_GE(equalLines(plain, "marian/firefox/greedy-float32.txt"), 71U);
  EXPECT_GE(equalLines(plain + " -g int16", "marian/firefox/greedy-float32.txt"), 97U);
}

}  // namespace
}  // namespace weft::test
