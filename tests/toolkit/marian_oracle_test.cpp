// Against what Marian printed for the models of tests/marian/make_oracle.py. Unlike the golden
// files, these are in the repository.
#include "support/fixture.h"

namespace weft::test {
namespace {

class MarianOracle : public Scratch, public testing::WithParamInterface<std::string> {
 protected:
  /// Marian took one sentence at a time, and weft must print the same in batches too.
  static void expectOutput(const std::string& command, const std::string& kind) {
    const std::string folder = projectFile("tests/marian/oracle/");
    const Lines expected = linesOf(contentsOf(folder + GetParam() + "." + kind + ".txt"));
    ASSERT_FALSE(expected.empty());
    const std::string line = "cd '" + folder + "' && " + command + " -m " + GetParam() +
                             ".npz -v vocab.yml vocab.yml --mini-batch ";
    for (const char* batch : {"1", "5"})
      EXPECT_TRUE(areAlike(printed(line + batch), expected, 1e-3)) << "in batches of " << batch;
  }
};

TEST_P(MarianOracle, SearchesAsMarianDoes) {
  expectOutput("weft translate --format raw -i input.txt -b 4 -n 0.6 --n-best --word-scores",
               "nbest");
}

TEST_P(MarianOracle, ScoresAsMarianDoes) {
  expectOutput("weft score -t input.txt target.txt --word-scores", "scores");
}

INSTANTIATE_TEST_SUITE_P(Architectures, MarianOracle,
                         testing::Values("transformer", "ssru", "s2s"));

}  // namespace
}  // namespace weft::test
