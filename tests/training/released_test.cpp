// What earlier releases wrote, with the results that they gave.
#include "runs.h"

namespace weft::test {
namespace {

class Released : public Scratch, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    std::filesystem::copy(projectFile("tests/released/" + GetParam()), ".");
  }

  static testing::AssertionResult scoresAs(const std::string& model, const std::string& file,
                                           double tolerance) {
    return areAlike(printed("weft score -v source.yml target.spm -t test.en test.de -m " + model),
                    linesOf(contentsOf(file)), tolerance);
  }
};

TEST_P(Released, ModelsAndVocabulariesGiveTheirResults) {
  EXPECT_EQ(printed("weft translate -c model.npz.decoder.yml -b 1 < test.en"),
            linesOf(contentsOf("model.out")));
  EXPECT_TRUE(scoresAs("model.npz", "model.scores", 1e-3));
  EXPECT_TRUE(scoresAs("model.bin", "model.scores", 1e-3));
  EXPECT_TRUE(scoresAs("int8.bin -g float32", "int8.scores", 1e-3));
}

TEST_P(Released, ACheckpointResumesInTheMiddleOfItsEpoch) {
  printed("weft train --after 153u");
  EXPECT_TRUE(scoresAs("model.npz", "resumed.scores", 1e-3));
  EXPECT_FALSE(scoresAs("model.npz", "model.scores", 1e-2));
}

INSTANTIATE_TEST_SUITE_P(Versions, Released, testing::Values("0.1"));

}  // namespace
}  // namespace weft::test
