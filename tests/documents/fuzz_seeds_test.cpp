#include <gtest/gtest.h>

#include "fuzz/texts.h"
#include "support/files.h"

namespace weft::test {
namespace {

// From a seed that is refused, the fuzzer would seldom get as far as writing.
TEST(FuzzSeeds, AreReadAndWritten) {
  const auto seed = [](const std::string& name) {
    return contentsOf(projectFile("tests/fuzz/documents/" + name));
  };
  for (const char* name :
       {"page.html", "tree.xml", "job.xlf", "notes.md", "film.srt", "talk.vtt", "messages.po"})
    EXPECT_NO_THROW(readAndWriteDocument(nmt::formatOfFile(name), seed(name))) << name;
  EXPECT_NO_THROW(readAndWriteDocument("docx", seed("word.xml")));
  EXPECT_NO_THROW(readAndWriteDocument("tsv", seed("table.tsv")));
}

}  // namespace
}  // namespace weft::test
