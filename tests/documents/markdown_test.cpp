#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readMarkdown;

std::string markdownAs(const std::string& source, const std::string& text) {
  return translatedAs(readMarkdown, source, {text});
}

std::string markdownInCapitals(const std::string& source) {
  return rewritten(readMarkdown, source, inCapitals);
}

TEST(Markdown, SpansAreMarks) {
  EXPECT_EQ(outlines(readMarkdown, "***a* b** ~~c~~ [d](<e)> 'f)') ![g](h) `` i` `` <http://j.k>"),
            (Outlines{"g", "[[a] b] [c] [d] # # #"}));
  EXPECT_EQ(outlines(readMarkdown, "\\*a&eacute;&nosuch;  \nb<br>c[^1] $x_1 * y$ is $5 or $6"),
            Outlines{"*aé&nosuch;|b|c^ # is $5 or $6"});
  EXPECT_EQ(
      outlines(readMarkdown, "a <b\nid=x>b</b> <kbd>c</kbd> <i translate=no>d</i> <u>*e</u>*"),
      Outlines{"a [b] # # ^[e^]"});
  EXPECT_EQ(outlines(readMarkdown, "See https://a.b/c_(d)_e, {{ page.url }}."),
            Outlines{"See #, #."});
  EXPECT_EQ(outlines(readMarkdown, "[![](a) b](c) d"), Outlines{" b| d"});
}

TEST(Markdown, TagsAndReferencesAreThoseOfHtml) {
  for (nmt::DocumentReader* read : {readMarkdown, nmt::readHtml})
    EXPECT_EQ(outlines(read, "a <tt>b</tt> <svg>c</svg> <embed>&#32;&lt;d"),
              Outlines{"a # # # <d"});
  EXPECT_EQ(outlines(readMarkdown, "a<summary>b</summary>&notable;"), Outlines{"a|b|&notable;"});
  EXPECT_EQ(outlines(readMarkdown, "a <dir> b<li>c"), Outlines{"a ^ b|c"});
  EXPECT_NO_THROW(outlines(nmt::readVtt, "WEBVTT\n\n0:1 --> 0:2\n&#xFFFFFFFF;"));
}

TEST(Markdown, LeavesAllButProse) {
  for (const std::string source :
       {"\uFEFF---\r\ntitle: a\r\n---\r\n", "+++\na = 1\n+++\n", "```\na\n```\n\n    b\n",
        "$$\na\n- b\n$$\n", "[a]: b 'c'\n", "> [!note]\n", "{% include a %}\n",
        "<div translate=\"no\">\n\na\n\n</div>\n"})
    EXPECT_EQ(markdownInCapitals(source + "\nend"), source + "\nEND");
  EXPECT_EQ(markdownInCapitals("# a {#b}\n- [x] c\n\n[^n]: d\n\n    e\n"),
            "# A {#b}\n- [x] C\n\n[^n]: D\n\n    E\n");
  EXPECT_EQ(markdownInCapitals("!!! tip\n\n    a\n"), "!!! tip\n\n    A\n");
}

TEST(Markdown, BlocksOfHtmlAreTranslated) {
  EXPECT_EQ(markdownInCapitals("<p>a</p>\n\n> <div>\n> <p>b</p>\n> </div>\n"),
            "<p>A</p>\n\n> <div>\n> <p>B</p>\n> </div>\n");
}

TEST(Markdown, AllOfGitHubsTablesAreReadCellByCell) {
  for (const std::string table :
       {"|a|b|\n|-|-|\n|c|d|", "a | b\n-- | --\nc | d", "|a|b|\r\n|:-|-:|\r\n|c|d|\r\n",
        "a\n| b | c |\n|---|---|\n| d |", "> a\n> b|c\n> -|:-:\n> d", "1. a\n   b|c\n   -|-\n   d",
        "- a|b\n  -|-\n- c|d\n  -|-", "|a|b|\n|-|-|\n|c|\n|-|\n||d|", "|a|\n|-|\n|b|\n# c\nd"}) {
    Outlines cells = outlines(readMarkdown, table);
    std::erase(cells, "-");
    EXPECT_EQ(cells, (Outlines{"a", "b", "c", "d"})) << table;
    EXPECT_EQ(markdownInCapitals(table), inCapitals(table));
  }
  EXPECT_EQ(markdownAs("a|b\n-|-", "- x|y"), "\\- x\\|y|b\n-|-");
  EXPECT_EQ(outlines(readMarkdown, "|a|\n|-|\n```\nb|c\n-|-\n```\n<pre>\nd|e\n-|-\n</pre>"),
            Outlines{"a"});
}

TEST(Markdown, TheDescriptionOfAnImageIsATextOfItsOwn) {
  const std::string badges = "[![a](b)](c) [![d *e*](f)](g)";
  EXPECT_EQ(outlines(readMarkdown, badges), (Outlines{"a", "d [e]"}));
  EXPECT_EQ(markdownInCapitals(badges), "[![A](b)](c) [![D *E*](f)](g)");
  EXPECT_EQ(translatedAs(readMarkdown, "a ![b] c\n\n[b]: d", {"x]", "@0 y"}),
            "![x\\]][b] y\n\n[b]: d");
  EXPECT_EQ(outlines(readMarkdown, "a <i translate=no>![b](c)</i>"), Outlines{"a #"});
}

TEST(Markdown, WhatIsCarriedOverGainsNoBackslashUnlessItWouldBeMarkup) {
  for (const std::string word : {"[[Main Page]]", "a[i]", "*.c or *.h", "$A or $B", "<%= a %>"}) {
    EXPECT_EQ(markdownAs("See " + word + ".", word + ", ja"), word + ", ja");
    EXPECT_EQ(markdownAs(word + " is", "见" + word), "见" + word);
  }
  EXPECT_EQ(markdownAs("a \\[b]", "[b] x"), "\\[b] x");
  EXPECT_EQ(markdownAs("a* *b", "*b a*"), "\\*b a\\*");
  EXPECT_EQ(markdownAs("- a [x]", "[x] y"), "- \\[x] y");
  EXPECT_EQ(markdownAs("a [b]: c", "[b]: c"), "\\[b]: c");
}

TEST(Markdown, ADefinitionKeepsItsColon) {
  const std::string list = "a\n: b\n: c\n\n> d\n>\n> :   e\n>\n>     f";
  EXPECT_EQ(outlines(readMarkdown, list), (Outlines{"a", "b", "c", "d", "e", "f"}));
  EXPECT_EQ(markdownInCapitals(list), inCapitals(list));
}

TEST(Markdown, ReferencesStillResolve) {
  const std::string definitions = "\n\n[a]: x\n[*b*]: y\n";
  EXPECT_EQ(markdownAs("[a] [*b*][] [c][a]" + definitions, "@0x@1 @2@3y@4@5 @6z@7"),
            "[x][a] [*y*][*b*] [z][a]" + definitions);
}

TEST(Markdown, LinesKeepTheirPrefix) {
  EXPECT_EQ(markdownAs("> - one two\r\n>   six ten\r\n", "eins zwei 3. vier ja"),
            "> - eins zwei\r\n>   3\\. vier ja\r\n");
  EXPECT_EQ(markdownAs("one <!-- c -->\ntwo", "eins @0zwei"), "eins <!-- c -->zwei");
}

TEST(Markdown, EmphasisHoldsWhereverItLands) {
  EXPECT_EQ(markdownAs("a *b* c", "x@0 y @1z"), "x *y* z");
  EXPECT_EQ(markdownAs("a *b* c", "x @0@1z"), "x z");
  EXPECT_EQ(markdownAs("a _b_ c", "x@0y@1z"), "x*y*z");
  EXPECT_EQ(markdownAs("a **b** c", "是@0“好”@1的"), "是<strong>“好”</strong>的");
  EXPECT_EQ(markdownAs("*a* *b*", "@0x@1@2y@3"), "<em>x</em><em>y</em>");
}

TEST(Markdown, OutputStaysText) {
  EXPECT_EQ(markdownAs("a", "# *x* `y` [z](u) <b> &amp;\n\n\\"),
            R"(\# \*x\* \`y\` \[z](u) \<b> \&amp;  \\)");
  EXPECT_EQ(markdownAs("a [b](c)", "x!@0]@1"), R"(x\![\]](c))");
  EXPECT_EQ(markdownAs("# a", "- x #"), R"(# - x \#)");
  EXPECT_EQ(markdownAs("| a |\n|---|", "1. x|y"), "| 1. x\\|y |\n|---|");
  const std::string harmless = "-5 * 3 < a_b_c & ~7 | #1, $5 (x)!";
  EXPECT_EQ(markdownAs("a", harmless), harmless);
}

TEST(Markdown, ExpansionIsLimited) {
  const std::string links = "[a]: " + timesOver(5000, "x") + "\n\n" + timesOver(5000, "[a] ");
  EXPECT_ERROR(outlines(readMarkdown, links), "file:1: ", "expand");
}

TEST(Markdown, NestingIsLimited) {
  EXPECT_EQ(outlines(readMarkdown, timesOver(511, ">") + "a"), Outlines{"a"});
  EXPECT_ERROR(outlines(readMarkdown, "a\n\n" + timesOver(512, ">") + "a"), "file:3: ", "512");
  EXPECT_ERROR(outlines(readMarkdown, timesOver(600, "**") + "a" + timesOver(600, "**")), "512");
  EXPECT_ERROR(outlines(readMarkdown, "a" + timesOver(513, "<b>")), "file:1: ", "512");
}

}  // namespace
}  // namespace weft::test
