#pragma once

#include <filesystem>

#include "support/fixture.h"
#include "text/tokens.h"

namespace weft::test {

/// Finds the golden files under `marian/` and their corpus under `data/`, or skips.
class Golden : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    if (goldenFile("marian").empty())
      GTEST_SKIP() << "Marian's outputs are not in " WEFT_SHARED_DIR;
    std::filesystem::create_directory_symlink(WEFT_SHARED_DIR "/marian", "marian");
    std::filesystem::create_directory_symlink(WEFT_SHARED_DIR "/data/multi30k", "data");
  }

  /// Later commands run in this folder, and later files are in it.
  void enter(const std::string& folder) { folder_ = folder; }
  /// Marian has no text layer, so lines are raw.
  Lines output(const std::string& command) const {
    return printed("cd " + folder_ + " && " +
                   nmt::replaced(command, "weft translate", "weft translate --format raw"));
  }

  void expectOutput(const std::string& command, const std::string& file,
                    double tolerance = 0) const {
    EXPECT_TRUE(areAlike(output(command), linesIn(file), tolerance)) << command;
  }

  size_t equalLines(const std::string& command, const std::string& file) const {
    const Lines actual = output(command);
    const Lines expected = linesIn(file);
    EXPECT_EQ(actual.size(), expected.size());
    size_t same = 0;
    for (size_t i = 0; i < actual.size(); ++i) same += actual[i] == expected.at(i) ? 1 : 0;
    return same;
  }

 private:
  Lines linesIn(const std::string& file) const { return linesOf(contentsOf(folder_ + "/" + file)); }

  std::string folder_ = ".";
};

}  // namespace weft::test
