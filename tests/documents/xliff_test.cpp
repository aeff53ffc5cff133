#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readXliff;

std::string xliffUnit(const std::string& content) {
  return "<xliff version='1.2'><file><body><trans-unit>" + content +
         "</trans-unit></body></file></xliff>";
}

std::string targetToReview(const std::string& content) {
  return "<target state=\"needs-review-translation\">" + content + "</target>";
}

TEST(Xliff, AMissingOrEmptyTargetIsFilledAndMarked) {
  const std::string source = "<source>a <g id='1'>b</g></source>";
  for (const char* target :
       {"", "<target/>", "<target> </target>", "<target state=\"new\"></target>"}) {
    EXPECT_EQ(rewritten(readXliff, xliffUnit(source + target), inCapitals),
              xliffUnit(source + targetToReview("A <g id='1'>B</g>")));
  }
  EXPECT_EQ(rewritten(readXliff, xliffUnit("\r\n <source>a</source>\r\n"), unchanged),
            xliffUnit("\r\n <source>a</source>\r\n " + targetToReview("a") + "\r\n"));
}

TEST(Xliff, TranslationsAndWhatOptsOutStay) {
  const std::string job =
      "<xliff><file><body><trans-unit><source>a</source><target>b</target></trans-unit>"
      "<group translate='no'><trans-unit><source>c</source></trans-unit></group>"
      "<trans-unit translate='no'><source>d</source></trans-unit></body></file></xliff>";
  EXPECT_EQ(rewritten(readXliff, job, inCapitals), job);
}

TEST(Xliff, InlineCodesAreMarks) {
  EXPECT_EQ(
      outlines(readXliff,
               xliffUnit("<source>a <bpt id='1'>&lt;b></bpt>b<ept id='1'>&lt;/b></ept> <ph>c</ph> "
                         "<bx id='2' rid='r'/>d<ex id='3' rid='r'/> <it pos='open'/>"
                         "<mrk mtype='protected'>e</mrk><x ctype='lb'/>f</source>")),
      (Outlines{"a [b] # [d] ^#", "f"}));
}

TEST(Xliff, ATargetFollowsTheSegmentedSource) {
  const std::string sources =
      "<source>a b</source><seg-source><mrk mtype='seg'>a</mrk> <mrk "
      "mtype='seg'>b</mrk></seg-source>";
  EXPECT_EQ(outlines(readXliff, xliffUnit(sources)), (Outlines{"a", "b"}));
  EXPECT_EQ(
      rewritten(readXliff, xliffUnit(sources + "<target><mrk mtype='seg'/></target>"), inCapitals),
      xliffUnit(sources + targetToReview("<mrk mtype='seg'>A</mrk> <mrk mtype='seg'>B</mrk>")));
}

TEST(Xliff, Version2HasItsOwnCodesAndStates) {
  const std::string codes = "<x:sm id='m' translate='no'/>z<x:em startRef='m'/><x:sc id='1'/>";
  const std::string source =
      "<x:source>" + codes + "a<x:ec startRef='1'/><x:pc>b</x:pc></x:source>";
  const std::string job = "<x:xliff version='2.0'><x:file><x:unit><x:segment state='initial'>" +
                          source + "</x:segment></x:unit></x:file></x:xliff>";
  EXPECT_EQ(outlines(readXliff, job), Outlines{"#[a][b]"});
  EXPECT_EQ(
      rewritten(readXliff, job, inCapitals, {"file", "de"}),
      "<x:xliff version='2.0' trgLang=\"de\"><x:file><x:unit><x:segment state='translated' "
      "subState=\"weft:needs-review-translation\">" +
          source + "<x:target>" + codes +
          "A<x:ec startRef='1'/><x:pc>B</x:pc></x:target></x:segment></x:unit></x:file></x:xliff>");
}

TEST(Xliff, TheTargetLanguageFollowsTheOption) {
  EXPECT_EQ(rewritten(readXliff, "<xliff><file target-language='fr'/><file/></xliff>", unchanged,
                      {"file", "de"}),
            "<xliff><file target-language='de'/><file target-language=\"de\"/></xliff>");
}

TEST(Xliff, TargetsInAnotherLanguageAreRefused) {
  const std::string done = "<source>a</source><target>b</target>";
  for (const std::string& job :
       {"<xliff>\n<file target-language='fr-CA'>\n<trans-unit>" + done +
            "</trans-unit></file></xliff>",
        "<xliff version='2.0'\ntrgLang='fr-CA'>\n<segment>" + done + "</segment></xliff>",
        xliffUnit("<source>a</source>\n<target xml:lang='fr-CA'>b</target>")}) {
    EXPECT_ERROR(readXliff(job, {"file", "de"}), "file:2: ", "'fr-CA'", "'de'");
    EXPECT_NO_THROW(readXliff(job, {"file", "fr"}));
  }
}

TEST(Xliff, OutputStaysText) {
  EXPECT_EQ(rewritten(readXliff, xliffUnit("<source>a</source>"), hostileMarkup),
            xliffUnit("<source>a</source>" + targetToReview("&lt;i&gt;&amp;\"']]&gt;")));
  const std::string source = "<source><![CDATA[a]]></source>";
  EXPECT_EQ(rewritten(readXliff, xliffUnit(source), hostileMarkup),
            xliffUnit(source + targetToReview("<![CDATA[<i>&\"']]]]><![CDATA[>]]>")));
}

TEST(Xliff, ErrorsNameTheirLine) {
  EXPECT_ERROR(readXliff("\n<html/>", {"file"}), "file:2: ", "not XLIFF");
  EXPECT_ERROR(readXliff("\n\n" + xliffUnit(""), {"file"}), "file:3: ", "no <source>");
  EXPECT_ERROR(readXliff(xliffUnit("\n<source>"), {"file"}), "file:2: ", "not closed");
}

}  // namespace
}  // namespace weft::test
