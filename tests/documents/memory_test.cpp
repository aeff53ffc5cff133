// The pairs of translation memories.
#include "memories/memory.h"

#include "support/fixture.h"

namespace weft::test {
namespace {

class Memories : public Scratch {
 protected:
  static Lines pairsOf(const std::string& file, const std::string& contents,
                       const nmt::MemoryOptions& options = {"en", "de"}) {
    Lines lines;
    for (const auto& [source, target] : nmt::readMemory(write(file, contents), options).pairs)
      lines.push_back((source + '|').append(target));
    return lines;
  }

  /// A unit for each list of tags, whose texts are those tags.
  static std::string tmxOf(const std::vector<Lines>& units) {
    std::string text = "<tmx><header srclang='*all*'/><body>";
    for (const Lines& tags : units) {
      text += "<tu>";
      for (const std::string& tag : tags)
        text += formatMessage("<tuv xml:lang='{}'><seg>{}</seg></tuv>", tag, tag);
      text += "</tu>";
    }
    return text + "</body></tmx>";
  }
};

TEST_F(Memories, TmxGivesItsTextWithoutTagsInAnyEncoding) {
  const std::string tmx = contentsOf(projectFile("tests/fuzz/documents/memory.tmx"));
  const Lines expected = {"Click Save & close.|Klicken Sie auf Speichern & schließen.",
                          "One. Two three|Eins. Zwei drei"};
  EXPECT_EQ(pairsOf("a.tmx", tmx), expected);
  EXPECT_TRUE(mentions(nmt::readMemory("a.tmx", {"en", "de"}).summary, {"2 pairs", "1 other"}));
  for (const std::string encoding : {"UTF-16", "UTF-16BE", "ISO-8859-1"}) {
    printed(formatMessage("sed s/UTF-8/{}/ a.tmx | iconv -f UTF-8 -t {} | gzip > saved", encoding,
                          encoding));
    EXPECT_EQ(pairsOf("B.TMX.gz", contentsOf("saved")), expected) << encoding;
  }
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"fra_Latn", "English"}), Lines{"Cliquez.|Click Save & close."});
  EXPECT_ERROR(pairsOf("a.tmx", tmx, {}), "a.tmx: ", "fr", "--target-lang");
  EXPECT_ERROR(pairsOf("a.tmx", tmx, {"en", "it"}), "no pairs from en into it", "de_DE");
  EXPECT_ERROR(pairsOf("a.tmx", tmx.substr(0, 500)), "a.tmx:10: ", "malformed");
  EXPECT_ERROR(pairsOf("a.tmx", "<html/>"), "not TMX");
}

TEST_F(Memories, ARegionOrAScriptIsKeptApartFromOthers) {
  const std::string tmx = tmxOf({{"en", "pt-PT", "PT-br", "zh-TW", "zh-CN", "en-GB"},
                                 {"en-US", "pt-PT", "zh-TW"},
                                 {"en", "pt"}});
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"en", "pt-BR"}), (Lines{"en|PT-br", "en|pt"}));
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"en", "pt"}), (Lines{"en|pt-PT", "en-US|pt-PT", "en|pt"}));
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"en", "zh"}), Lines{"en|zh-CN"});
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"en_XX", "zho_Hant"}), (Lines{"en|zh-TW", "en-US|zh-TW"}));
  EXPECT_EQ(pairsOf("a.tmx", tmx, {"en", "en-GB"}), Lines{"en|en-GB"});
  EXPECT_ERROR(pairsOf("a.tmx", tmxOf({{"en", "zh-TW"}}), {"en", "zh-CN"}), "no pairs");
  EXPECT_EQ(pairsOf("a.tmx", tmxOf({{"de-DE", "en-US"}}), {"", "de"}), Lines{"en-US|de-DE"});
  EXPECT_ERROR(pairsOf("a.tmx", tmxOf({{"de-DE", "en-US"}}), {}), "--source-lang");
}

TEST_F(Memories, XliffGivesItsFinishedSegments) {
  const std::string old = R"(<xliff version="1.2">
<file source-language="en-US" target-language="DE"><body><group>
<trans-unit><source>A <g id="1">b</g><x id="2"/>c</source><target>Ä <bpt id="1">[</bpt>b<ept id="1">]</ept></target>
<alt-trans><target>other</target></alt-trans></trans-unit>
<trans-unit><source>D. E.</source>
<seg-source><mrk mtype="seg" mid="1">D.</mrk> <mrk mtype="seg" mid="2">E.</mrk></seg-source>
<target><mrk mtype="seg" mid="2">e.</mrk> <mrk mtype="seg" mid="1"/></target></trans-unit>
<trans-unit><source><![CDATA[F <b>g</b>]]></source><target><![CDATA[f <b>g</b>]]></target></trans-unit>
<trans-unit><source>draft</source><target state="needs-review-translation">x</target></trans-unit>
<trans-unit translate="no"><source>code</source><target>code</target></trans-unit>
<trans-unit><source>open</source></trans-unit></group></body></file>
<file source-language="en" target-language="fr"><body>
<trans-unit><source>yes</source><target>oui</target></trans-unit></body></file></xliff>)";
  EXPECT_EQ(pairsOf("a.xlf", old), (Lines{"A b c|Ä b", "E.|e.", "F g|f g"}));
  EXPECT_EQ(pairsOf("a.xlf", old, {"fr", "en"}), Lines{"oui|yes"});
  const std::string recent = R"(<xliff version="2.0" srcLang="en" trgLang="de"><file><unit>
<segment><source>A <pc id="1">b</pc></source><target><pc id="1">B</pc> a</target></segment>
<ignorable><source>-</source><target>-</target></ignorable>
<segment state="initial"><source>copy</source><target>copy</target></segment></unit></file></xliff>)";
  EXPECT_EQ(pairsOf("a.xliff", recent, {}), Lines{"A b|B a"});
}

TEST_F(Memories, ACatalogueGivesWhatIsNotFuzzy) {
  const std::string po = R"(msgid ""
msgstr "Language: de_DE\n"

#, c-format
msgctxt "menu"
msgid "&Save <b>%s</b>\n"
msgstr "<b>%s</b> "
"&speichern\n"

msgid "One file"
msgid_plural "Some files"
msgstr[0] "Eine Datei"
msgstr[1] "Einige Dateien"

#, fuzzy
msgid "guess"
msgstr "geraten"

msgid "open"
msgstr ""

#~ msgid "old"
#~ msgstr "alt"
)";
  const Lines expected = {"Save %s|%s speichern", "One file|Eine Datei",
                          "Some files|Einige Dateien"};
  EXPECT_EQ(pairsOf("a.po", po), expected);
  EXPECT_EQ(pairsOf("a.po", po, {}), expected);
  EXPECT_EQ(pairsOf("a.po", po, {"de", "en"}).at(1), "Eine Datei|One file");
  EXPECT_ERROR(pairsOf("a.po", po, {"en", "fr"}), "no pairs from en into fr", "de_DE");
  EXPECT_ERROR(pairsOf("a.pot", "msgid \"a\"\nmsgstr \"\"\n"), "0 pairs");
}

TEST_F(Memories, ATableIsReadAsASpreadsheetSavesIt) {
  const Lines expected = {"Yes, \"now\"|Ja; jetzt", "it|es"};
  for (const std::string table :
       {"en,de\n\"Yes, \"\"now\"\"\",Ja; jetzt\nit,es\n", "\"Yes, \"\"now\"\"\",Ja; jetzt\nit,es",
        "\uFEFFsep=;\r\nExport;May\r\n\r\nID;Deutsch;English (US);\r\n"
        "1;\"Ja;\r\njetzt\";\"Yes, \"\"now\"\"\";a note\r\n;;\r\n2;es;it\r\n3;;open\r\n",
        "Source text\tfr\tTarget\nYes, \"now\"\tOui\tJa; jetzt\nSource "
        "text\tfr\tTarget\nit\t\tes\n"})
    EXPECT_EQ(pairsOf("a.csv", table), expected) << table;
  printed(R"(printf 'DE-de\tEN\r\nJa; jetzt\tYes, "now"\r\nes\tit\r\n' | iconv -t UTF-16 > saved)");
  EXPECT_EQ(pairsOf("a.txt", contentsOf("saved")), expected);

  // Above numbers, these are neither Indonesian nor Norwegian.
  EXPECT_EQ(pairsOf("a.csv", "ID,en,id\n1,a,b\n", {"en", "id"}), Lines{"a|b"});
  EXPECT_EQ(pairsOf("a.csv", "No,English,German\n1,a,b\n", {"en"}), Lines{"a|b"});
  EXPECT_ERROR(pairsOf("a.csv", "ID,English,Text\n1,a,b\n", {"en", "id"}),
               "a.csv:1: ", "--columns");

  const std::string table = "key,old,new\n1,a,b\n";
  EXPECT_EQ(pairsOf("a.csv", table, {.columns = {"NEW", "2"}}), Lines{"b|a"});
  EXPECT_EQ(pairsOf("a.csv", "1,a,b\n", {.columns = {"3", "2"}}), Lines{"b|a"});
  EXPECT_EQ(pairsOf("a.csv", "n,en,de\n1,a,b\n", {.columns = {"2", "3"}}), Lines{"a|b"});
  EXPECT_EQ(pairsOf("a.csv", "n,en,de\n1,a,b\n", {.columns = {"3", "2"}}), Lines{"b|a"});
  EXPECT_ERROR(pairsOf("a.csv", table), "a.csv:1: ", "--columns");
  EXPECT_ERROR(pairsOf("a.csv", table, {.columns = {"old", "young"}}), "'key', 'old', 'new'");
  EXPECT_ERROR(pairsOf("en.txt", "Yes, now.\nNo.\nLater.\n"), "only one cell");
  EXPECT_ERROR(pairsOf("a.csv", "en,fr\na,b\n"), "no pairs from en into de");
  EXPECT_ERROR(pairsOf("a.csv", "en,de-DE,de-CH\na,b,c\n"), "several columns");
  EXPECT_ERROR(pairsOf("a.csv", "en,de\na,b\nYes, now,Ja\n"), "a.csv:3: ", "quotes");
  EXPECT_ERROR(pairsOf("a.csv", "en,de\na,\"b\nc,d\n"), "a.csv:2: ", "does not close");
  EXPECT_ERROR(pairsOf("a.csv", "en,de\na,\xE4\n"), "a.csv:2: ", "UTF-8");
}

TEST_F(Memories, AreToldFromTheTwoSidesOfACorpus) {
  const nmt::MemoryOptions options{"en", "de"};
  write("plain.tsv", "a\tb\n");
  write("headed.tsv", "en\tde\na\tb\n");
  EXPECT_TRUE(nmt::areMemories({"plain.tsv"}, options));
  EXPECT_FALSE(nmt::areMemories({"plain.tsv"}, options, true));
  EXPECT_TRUE(nmt::areMemories({"headed.tsv"}, options, true));
  EXPECT_TRUE(nmt::areMemories({"headed.tsv", "plain.tsv"}, options));
  EXPECT_TRUE(nmt::areMemories({"plain.tsv", "a.tmx"}, options));
  EXPECT_FALSE(nmt::areMemories({"en.txt", "de.txt"}, options));
  EXPECT_FALSE(nmt::areMemories({"train.en", "train.po"}, options));
}

}  // namespace
}  // namespace weft::test
