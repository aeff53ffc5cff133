#include <gtest/gtest.h>

#include <random>

#include "documents/mock_translation.h"
#include "documents/stored_zip.h"

namespace weft::test {
namespace {

struct MarkupGrammar {
  std::vector<std::string> leaves;
  std::vector<std::pair<std::string, std::string>> pairs;
};

std::string randomMarkup(const MarkupGrammar& grammar, std::mt19937& random, int depth = 3) {
  std::string text;
  for (size_t count = 1 + random() % 5; count > 0; --count) {
    if (depth == 0 || random() % 3 > 0) {
      text += grammar.leaves[random() % grammar.leaves.size()];
    } else {
      const auto& [start, end] = grammar.pairs[random() % grammar.pairs.size()];
      text.append(start).append(randomMarkup(grammar, random, depth - 1)).append(end);
    }
  }
  return text;
}

/// Lines may break elsewhere in a translation, which shows only in white space.
Outlines withoutSpaces(Outlines all) {
  for (std::string& own : all) std::erase(own, ' ');
  return all;
}

void expectRoundTrips(nmt::DocumentReader* read, const std::string& source) {
  SCOPED_TRACE(source);
  EXPECT_EQ(rewritten(read, source, unchanged), source);
  Outlines want = withoutSpaces(outlines(read, source));
  for (std::string& own : want) own = inCapitals(own);
  EXPECT_EQ(withoutSpaces(outlines(read, rewritten(read, source, inCapitals))), want);
}

TEST(MarkupProperties, HtmlRoundTrips) {
  const MarkupGrammar grammar{{"one", " two ", "\r\n ", "é&amp;", "a < b", "<br>", "<!--c-->",
                               "<IMG alt=x>", "<li>", "</span>", "<i>", "<script>1<2</script>"},
                              {{"<b>", "</b>"},
                               {"<a title='t'>", "</a>"},
                               {"<p>", ""},
                               {"<div>", "</div>"},
                               {"<code>", "</code>"},
                               {"<table><td>", "</table>"}}};
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) expectRoundTrips(nmt::readHtml, randomMarkup(grammar, random));
}

TEST(MarkupProperties, XmlRoundTrips) {
  const MarkupGrammar grammar{
      {"one", " two ", "\r\n ", "é&amp;", "&own;", "&#10;", "<x/>", "<!--c-->", "<![CDATA[&]]>"},
      {{"<b>", "x</b>"}, {"<p>", "</p>"}, {"<fn>", "</fn>"}, {"<code>", "</code>"}}};
  std::mt19937 random(2);
  for (int i = 0; i < 300; ++i)
    expectRoundTrips(nmt::readXml, "<d>" + randomMarkup(grammar, random) + "</d>");
}

TEST(MarkupProperties, DocxRoundTrips) {
  const MarkupGrammar grammar{
      {"<r><t>one </t></r>", "<r><rPr><b/></rPr><t>two</t><tab/></r>", "<proofErr/>",
       "<bookmarkStart/>", "<r><t>é&amp;</t><sym/></r>"},
      {{"<hyperlink>", "</hyperlink>"},
       {"<r><pict><p>", "</p></pict></r>"},
       {"<r><fldChar fldCharType='begin'/></r>", "<r><fldChar fldCharType='end'/></r>"}}};
  std::mt19937 random(3);
  for (int i = 0; i < 100; ++i)
    expectRoundTrips(
        nmt::readDocx,
        storedZipOf({{"word/document.xml",
                      "<document><p>" + randomMarkup(grammar, random) + "</p></document>"}}));
}

TEST(MarkupProperties, AnXliffTargetUnderTheIdentityIsItsSource) {
  const MarkupGrammar grammar{
      {"one", " two ", "\r\n ", "&#233;", "<x/>", "<bx id='1'/>", "<ex id='1'/>"},
      {{"<g>", "</g>"}, {"<mrk mtype='seg'>", "</mrk>"}}};
  std::mt19937 random(4);
  for (int i = 0; i < 300; ++i) {
    const std::string content = "a" + randomMarkup(grammar, random);
    const std::string job =
        "<xliff><trans-unit><source>" + content + "</source></trans-unit></xliff>";
    const std::string done = rewritten(nmt::readXliff, job, unchanged);
    EXPECT_NE(done.find("\">" + content + "</target>"), std::string::npos) << done;
    EXPECT_EQ(outlines(nmt::readXliff, rewritten(nmt::readXliff, job, hostileMarkup)), Outlines{});
  }
}

}  // namespace
}  // namespace weft::test
