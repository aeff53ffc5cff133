#include "text/glossary_file.h"

#include <gtest/gtest.h>

#include "support/checks.h"
#include "support/files.h"

namespace weft::test {
namespace {

std::string termsIn(const std::string& name, const std::string& contents) {
  const TemporaryFolder folder;
  std::string all;
  for (const nmt::Term& term : nmt::readGlossary(folder.write(name, contents)))
    all += term.source + "=" + term.target + "|";
  return all;
}

TEST(GlossaryFile, ReadsWhatSpreadsheetsAndPeopleWrite) {
  const std::string terms = "salt, coarse=Salz|weft=|";
  EXPECT_EQ(termsIn("g.tsv", "salt, coarse\tSalz\nweft\n"), terms);
  EXPECT_EQ(termsIn("g.csv", "\uFEFF\"salt, coarse\",Salz,note\r\n,,\r\nweft,,\r\nweft"), terms);
  EXPECT_EQ(termsIn("g.csv", " salt, coarse ; \"Salz\" \n\nweft;\n"), terms);
  EXPECT_EQ(termsIn("g.csv", "sep=|\n\"salt,\ncoarse\"|Salz\nweft\n"), terms);
  EXPECT_EQ(termsIn("g.txt", "salt, coarse\tSalz\nweft\n"), terms);
  EXPECT_EQ(termsIn("g.tsv", "Acme, Inc.\nweft\n"), "Acme, Inc.=|weft=|");
}

TEST(GlossaryFile, SkipsOnlyAnEvidentHeader) {
  for (const std::string header : {"Source,Target", "term,translation", "en,de", "en-US,pt_BR",
                                   "English,German", "English,Deutsch", "Term,Deutsch", "Term"})
    EXPECT_EQ(termsIn("g.csv", header + "\na,b\n"), "a=b|") << header;
  EXPECT_EQ(termsIn("g.csv", "My list\n\nid,target,source\n1,b,a\n"), "a=b|");
  EXPECT_EQ(termsIn("g.csv", "German,Deutsch\n"), "German=Deutsch|");
  EXPECT_EQ(termsIn("g.csv", "source,Quelle\nen,de\n"), "source=Quelle|en=de|");
}

TEST(GlossaryFile, ErrorsNameTheLine) {
  EXPECT_ERROR(termsIn("g.csv", "a,b\n\"c\nd\",e\na,f\n"), "g.csv:4: ", "'b' in line 1");
  EXPECT_ERROR(termsIn("g.csv", "a,b\n\x1B[1mc,d\n"), "g.csv:2: ", "control character");
  EXPECT_ERROR(termsIn("g.csv", "a,b\n,c\n"), "g.csv:2: ", "has no term");
  EXPECT_ERROR(termsIn("g.csv", "a,b\n\"c,d\n"), "g.csv:2: ", "quote");
  EXPECT_ERROR(termsIn("g.tsv", "a,b\nc,d\n"), "name it .csv");
  EXPECT_ERROR(termsIn("g.csv", "a,b\nc,F\xE4hre\n"), "g.csv:2: ", "UTF-8");
}

}  // namespace
}  // namespace weft::test
