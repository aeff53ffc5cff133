// What holds for any text, on seeded random ones.
#include <algorithm>
#include <map>
#include <random>

#include "mock_model.h"
#include "text/tokens.h"
#include "translate/passages.h"

namespace weft::test {
namespace {

using Kind = nmt::Mark::Kind;

const Lines kWords = {"the",   "Dog",  "runs", "Dr.", "U.S.", "fast,",   "well-known",
                      "NO",    "it’s", "“so”", "3.5", "X1",   "end.",    "Why?",
                      "(yes)", "猫。", "- ",   "ﬁn",  "10³",  "a\u00A0b"};
const Lines kKept = {
    "https://a.org/b?C=d", "ann@b.org", "@ann_1", "%(n)d", "{{x}}", "🎉", "Łódź", "`a. B`", "¥800"};
const Lines kSpaces = {" ", " ", " ", " ", " ", " ", "  ", "\t", "\n", " \n\n "};

class Draws {
 public:
  explicit Draws(size_t seed) : random_(seed) {}

  size_t below(size_t end) { return random_() % end; }
  const std::string& of(const Lines& choices) { return choices[below(choices.size())]; }

  std::string text(size_t most, const Lines& spaces = kSpaces) {
    std::string all;
    for (size_t words = 1 + below(most); words > 0; --words)
      all += of(below(4) == 0 ? kKept : kWords) + (words > 1 ? of(spaces) : "");
    return all;
  }

  /// Marks lie anywhere between runs of text, with or without spaces.
  void fill(nmt::Segment& segment, size_t depth) {
    for (size_t parts = below(5); parts > 0; --parts) {
      const size_t id = segment.marks.size();
      const size_t choice = below(depth < 3 ? 10 : 7);
      if (choice < 2) segment.text += text(5) + (below(4) == 0 ? "" : " ");
      if (choice == 2 || choice == 3)
        segment.text += of({"7", "m", ".", " ", "word", "a.co/", "{ ", "}", "[1]", "<b>", "</b>"});
      if (choice == 4) segment.keep(id, below(2) == 0 ? "code" : "");
      if (choice == 5) segment.add(Kind::point, id);
      if (choice == 6) segment.add(below(3) == 0 ? Kind::divider : Kind::point, id);
      if (choice < 7) continue;
      segment.add(Kind::open, id);
      fill(segment, depth + 1);
      segment.add(Kind::close, segment.marks.size());
    }
  }

  /// `open` and `close` are the spellings of pairs, each in the same place of its list.
  std::string marked(const Lines& open, const Lines& close) {
    const size_t pair = below(open.size());
    return text(6, {" "}) + " " + open[pair] + "one " + text(3, {" "}) + " two" + close[pair] +
           " " + text(6, {" "});
  }

 private:
  std::mt19937 random_;
};

/// Writes anything, and attends anywhere.
Script babbling(const std::string& source) {
  Draws draws(std::hash<std::string>()(source));
  Script script;
  for (size_t words = draws.below(12); words > 0; --words)
    script.text += draws.of({"X1", "X2", "X1-a", "ab", "Katze", ".", "a,b", "-"}) + ' ';
  for (size_t i = 0; i < script.text.size(); ++i)
    script.origins.push_back(draws.below(source.size() + 1));
  return script;
}

size_t occurrences(const std::string& text, const std::string& part) {
  return nmt::replaced(text, part, part + "!").size() - text.size();
}

std::string layoutOf(std::string text) {
  std::erase_if(text, [](char c) { return c != '\n' && c != '\t'; });
  return text;
}

/// For each mark its kind, and for one of a pair also the pairs that are open there.
std::map<size_t, std::vector<size_t>> nestingOf(const nmt::Segment& segment) {
  std::map<size_t, std::vector<size_t>> nesting;
  std::vector<size_t> open;
  size_t end = 0;
  for (const nmt::Mark& mark : segment.marks) {
    EXPECT_GE(mark.at, std::exchange(end, mark.end()));
    const bool isOfPair = mark.kind == Kind::open || mark.kind == Kind::close;
    EXPECT_TRUE(nesting.emplace(mark.id, isOfPair ? open : std::vector<size_t>()).second);
    nesting[mark.id].push_back(static_cast<size_t>(mark.kind));
    if (mark.kind == Kind::open) open.push_back(mark.id);
    if (mark.kind == Kind::close && !open.empty()) open.pop_back();
  }
  EXPECT_LE(end, segment.text.size());
  return nesting;
}

nmt::Segment translationOf(const nmt::Request& request, const nmt::Segment& segment) {
  return translatePassages(request, {{segment}}, {.spans = true}, {}).at(0).at(0).restored.segment;
}

TEST_F(Prose, AnIdentityModelReturnsAnyTextUnchanged) {
  for (const char* longest : {"256", "12"}) {
    use(copying, {"--max-length-break", longest});
    for (size_t seed = 0; seed < 300; ++seed) {
      Draws draws(seed);
      const std::string text = draws.of(kSpaces) + draws.text(30) + draws.of(kSpaces);
      ASSERT_EQ(translated(text), text);
      nmt::Segment segment;
      draws.fill(segment, 0);
      ASSERT_TRUE(translationOf(*request, segment) == segment) << segment.text;
    }
  }
}

TEST_F(Prose, AnIdentityModelReturnsAnyDocumentUnchanged) {
  use(copying);
  for (size_t seed = 0; seed < 60; ++seed) {
    Draws draws(seed);
    const auto tagged = [&] { return draws.marked({"<b>", "<i>"}, {"</b>", "</i>"}); };
    const std::map<std::string, std::string> files = {
        {"html", "<title>" + draws.text(9) + "</title><p>" + tagged() + "<br>\n" + tagged() +
                     "<ul><li>" + tagged()},
        {"xml", "<a><p>" + tagged() + "\n  " + tagged() + "</p><q>" + draws.text(9) + "</q></a>"},
        {"markdown", "# A " + draws.text(5, {" "}) + "\n\n> A " +
                         draws.marked({"**", "["}, {"**", "](x)"}) + "\n> A " + tagged() + "\n"},
        {"srt", "1\n00:00:01,000 --> 00:00:02,000\n" + tagged() + "\n" + tagged() + "\n"},
        {"vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n" + tagged() + "\n" + tagged() + "\n"},
        {"tsv", draws.text(9, {" "}) + "\t" + tagged() + "\n"}};
    for (const auto& [format, file] : files) ASSERT_EQ(document(format, file), file);
    // These two are for filling in.
    const std::string text = "A " + draws.text(9, {" "});
    EXPECT_TRUE(mentions(document("po", "msgid \"" + text + "\"\nmsgstr \"\"\n"),
                         {"msgstr \"" + text + "\""}));
    EXPECT_TRUE(
        mentions(document("xliff", "<xliff version='1.2'><file><body><trans-unit id='1'><source>" +
                                       text + "</source></trans-unit></body></file></xliff>"),
                 {text + "</target>"}));
  }
}

TEST_F(Prose, NoModelLosesWhatIsKeptOrBreaksTheNesting) {
  for (const Behaviour& behaviour :
       {Behaviour(rotating), Behaviour(reversing), Behaviour(babbling)}) {
    use(behaviour, {"-b", "2"}, {{"dog", "Vierbeiner"}, {"runs", "läuft"}, {"well-known", ""}});
    for (size_t seed = 0; seed < 300; ++seed) {
      Draws draws(seed);
      const std::string text = draws.text(30);
      const std::string output = translated(text);
      for (const std::string& kept : kKept)
        ASSERT_EQ(occurrences(output, kept), occurrences(text, kept)) << text << "\n" << output;
      ASSERT_EQ(occurrences(output, "Vierbeiner"), occurrences(text, "Dog")) << text << "\n"
                                                                             << output;
      ASSERT_EQ(layoutOf(output), layoutOf(text));
      const std::string prefix = "So " + draws.text(2, {" "}) + " it";
      ASSERT_TRUE(whole(text + " and more words", prefix).text.starts_with(prefix)) << text;
      nmt::Segment segment;
      draws.fill(segment, 0);
      ASSERT_EQ(nestingOf(translationOf(*request, segment)), nestingOf(segment)) << segment.text;
    }
  }
}

TEST_F(Prose, ResultsDependOnNeitherBatchNorThreads) {
  Lines lines;
  for (size_t seed = 0; seed < 100; ++seed) lines.push_back(Draws(seed).marked({"<b>"}, {"</b>"}));
  const auto textsWith = [&](const char* batch, const char* threads) {
    Lines texts;
    const auto options = nmt::Options::fromArguments(
        nmt::Command::translate,
        {"-c", "model.npz.decoder.yml", "-b", "2", "--max-length-factor", "0.5", "--quiet",
         "--mini-batch", batch, "--cpu-threads", threads});
    for (const nmt::Translation& own :
         nmt::Translator(options).withGlossary({{"dog", "Hund"}}).translate(lines))
      texts.push_back(own.text);
    return texts;
  };
  EXPECT_EQ(textsWith("1", "1"), textsWith("32", "2"));
}

}  // namespace
}  // namespace weft::test
