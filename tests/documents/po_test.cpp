#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readPo;

/// What is written between the outer quotes of the msgstr.
std::string msgstrFor(const std::string& flag, const std::string& id, const std::string& text) {
  const std::string po =
      translatedAs(readPo, "#, " + flag + "\nmsgid \"" + id + "\"\nmsgstr \"\"", {text});
  const size_t start = po.find("msgstr \"") + 8;
  return po.substr(start, po.size() - start - 1);
}

std::string poTemplate(const std::string& language, const std::string& charset,
                       const std::string& plurals) {
  return "msgid \"\"\nmsgstr \"\"\n\"Language: " + language +
         "\\n\"\n\"Content-Type: text/plain; charset=" + charset +
         "\\n\"\n\"Plural-Forms: nplurals=" + plurals + ";\\n\"\n\n";
}

TEST(Po, FillsOnlyEmptyEntriesAndMarksThem) {
  const std::string stays =
      "#, fuzzy\nmsgid \"a\"\nmsgstr \"b\"\n\n#, c-format\n#~ msgid \"c\"\n#~ msgstr \"\"\n\n";
  EXPECT_EQ(
      rewritten(readPo,
                stays + "#: x.c\n#| msgid \"o\"\nmsgctxt \"m\"\nmsgid \"d\" \"e\"\nmsgstr \"\"",
                inCapitals),
      stays + "#: x.c\n#, fuzzy\n#| msgid \"o\"\nmsgctxt \"m\"\nmsgid \"d\" \"e\"\nmsgstr \"DE\"");
  EXPECT_EQ(
      translatedAs(readPo, "msgid \"a\"\r\nmsgstr \"\"\r\nmsgid \"OK\"\r\nmsgstr \"\"", {"x"}),
      "#, fuzzy\r\nmsgid \"a\"\r\nmsgstr \"x\"\r\n#, fuzzy\r\nmsgid \"OK\"\r\nmsgstr \"OK\"");
}

TEST(Po, ATemplateGetsItsLanguageAndItsPlurals) {
  const std::string ids = "msgid \"cat\"\nmsgid_plural \"cats\"\n";
  const std::string source = poTemplate("", "CHARSET", "INTEGER; plural=EXPRESSION") + ids +
                             "msgstr[0] \"\"\nmsgstr[1] \"\"\n";
  const auto into = [&](const std::string& language) {
    return rewritten(readPo, source, inCapitals, {"file", language});
  };
  const std::string entry = "#, fuzzy\n" + ids;
  EXPECT_EQ(into("pt-BR"), poTemplate("pt_BR", "UTF-8", "2; plural=(n > 1)") + entry +
                               "msgstr[0] \"CAT\"\nmsgstr[1] \"CATS\"\n");
  EXPECT_EQ(into("zh-Hant"),
            poTemplate("zh_TW", "UTF-8", "1; plural=0") + entry + "msgstr[0] \"CATS\"\n");
  EXPECT_TRUE(mentions(into("sr-Latn"), {"sr@latin", "nplurals=3", "msgstr[2] \"CATS\""}));
  EXPECT_TRUE(mentions(rewritten(readPo, source, unchanged), {entry + "msgstr[0] \"cat\""}));
}

TEST(Po, PluralsFollowTheHeaderAndKeepTheFormsTheyHave) {
  const std::string header = poTemplate("cs", "UTF-8", "3; plural=n%3");
  const std::string ids = "msgid \"a\"\nmsgid_plural \"b\"\nmsgstr[0] \"x\"\n";
  EXPECT_EQ(rewritten(readPo, header + ids, inCapitals, {"file", "cs"}),
            header + "#, fuzzy\n" + ids + "msgstr[1] \"B\"\nmsgstr[2] \"B\"\n");
}

TEST(Po, OnlyACatalogueWithoutTranslationsChangesItsLanguage) {
  const std::string french = poTemplate("fr_CA", "UTF-8", "2; plural=(n > 1)");
  const std::string done = french + "msgid \"a\"\nmsgstr \"b\"\n";
  EXPECT_ERROR(readPo(done, {"file", "de"}), "file:3: ", "'fr_CA'", "'de'");
  for (const char* language : {"", "fr", "FR-be", "fra"})
    EXPECT_NO_THROW(readPo(done, {"file", language}));
  EXPECT_EQ(rewritten(readPo, french, unchanged, {"file", "de"}),
            poTemplate("de", "UTF-8", "2; plural=(n != 1)"));
  EXPECT_EQ(rewritten(readPo, poTemplate("", "UTF-8", "2; plural=n != 1"), unchanged, {"f", "ja"}),
            poTemplate("ja", "UTF-8", "1; plural=0"));
}

TEST(Po, DirectivesKeepTheirArguments) {
  EXPECT_EQ(msgstrFor("c-format", "%5d in %s", "@0 x @1"), "%5d x %s");
  EXPECT_EQ(msgstrFor("c-format", "%5d in %s: %m", "@2 @1 x @0"), "%m %2$s x %1$5d");
  EXPECT_EQ(msgstrFor("c-format", "%*d in %s", "@1 x @0"), "%*d x %s");
  EXPECT_EQ(msgstrFor("python-format", "%d in %s", "@1 x @0"), "%d x %s");
  EXPECT_EQ(msgstrFor("python-format", "%(a)d in %(b)s", "@1 x @0"), "%(b)s x %(a)d");
  EXPECT_EQ(msgstrFor("python-brace-format", "{} in {:>3}", "@1 x @0"), "{1:>3} x {0}");
  EXPECT_EQ(msgstrFor("php-format", "<a href='%s'>a</a> %d", "@2 @0x@1"),
            "%2$d <a href='%1$s'>x</a>");
  EXPECT_EQ(msgstrFor("no-wrap", "%d in %s", "@1 x @0"), "%d x %s");
}

TEST(Po, OutputStaysText) {
  EXPECT_EQ(msgstrFor("c-format", "5%% a\\n", "\n\"5%\" \\ %n <b>"), R"(\"5%%\" \\ %%n ‹b>\n)");
  EXPECT_EQ(msgstrFor("python-brace-format", "a", "{x}"), "{{x}}");
  EXPECT_EQ(msgstrFor("java-format", "a {0}", "l'eau {1} @0"), "l''eau (1) {0}");
  EXPECT_EQ(msgstrFor("no-wrap", "<b>a</b> &amp; b", "@0<x>@1 & y"), "<b>&lt;x&gt;</b> &amp; y");
}

TEST(Po, AWrappedSentenceIsWhole) {
  EXPECT_EQ(outlines(readPo, "msgid \"Copy <file> to\\nthe <b>disk</b>.\\nDone\\n\"\nmsgstr \"\""),
            Outlines{"Copy # to the [disk].\nDone"});
  EXPECT_EQ(msgstrFor("no-wrap", "one\\ntwo", "eins zwei"), "\"\n\"eins\\n\"\n\"zwei");
}

TEST(Po, ALoneTagIsAWordUnlessItIsEvidentlyHtml) {
  EXPECT_EQ(outlines(readPo, "msgid \"Copy <source> to <dir><p>a<br>b\"\nmsgstr \"\""),
            Outlines{"Copy # to #|a|b"});
  EXPECT_EQ(outlines(readPo, "msgid \"a<table>b</table>c\"\nmsgstr \"\""), Outlines{"a|b|c"});
}

TEST(Po, AcceleratorsSurvive) {
  EXPECT_EQ(msgstrFor("qt-format", "&File", "Datei"), "&Datei");
  EXPECT_EQ(msgstrFor("no-wrap", "Save _As", "Datei ablegen"), "Datei _ablegen");
  EXPECT_EQ(msgstrFor("no-wrap", "E&xit...", "終了..."), "終了(&X)...");
  EXPECT_EQ(msgstrFor("no-wrap", "&Cut", "a & b"), "&a && b");
  EXPECT_EQ(msgstrFor("no-wrap", "_Cut <b>it</b>", "a < @0b@1"), "_a &lt; <b>b</b>");
  EXPECT_EQ(msgstrFor("no-wrap", "Our R&D file_name", "x"), "x");
}

TEST(Po, ErrorsNameTheLine) {
  const std::string good = "msgid \"a\"\nmsgstr \"\"\n";
  EXPECT_ERROR(outlines(readPo, good + "msgid \"b\nmsgstr \"\""), "file:3: ", "closing quote");
  EXPECT_ERROR(outlines(readPo, good + "msgid \"b\"\n"), "file:3: ", "no msgstr");
  EXPECT_ERROR(outlines(readPo, good + "msgstr \"\"\n"), "file:3: ", "expected msgid");
  EXPECT_ERROR(outlines(readPo, good + "msgid \"C:\\q\""), "file:3: ", "escape");
  EXPECT_ERROR(outlines(readPo, good + "msgid \"\\344\"\nmsgstr \"\""), "file:3: ", "UTF-8");
  EXPECT_ERROR(outlines(readPo, poTemplate("", "UTF-8", "99999; plural=0")),
               "file:2: ", "nplurals");
}

}  // namespace
}  // namespace weft::test
