#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"
#include "text/tokens.h"

namespace weft::test {
namespace {

using nmt::readHtml;

std::string htmlInCapitals(const std::string& source) {
  return rewritten(readHtml, source, inCapitals, {"file", "de"});
}

TEST(Html, OnlyTextAndTheLanguageChange) {
  EXPECT_EQ(
      htmlInCapitals("\uFEFF<!DOCTYPE html><HTML lang=en><title>a <b> &amp; c</title>\r\n"
                     "<style>p{}</style><P class=x>one <B>two</b>\r\n  three<li>a&nbsp;&eacute;"),
      "\uFEFF<!DOCTYPE html><HTML lang=\"de\"><title>A &lt;B&gt; &amp; C</title>\r\n"
      "<style>p{}</style><P class=x>ONE <B>TWO</b>\r\n  THREE<li>A&nbsp;é");
}

TEST(Html, ASentenceIsOneSegment) {
  EXPECT_EQ(
      outlines(readHtml, "<p>\n a <a href=x>b\n <i>c</i></a> <!--d--><code>e</code> <img> f<br>g"),
      (Outlines{"a [b [c]] ^# # f", "g"}));
  EXPECT_EQ(outlines(readHtml, "<p><b><i class=icon></i> a</b><p>b <b>c<br>d</b><p>我们\n今天"),
            (Outlines{"a", "b [c|d]", "我们今天"}));
  EXPECT_EQ(outlines(readHtml, "<a>Home</a> <a>Shop</a><tr><td>x"),
            (Outlines{"Home", "Shop", "x"}));
}

TEST(Html, CodeAndWhatOptsOutAreLeft) {
  EXPECT_EQ(outlines(readHtml,
                     "<pre>a</pre><textarea>b</textarea><svg><text>c</text></svg><script>d</script>"
                     "<p class='x notranslate' title=e>f<p translate=NO>g <b translate=yes>h</b> i"
                     "<p>j <span translate=no>k <b>l</b></span> m <kbd>n"),
            (Outlines{"h", "j # m"}));
  EXPECT_EQ(outlines(readHtml, "<tr><td translate=no>a<td>b"), Outlines{"b"});
  EXPECT_EQ(htmlInCapitals("<p lang=fr translate=no>a<p lang='en'>b"),
            "<p lang=fr translate=no>a<p lang='de'>B");
}

TEST(Html, APassageInAnotherLanguageIsLeftWithItsLabel) {
  EXPECT_EQ(htmlInCapitals("<html lang=en><p lang=fr title=a>b <i lang=en-GB>c</i> d<p>e"),
            "<html lang=\"de\"><p lang=fr title=a>b <i lang=\"de\">C</i> d<p>E");
  EXPECT_EQ(outlines(readHtml, "a <i lang=fr>b</i>"), Outlines{"a #"});
  EXPECT_EQ(readHtml("<html lang=en><p lang=fr>a", {.sourceLanguage = "fr"})->segments.size(), 1U);
  EXPECT_EQ(outlines(readHtml, "<title>a</title><p lang=fr>b<p lang=en>c<p lang=en>d"),
            (Outlines{"a", "c", "d"}));
}

TEST(Html, AttributesAreTranslatedWhereverTheirTagLands) {
  EXPECT_EQ(
      htmlInCapitals("<meta name=Description content=a><input value=b placeholder='c'>"
                     "<input type=submit value=d>e <a title=f>g</a> <img alt> <img alt=\"h\">"),
      "<meta name=Description content=\"A\"><input value=b placeholder='C'>"
      "<input type=submit value=\"D\">E <a title=\"F\">G</a> <img alt> <img alt=\"H\">");
  EXPECT_EQ(htmlInCapitals("&#49; <img alt=a>"), "&#49; <img alt=\"A\">");
}

TEST(Html, MisnestedAndStrayTagsKeepTheirOrder) {
  const std::string source = "a<b>b<i>c</b>d</i>e</span>f";
  EXPECT_EQ(outlines(readHtml, source), Outlines{"a[b^c]d^e^f"});
  EXPECT_EQ(translatedAs(readHtml, source, {"u@4v@3w@0x@1y@2z"}), "u<i>v</i>w<b>x</span>y</b>z");
  EXPECT_EQ(htmlInCapitals("<b title=a>b<p>c</b>d<table>e<td>f</table>"),
            "<b title=\"A\">B<p>C</b>D<table>E<td>F</table>");
}

TEST(Html, OutputStaysText) {
  EXPECT_EQ(rewritten(readHtml, "<p title=a>b<img alt='c'>", hostileMarkup),
            "<p title=\"&lt;i&gt;&amp;&quot;']]&gt;\">&lt;i&gt;&amp;\"']]&gt;"
            "<img alt='&lt;i&gt;&amp;\"&#39;]]&gt;'>");
}

TEST(Html, TheDeclaredEncodingIsReadAndWritten) {
  const std::string page = "<meta http-equiv=content-type content='text/html; charset=ISO-8859-1'>";
  EXPECT_EQ(outlines(readHtml, page + "caf\xE9 \x80"), Outlines{"café €"});
  EXPECT_EQ(translatedAs(readHtml, page + "a", {"ü我"}), page + "\xFC&#25105;");
  EXPECT_ERROR(readHtml("<p>\ncaf\xE9 a", {"file"}), "file:2: ", "save it as UTF-8");
  EXPECT_ERROR(readHtml(page + "café", {"file"}), "file:1: ", "declare UTF-8");
  EXPECT_ERROR(readHtml("<meta charset=elvish>", {"file"}), "file:1: ", "elvish");
}

TEST(Html, ForeignContentInATableDoesNotAbortTheParser) {
  for (const std::string page :
       {"<table><svg><select><title><select><tr>", "<table><math><td><mi><select></table>",
        "<table><svg><desc><![CDATA[a]]>b"})
    EXPECT_EQ(rewritten(readHtml, page, unchanged), page);
}

TEST(Html, WhatWouldTakeQuadraticTimeIsRefused) {
  EXPECT_EQ(outlines(readHtml, timesOver(500, "<div>") + "a"), Outlines{"a"});
  EXPECT_ERROR(readHtml("\n" + timesOver(1000000, "<div>"), {"file"}), "file:2: ", "512 deep");
  std::string attributes;
  std::string unclosed;
  for (int i = 0; i < 5000; ++i) attributes += " a" + std::to_string(i);
  for (int i = 0; i < 400; ++i) unclosed += "<b id=" + std::to_string(i) + ">";
  EXPECT_ERROR(readHtml("<p" + attributes + ">", {"file"}), "file:1: ", "attributes");
  EXPECT_ERROR(readHtml(nmt::replaced(attributes, " ", "><br><body "), {"file"}), "attributes");
  EXPECT_ERROR(readHtml("<p>" + unclosed + timesOver(1000, "<p>a"), {"file"}), "left open");
}

}  // namespace
}  // namespace weft::test
