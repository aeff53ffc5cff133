// Formats, glossaries and warnings on the command line, with a model that puts letters in capitals.
#include <sys/resource.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/fixture.h"
#include "text/tokens.h"

namespace weft::test {
namespace {

class TextOptions : public Toy {
 protected:
  void SetUp() override {
    Toy::SetUp();
    train();
    ab = printed("echo a b | weft translate -m model.npz").at(0);
  }

  static Outcome translate(const std::string& flags) {
    return shell("weft translate -m model.npz " + flags);
  }

  /// The translation of `a b`.
  std::string ab;
};

TEST_F(TextOptions, TheSuffixPicksTheFormatUnlessAFlagDoes) {
  const std::string page = "<html lang=\"en\"><p>a\n b</p>";
  printed("gzip -k " + write("Page.HTML", page));
  const std::string expected = translate("--format html --target-lang pt_BR < Page.HTML").out;
  EXPECT_TRUE(expected.starts_with("<html lang=\"pt-BR\"><p>" + ab.substr(0, 1))) << expected;
  EXPECT_EQ(translate("--target-lang pt-BR -i Page.HTML.gz").out, expected);
  EXPECT_EQ(translate("--format text -i " + write("lines.srt", "a b\n")).out, ab + "\n");
  EXPECT_TRUE(
      mentions(translate("--n-best -i Page.HTML").err, {"Page.HTML is read as a document"}));
}

TEST_F(TextOptions, AMalformedDocumentGivesItsLineAndNoOutput) {
  const Outcome outcome = translate("-o out.xml -i " + write("bad.xml", "<a>\n<b>a b</c></a>"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.err, {"Error: bad.xml:2: "}));
  EXPECT_FALSE(std::filesystem::exists("out.xml") || std::filesystem::exists("out.xml.partial"));
}

TEST_F(TextOptions, OnlyTheChosenColumnsAreTranslated) {
  write("table", "id\ttext\nc\ta b\n");
  EXPECT_EQ(translate("--tsv --columns text < table").out, "id\ttext\nc\t" + ab + "\n");
  EXPECT_EQ(translate("--tsv --columns 2 < table").out, "id\ttext\nc\t" + ab + "\n");
  EXPECT_TRUE(mentions(translate("--columns 2 < table").err, {"needs --tsv"}));
}

TEST_F(TextOptions, EachPatternIsTakenAsItIsWritten) {
  EXPECT_EQ(translate("--protect '[a,b] [b,c]' --protect h < " + write("in", "a b h\n")).out,
            "a b h\n");
}

TEST_F(TextOptions, AGlossaryIsNeverOverwritten) {
  EXPECT_TRUE(
      mentions(translate("--glossary terms.tsv -o terms.tsv < " + write("terms.tsv", "a\tB\n")).err,
               {"reads that file"}));
}

TEST_F(TextOptions, JsonLinesHaveSpansInCharactersAndWarnings) {
  const Outcome outcome =
      translate("--output-format jsonl --max-length-factor 0.1 < " + write("in", "\n\"🎉\" a b\n"));
  const auto second = nlohmann::json::parse(linesOf(outcome.out).at(1));
  EXPECT_EQ(second["line"], 2);
  EXPECT_LT(second["score"], 0);
  EXPECT_EQ(second["warnings"], Lines{"the translation is cut short by --max-length-factor"});
  EXPECT_TRUE(
      mentions(outcome.err, {"line 2: the translation is cut short by --max-length-factor"}));
  for (const nlohmann::json& span : second["spans"]) EXPECT_LE(span["source"][1], 7);
  EXPECT_FALSE(second["spans"].empty());
}

TEST_F(TextOptions, TheLogHoldsNoNumberOfTheText) {
  write("src.yml", nmt::replaced(contentsOf("src.yml"), "\nh:", "\n\"1984\":"));
  const std::string command =
      "--ignore-model-config --dim-emb 16 --transformer-heads 2 --transformer-dim-ffn 24 "
      "--dec-depth 2 < " +
      write("in", "a 1984\n");
  EXPECT_TRUE(mentions(translate(command).err, {"line 1: a number is missing or changed\n"}));
  EXPECT_TRUE(mentions(translate(command + " --quiet-translation=false").err, {"changed: 1984\n"}));
}

TEST_F(TextOptions, ALongLineNeedsASmallMultipleOfItsSize) {
  constexpr size_t kBytes = size_t{4} << 20;
  const auto peakAfter = [](const std::string& flags) {
    EXPECT_EQ(translate("-b 1 --max-length-factor 0.001 --cpu-threads 1 -o out " + flags).status,
              0);
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return static_cast<size_t>(usage.ru_maxrss) << 10;
  };
  const size_t base = peakAfter("-i train.src");
  printed(formatMessage("yes 'a b c' | head -c {} | tr '\\n' ' ' > long", kBytes));
  EXPECT_LT(peakAfter("-i long --format raw"), base + 8 * kBytes);
  EXPECT_LT(peakAfter("-i long"), base + 8 * kBytes);
}

}  // namespace
}  // namespace weft::test
