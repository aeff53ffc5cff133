// Generated documents keep their bytes under the identity, and their marks under any other text.
#include <gtest/gtest.h>

#include <random>

#include "documents/mock_translation.h"
#include "text/tokens.h"

namespace weft::test {
namespace {

struct DocumentGrammar {
  nmt::DocumentReader* read;
  std::string start;
  /// A run of spans takes the place of `§`.
  std::vector<std::string> blocks;
  std::vector<std::string> spans;
};

std::string generatedDocument(const DocumentGrammar& grammar, std::mt19937& random) {
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  std::string document = (random() % 4 == 0 ? "\uFEFF" : "") + grammar.start;
  for (size_t blocks = 1 + random() % 4; blocks > 0; --blocks) {
    std::string text = pick(grammar.spans);
    for (size_t more = random() % 4; more > 0; --more) text += " and " + pick(grammar.spans);
    document += nmt::replaced(pick(grammar.blocks), "§", text);
  }
  if (random() % 2 == 0) document.pop_back();
  return random() % 2 == 0 ? nmt::replaced(document, "\n", "\r\n") : document;
}

/// The kinds of each segment's marks.
Outlines markKindsIn(nmt::DocumentReader* read, const std::string& source) {
  Outlines all;
  const auto document = read(source, {"file"});
  for (const nmt::Segment& segment : document->segments) {
    std::string& own = all.emplace_back();
    for (const nmt::Mark& mark : segment.marks) own += "[]^|#"[static_cast<int>(mark.kind)];
  }
  return all;
}

void checkGenerated(const DocumentGrammar& grammar) {
  const std::vector<std::string> noise{"*", "**", "_",  "`", "[", "](", "<b>", "&lt;", "\\",
                                       "#", "1.", "\n", "|", "~", "\"", "-->", "\t",   "%s",
                                       "!", "é",  "=",  ">", " ", "{}", "$",   "]",    "{{"};
  std::mt19937 random(1);
  const auto hostile = [&](std::string_view text) {
    std::string result = text.starts_with(' ') ? " x" : "x";
    for (size_t count = random() % 6; count > 0; --count) result += noise[random() % noise.size()];
    return result + (text.ends_with(' ') ? "x " : "x");
  };
  for (int i = 0; i < 300; ++i) {
    const std::string source = generatedDocument(grammar, random);
    const std::string same = rewritten(grammar.read, source, unchanged);
    // A catalogue is filled, and stays as it is from then on.
    ASSERT_EQ(same, grammar.read == nmt::readPo ? rewritten(grammar.read, same, hostile) : source);
    const std::string output = rewritten(grammar.read, source, hostile);
    const Outlines wanted =
        grammar.read == nmt::readPo ? Outlines{} : markKindsIn(grammar.read, source);
    ASSERT_EQ(markKindsIn(grammar.read, output), wanted) << source << "\nbecame\n" << output;
  }
}

TEST(GeneratedDocuments, Markdown) {
  checkGenerated(
      {nmt::readMarkdown,
       "[ref]: url\n\n",
       {"§\n\n", "## §\n", "> §\n> more\n\n", "- §\n  - §\n\n", "1. [ ] §\n\n",
        "| § | b |\n|---|---|\n| c | § |\n\n", "```\n§\n```\n", "§\n===\n\n", "§  \nnext\n\n",
        "> §\n> § | b\n> -|:-\n> c | §\n\n", "§\n: §\n\n"},
       {"word", "*a*", "__b *c* d__", "~~e~~", "`f`", "[g **h**](i \"j\")", "[ref]", "![k](l)",
        "<b>m</b> n", "o&amp;p", "\\*", "<http://q.r>", "s[^1]", "$t$", "u[v]"}});
}

TEST(GeneratedDocuments, Subtitles) {
  const std::vector<std::string> spans{"word", "<i>a</i>", "{\\an8}b", "c\nd", "e\n<b>f</b>"};
  checkGenerated({nmt::readSrt, "", {"1\n00:00:01,000 --> 00:00:02,000\n§\n\n"}, spans});
  checkGenerated(
      {nmt::readVtt, "WEBVTT\n\n", {"id\n00:01.000 --> 00:02.000\n§\n\n", "NOTE §\n\n"}, spans});
}

TEST(GeneratedDocuments, Tables) {
  checkGenerated({nmt::readTsv, "", {"§\t§\n", "\"§\n§\"\t\t§\n", "\n"}, {"word", "é", "a, b"}});
}

TEST(GeneratedDocuments, CataloguesAreFilledOnce) {
  checkGenerated({nmt::readPo,
                  "",
                  {"#, c-format\nmsgid \"a §\"\nmsgstr \"\"\n\n", "msgid \"§\"\nmsgstr \"§\"\n",
                   "msgid \"§\"\nmsgid_plural \"§s\"\nmsgstr[0] \"\"\n\n"},
                  {"word", "%d", "<b>a</b>", R"(\"b\")", "c\\nd", "&File", "\"\n\""}});
}

}  // namespace
}  // namespace weft::test
