#include "fuzz/parsers.h"
#include "runs.h"

namespace weft::test {
namespace {

using Fuzzing = Scratch;

// Each of them once crashed a parser, or had it ask for memory beyond reason.
TEST_F(Fuzzing, ItsFindingsGetAnErrorOrAreRead) {
  std::filesystem::copy(projectFile("tests/fuzz/findings"), "findings");
  const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator("findings"),
                                                 {});
  ASSERT_FALSE(files.empty());
  for (const std::filesystem::path& file : files) EXPECT_NO_THROW(parse(file)) << file;
}

}  // namespace
}  // namespace weft::test
