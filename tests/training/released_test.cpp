// What earlier releases wrote, with the results that they gave.
#include "runs.h"

namespace weft::test {
namespace {

class Released : public Scratch, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    std::filesystem::copy(projectFile("tests/released/" + GetParam()), ".",
                          std::filesystem::copy_options::recursive);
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

INSTANTIATE_TEST_SUITE_P(Versions, Released, testing::Values("0.1", "0.2"));

/// The forms that 0.2 added. A folder brings its own vocabularies.
class ReleasedSince02 : public Released {
 protected:
  static testing::AssertionResult folderScoresAs(const std::string& folder, const std::string& file,
                                                 double tolerance) {
    return areAlike(printed("weft score -g float32 -t test.en test.de -m " + folder),
                    linesOf(contentsOf(file)), tolerance);
  }
};

TEST_P(ReleasedSince02, ConvertedModelsAndAdaptersGiveTheirResults) {
  EXPECT_TRUE(scoresAs("int4.bin -g float32", "int4.scores", 1e-3));
  for (const std::string folder : {"folder", "folder-int8", "firefox", "adapter"})
    EXPECT_TRUE(folderScoresAs(folder, folder + ".scores", 1e-3)) << folder;
}

TEST_P(ReleasedSince02, AModelKeepsItsSettings) {
  EXPECT_EQ(printed("head -1 test.en | weft translate --n-best -m folder").size(), 2U);
  EXPECT_TRUE(mentions(shell("weft inspect -m model.bin").out, {"target-lang"}));
}

TEST_P(ReleasedSince02, AnAdaptersTrainingResumes) {
  printed(
      "weft train --pretrained-model folder --lora-rank 2 -t text.en text.de -m adapter --after "
      "13u "
      "-l 0.01 --seed 1 --valid-share 0");
  EXPECT_TRUE(folderScoresAs("adapter", "adapter-resumed.scores", 1e-3));
  EXPECT_FALSE(folderScoresAs("adapter", "adapter.scores", 1e-2));
}

INSTANTIATE_TEST_SUITE_P(Versions, ReleasedSince02, testing::Values("0.2"));

}  // namespace
}  // namespace weft::test
