#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readTsv;

std::string tableInCapitals(const std::string& table, const std::vector<std::string>& columns) {
  return rewritten(readTsv, table, inCapitals, {"file", "", columns});
}

TEST(Tsv, TranslatesTheChosenColumns) {
  const std::string table = "\uFEFFid\t Name\r\n\r\na\ttea\tmore\r\nb";
  EXPECT_EQ(tableInCapitals(table, {}), "\uFEFFID\t NAME\r\n\r\nA\tTEA\tMORE\r\nB");
  EXPECT_EQ(tableInCapitals(table, {"2"}), "\uFEFFid\t NAME\r\n\r\na\tTEA\tmore\r\nb");
  EXPECT_EQ(tableInCapitals(table, {"name", "3"}), "\uFEFFid\t Name\r\n\r\na\tTEA\tMORE\r\nb");
  EXPECT_EQ(tableInCapitals("a\ttitle\nid\tname\nb\tc", {"name"}), "a\ttitle\nid\tname\nb\tC");
}

TEST(Tsv, QuotesAreQuotingOnlyWhereTheyAreValid) {
  EXPECT_EQ(outlines(readTsv, "a\t\"b \"\"c\"\"\nd\"\n\"Yes,\" he said\t=A1\n"),
            (Outlines{"a", "b \"c\"\nd", "\"Yes,\" he said"}));
  EXPECT_EQ(outlines(readTsv, "1\t\"Go\n2\thome\"\n"), (Outlines{"1", "\"Go", "2", "home\""}));
}

TEST(Tsv, ALoneCrInACellIsText) {
  EXPECT_EQ(outlines(readTsv, "a\rb\tc\nd\te\rf\n"), (Outlines{"a\rb", "c", "d", "e\rf"}));
  EXPECT_EQ(outlines(readTsv, "a\rb\tc\r\n"), (Outlines{"a\rb", "c"}));
  EXPECT_EQ(tableInCapitals("\"a\rb\"\tc", {}), "\"A\rB\"\tC");
  EXPECT_ERROR(outlines(readTsv, "\"a\"\tb\r\"c\"\td\r"), "file:1: ", "CR alone");
}

TEST(Tsv, OutputStaysTextInItsCell) {
  EXPECT_EQ(translatedAs(readTsv, "a\tb\t-c\td\n", {"=1+1", "x\ty\nz", "-x", "\"x\""}),
            "'=1+1\tx y z\t-x\t\"\"\"x\"\"\"\n");
  EXPECT_EQ(translatedAs(readTsv, "\"a\"\tb", {"x", "5\" nail"}), "\"x\"\t\"5\"\" nail\"");
  EXPECT_EQ(translatedAs(readTsv, "\"Yes,\" he said", {"\"Ja\", sagte er"}), "\"Ja\", sagte er");
}

TEST(Tsv, ErrorsNameTheLine) {
  EXPECT_ERROR(tableInCapitals("a\tb\n", {"3"}), "file:1: ", "no column 3");
  EXPECT_ERROR(tableInCapitals("a\tb\n", {"0"}), "no column 0");
  EXPECT_ERROR(tableInCapitals("\na\tb\n", {"c"}), "file:2: ", "'a', 'b'");
  EXPECT_ERROR(tableInCapitals("a\ta\n", {"a"}), "several columns");
  EXPECT_ERROR(tableInCapitals("a\ncaf\xE9\n", {}), "file:2: ", "save it as UTF-8");
  EXPECT_ERROR(tableInCapitals(std::string("a\0b\0", 4), {}), "file:1: ", "save it as UTF-8");
  EXPECT_ERROR(tableInCapitals("a\rb\r", {}), "CR alone");
}

}  // namespace
}  // namespace weft::test
