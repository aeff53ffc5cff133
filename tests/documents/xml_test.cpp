#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readXml;

std::string xmlInCapitals(const std::string& source) {
  return rewritten(readXml, source, inCapitals, {"file", "de"});
}

TEST(Xml, ElementsBesideTextAreInline) {
  EXPECT_EQ(
      outlines(readXml,
               "<d><t>a</t> <t>b <u>c\n <v>d</v></u> <xref/><!--e--> f<ul><li>g</li></ul></t></d>"),
      (Outlines{"a", "g", "b [c [d]] #^ f"}));
  EXPECT_EQ(outlines(readXml, "<p><b>a</b> <i>b</i></p>"), Outlines{"[a] [b]"});
  EXPECT_EQ(xmlInCapitals("<p id='a'>\r\n b<fn>c</fn> d\r\n e&#10;f </p>"),
            "<p id='a'>\r\n B<fn>C</fn> D\r\n E&#10;F </p>");
  EXPECT_EQ(outlines(readXml, "<t xml:space='preserve'>a  b\r\nc</t>"), Outlines{"a  b\nc"});
}

TEST(Xml, EachLineOfAFragmentStandsAlone) {
  const std::string lines = "a &amp; <b>b</b>\r\n\r\n<ph>c</ph> d\ne";
  EXPECT_EQ(outlines(readXml, lines), (Outlines{"a & [b]", "[c] d", "e"}));
  EXPECT_EQ(xmlInCapitals(lines), "A &amp; <b>B</b>\r\n\r\n<ph>C</ph> D\nE");
  EXPECT_EQ(xmlInCapitals(""), "");
}

TEST(Xml, CodeAndWhatOptsOutAreLeft) {
  EXPECT_EQ(xmlInCapitals("<d xml:lang='en'><s translatable='false' xml:lang='fr'>a</s>"
                          "<s>b <xliff:g>c</xliff:g> <codeph>d</codeph></s><pre>e</pre>"
                          "<s its:translate='no'>f <s translate='yes'>g</s></s></d>"),
            "<d xml:lang='de'><s translatable='false' xml:lang='fr'>a</s>"
            "<s>B <xliff:g>c</xliff:g> <codeph>d</codeph></s><pre>e</pre>"
            "<s its:translate='no'>f <s translate='yes'>G</s></s></d>");
  EXPECT_EQ(readXml("run <code>make\n <b>all</b></code>", {})->segments.at(0).text, "run make all");
}

TEST(Xml, EntitiesAreNeitherExpandedNorLoaded) {
  const std::string prolog = "<!DOCTYPE d [<!ENTITY a 'one'><!ENTITY b SYSTEM 'missing.txt'>]>";
  EXPECT_EQ(outlines(readXml, prolog + "<d>x &a; &b; &nbsp;</d>"), Outlines{"x # # #"});
  EXPECT_EQ(xmlInCapitals(prolog + "<d>x &a; &b;</d>"), prolog + "<d>X &a; &b;</d>");
  EXPECT_EQ(xmlInCapitals("x&nbsp;y"), "X&nbsp;Y");
}

TEST(Xml, OutputStaysText) {
  EXPECT_EQ(rewritten(readXml, "<a>b</a><a><![CDATA[c]]></a>", hostileMarkup),
            "<a>&lt;i&gt;&amp;\"']]&gt;</a><a><![CDATA[<i>&\"']]]]><![CDATA[>]]></a>");
}

TEST(Xml, AndroidStringsHaveTheirQuotesEscaped) {
  const auto android = [](const std::string& text) {
    return "<resources><string name='a'>" + text + "</string></resources>";
  };
  EXPECT_EQ(outlines(readXml, android(R"(it\'s <b>\"a\"</b>\n\\\')")),
            (Outlines{R"(it's ["a"])", R"(\')"}));
  EXPECT_EQ(xmlInCapitals(android(R"(it\'s \\\"a\")")), android(R"(IT\'S \\\"A\")"));
  EXPECT_EQ(translatedAs(readXml, android("a"), {R"(l'eau & "b\" \)"}),
            android(R"(l\'eau &amp; \"b\\\" \\)"));
  EXPECT_EQ(xmlInCapitals(android(R"(<![CDATA[it\'s <a href="b">c</a>]]>)")),
            android(R"(<![CDATA[IT\'S <a href="b">C</a>]]>)"));
  EXPECT_EQ(xmlInCapitals(android(R"( " it's <b>a</b>" )")), android(R"( " IT\'S <b>A</b>" )"));
  EXPECT_EQ(xmlInCapitals(android(R"("")")), android(R"("")"));
  EXPECT_EQ(xmlInCapitals(R"(<a>it's \"b\"</a>)"), R"(<a>IT'S \"B\"</a>)");
}

TEST(Xml, AndroidEscapesAreRead) {
  const auto android = [](const std::string& text) {
    return "<resources><string>" + text + "</string></resources>";
  };
  const std::string source = android(R"(\@a \&quot;b\u2026\n\nc\u0020d\uD83C\uDF89\te\u0020)");
  EXPECT_EQ(outlines(readXml, source), (Outlines{"@a \"b…", "c d🎉", "e"}));
  EXPECT_EQ(xmlInCapitals(source), android(R"(\@A \"B…\n\nC D🎉\tE\u0020)"));
  EXPECT_EQ(xmlInCapitals(android(R"(a <b>b\nc</b> <![CDATA[d\ne]]>)")),
            android(R"(A <b>B\nC</b> <![CDATA[D\nE]]>)"));
  EXPECT_EQ(translatedAs(readXml, android("a"), {"?x\\n"}), android(R"(\?x\\n)"));
}

TEST(Xml, OfAndroidsResourcesOnlyStringsAreText) {
  EXPECT_EQ(outlines(readXml,
                     "<resources><bool>true</bool><integer>x</integer><color>red</color>"
                     "<dimen>1dp</dimen><integer-array><item>x</item></integer-array>"
                     "<item type='id'>x</item><style><item>bold</item></style>"
                     "<string> @string/x </string><string-array><item>?attr/x</item><item>a</item>"
                     "</string-array><plurals><item quantity='one'>b</item></plurals></resources>"),
            (Outlines{"a", "b"}));
}

TEST(Xml, APassageInAnotherLanguageIsLeftWithItsLabel) {
  EXPECT_EQ(xmlInCapitals("<d xml:lang='en'>a <q xml:lang='fr'>b<q xml:lang='en-GB'>c</q></q></d>"),
            "<d xml:lang='de'>A <q xml:lang='fr'>b<q xml:lang='de'>C</q></q></d>");
  EXPECT_EQ(outlines(readXml, "<d><t>a</t><t xml:lang='fr'>bb</t></d>"), Outlines{"a"});
  EXPECT_EQ(outlines(readXml, "<d><t xml:lang='en'>a</t><t xml:lang='fr'>b</t></d>"),
            Outlines{"a"});
}

TEST(Xml, CdataIsText) {
  EXPECT_EQ(outlines(readXml, "<a><![CDATA[<p>b <a href='c'>d</a></p>e<f]]></a>"),
            (Outlines{"b [d]", "e<f"}));
  EXPECT_EQ(xmlInCapitals("<a>b <![CDATA[<c>]]></a>"), "<a>B &lt;C&gt;</a>");
}

TEST(Xml, TheDeclaredEncodingIsReadAndWritten) {
  using namespace std::string_literals;
  const std::string prolog = "<?xml version='1.0' encoding='ISO-8859-1'?>";
  EXPECT_EQ(outlines(readXml, prolog + "<a>\xE9</a>"), Outlines{"é"});
  EXPECT_EQ(translatedAs(readXml, prolog + "<a><![CDATA[b]]></a>", {"ü€"}),
            prolog + "<a>\xFC&#8364;</a>");
  EXPECT_EQ(xmlInCapitals("\xFF\xFEx\0\xE9\0"s), "\xFF\xFEX\0\xE9\0"s);
  EXPECT_EQ(outlines(readXml, "\xFF\xFE\0\0x\0\0\0"s), Outlines{"x"});
  EXPECT_EQ(xmlInCapitals("<\0?\0p\0?\0>\0x\0"s), "<\0?\0p\0?\0>\0X\0"s);
  EXPECT_ERROR(readXml("<\0a\0/\0>\0"s, {"file"}), "file:1: ", "save it as UTF-8");
  EXPECT_EQ(xmlInCapitals("\uFEFF<a>b</a>"), "\uFEFF<a>B</a>");
}

TEST(Xml, ErrorsNameTheirLine) {
  EXPECT_ERROR(readXml("<a>\n<b>\n</a>", {"file"}), "file:3: ", "<b> of line 2");
  EXPECT_ERROR(readXml("a\nb & c", {"file"}), "file:2: malformed XML");
  EXPECT_ERROR(readXml("a\n</fragment>", {"file"}), "file:2: malformed XML");
  EXPECT_ERROR(readXml("<?xml version='1.0'?>\n<a/>\n<b/>", {"file"}), "file:3: ");
  EXPECT_ERROR(readXml("<a>\n\xE9</a>", {"file"}), "file:2: ", "UTF-8");
}

TEST(Xml, NestingIsLimited) {
  EXPECT_EQ(outlines(readXml, timesOver(512, "<a>") + "b" + timesOver(512, "</a>")), Outlines{"b"});
  EXPECT_ERROR(readXml(timesOver(513, "<a>"), {"file"}), "file:1: ", "512 deep");
}

}  // namespace
}  // namespace weft::test
