#include <algorithm>

#include "prose/protection.h"
#include "prose/sentence_cutter.h"
#include "support/fixture.h"
#include "text/tokens.h"

namespace weft::test {
namespace {

/// A token is a byte here.
Lines sentencesIn(const std::string& line, const char* language = "", size_t longest = SIZE_MAX) {
  nmt::Segment segment{line};
  nmt::Protection({}, false).mark(segment);
  const nmt::SentenceCutter::Setup setup{&nmt::SentenceRules::of(language), longest,
                                         &std::string_view::size};
  Lines sentences;
  nmt::SentenceCutter cutter(segment, setup);
  while (const auto slice = cutter.next()) sentences.emplace_back(slice->text());
  return sentences;
}

/// A bar marks each end of a sentence.
void expectCuts(const Lines& cases, const char* language = "") {
  for (const std::string& marked : cases) {
    Lines expected;
    for (const std::string_view part : nmt::splitAt(marked, '|'))
      expected.emplace_back(nmt::trimmed(part));
    EXPECT_EQ(sentencesIn(nmt::replaced(marked, "|", ""), language), expected) << language;
  }
}

TEST(Sentences, EnglishEndsWhereAReaderWouldEndIt) {
  const Lines cases = {"It rains.| We stay in.",
                       "where are you?| i am here!| come in.",
                       "i left.| bob stayed.",
                       "She is 25.| He is older.",
                       "They won 3 to 1.| Fans left.",
                       "The shop opens at 9.| Bring cash.",
                       "We need plan B.| Ideas are welcome.",
                       "The bus crashed.| 20 people were hurt.",
                       "Bob lives in Washington, D.C.| He left early.",
                       "So do I.| Bob does not.",
                       "She was born on Jan. 5, 1990.",
                       "We meet at 9 a.m. Monday.",
                       "We meet at 9 a.m.| Dress warmly.",
                       "Acme Inc. CEO Ann Lee spoke.",
                       "Dr. Oak met Mrs. J. A. Smith in the U.S. Senate.",
                       "It costs 3.50, e.g. here!| \"Really?\"| Yes.",
                       "\"Why?\" she asked.| (Nobody knew.)| Odd.",
                       "See Fig. 3 and No. 7.",
                       "No.| I will not.",
                       "Well... maybe not...| Go on.",
                       "Open https://example.org/find?ID=7 now.",
                       "See example.com.| Then call.",
                       "Check that a != B holds.",
                       "It sold.| iPhones did too.",
                       "MR. OAK LEFT.| WE STAYED.",
                       "It is on Elm St. near St. Paul's.",
                       "Great job 🎉 see you",
                       "Use `a. B` here."};
  expectCuts(cases);
  expectCuts(cases, "en");
}

TEST(Sentences, OtherScriptsHaveTheirOwnSigns) {
  expectCuts({"წვიმს.| ჩვენ სახლში ვართ.", "Πού είσαι;| Είμαι εδώ.", "猫。|「狗。」|「马。」",
              "他来了！|你呢？|好。", "他说：“走。”|我没动。", "「行こう。」と言った。|次。",
              "बारिश है।| हम घर पर हैं।", "هل أنت هنا؟| نعم.| شكرا.", "비가 온다.| 집에 있자.",
              "Անձրև է։| Մենք տանն ենք։", "ዝናብ ነው።| ቤት ነን።", "¿Vienes?| ¡Claro!",
              "Il dit : « Viens. »| Elle part.", "Он живёт в г. Москва.| Она тоже.",
              "值为３．５米。"});
}

TEST(Sentences, TheLanguageDecidesAboutOrdinalsAndAbbreviations) {
  const Lines german = {"Das regelt Art. 5 Abs. 2 GG.", "Sie kam am 3. Oktober an.| Er blieb.",
                        "Im 19. Jahrhundert war das z. B. üblich.", "Sie ist 25.| Anna ist älter."};
  expectCuts(german);
  expectCuts(german, "de");
  expectCuts({"The score was 3.| August was worse.", "Make her die 2.| Bob can."}, "en");
}

TEST(Sentences, LayoutIsNoPartOfThem) {
  EXPECT_EQ(sentencesIn("  - one\n\n2. Two\tthree 🎉\r\n♪ four ♪\u2028(a) five"),
            (Lines{"one", "Two", "three", "four", "five"}));
  EXPECT_EQ(sentencesIn("<b>One.</b> <i>Two</i> three<br>four"),
            (Lines{"One.", "<i>Two</i> three", "four"}));
}

TEST(Sentences, ALongOneIsCutAtItsBestBoundary) {
  EXPECT_EQ(sentencesIn("aa bb cc; dd ee, ff gg hh", "", 20),
            (Lines{"aa bb cc;", "dd ee, ff gg hh"}));
  EXPECT_EQ(sentencesIn("aa bb, cc dd ee ff", "", 15), (Lines{"aa bb,", "cc dd ee ff"}));
  EXPECT_EQ(sentencesIn("猫狗，鸟鱼马牛", "", 15), (Lines{"猫狗，", "鸟鱼马牛"}));
  EXPECT_EQ(sentencesIn("猫狗鸟鱼马牛", "", 15), (Lines{"猫狗鸟", "鱼马牛"}));
  const std::string address = "https://example.org/" + std::string(500, 'a');
  EXPECT_EQ(sentencesIn("see " + address, "", 15), Lines{"see " + address});
}

Lines protectedIn(const std::string& line, const Lines& patterns = {}) {
  nmt::Segment segment{line};
  nmt::Protection(patterns, false).mark(segment);
  Lines found;
  for (const nmt::Mark& mark : segment.marks) found.push_back(line.substr(mark.at, mark.length));
  return found;
}

TEST(Protection, FindsEachKindWholeAndNoMore) {
  const Lines kinds = {"https://example.org/find?Name=Oak&a=1#!/x",
                       "https://de.wikipedia.org/wiki/Köln_(Stadt)",
                       "www.example.org",
                       "example.co.uk/a",
                       "ftp://a.b:21/c",
                       "ann.lee+x@mail.example.org",
                       "@ann_lee",
                       "@ann@example.social",
                       "#NewYear2024",
                       "/usr/local/bin",
                       "~/notes.txt",
                       "../a/b",
                       "src/main.cpp",
                       "README.md",
                       R"(C:\Program Files\App\x.exe)",
                       R"(\\server\share)",
                       "192.168.0.1:80",
                       "`pip install weft`",
                       "--dry-run",
                       "snake_case",
                       "os.path.join()",
                       "std::sort",
                       "__init__",
                       "%s",
                       "%(n)d",
                       "%1$s",
                       "%.2f",
                       "%@",
                       "%PATH%",
                       "%{n}",
                       "{0}",
                       "{}",
                       "{name:>3}",
                       "${x}",
                       "$HOME",
                       "{{ x }}",
                       "%name%",
                       "<%= user %>",
                       "[[Main Page]]",
                       "j.o'brien+x@mail.co.uk",
                       "main.c",
                       "photo.JPG",
                       "localhost:3000",
                       "foo(a, b)",
                       ":warning:",
                       "&amp;",
                       "<Enter>",
                       "123e4567-e89b-12d3-a456-426614174000",
                       "🎉",
                       "👍🏽",
                       "👩‍👩‍👧",
                       "🇩🇪",
                       "❤️",
                       "1️⃣"};
  for (const std::string& kind : kinds) {
    for (const auto& [before, after] : {std::pair("", ""),
                                        {"See ", ", then."},
                                        {"Set ", "."},
                                        {"Set ", ": on"},
                                        {"Go (to ", ")."},
                                        {"It is \"", "\"!"},
                                        {"请看", "了解。"}})
      EXPECT_EQ(protectedIn(before + kind + after), Lines{kind}) << before;
  }
}

TEST(Protection, FindsWhatOnlyStartsAWord) {
  EXPECT_EQ(protectedIn("Add *.txt to .env.local (-v)."), (Lines{"*.txt", ".env.local", "-v"}));
}

TEST(Protection, TakesNoKoreanWordForAFormula) {
  EXPECT_EQ(protectedIn("제<b>3</b>조"), (Lines{"<b>", "</b>"}));
}

TEST(Protection, LeavesProseAlone) {
  for (const char* line :
       {"Use and/or, e.g. 3.5 km/h in the U.S., z.B. 1/2 on 12/05/2020.",
        "50% of 100%sure, $5 or #1 at 5:30; AT&T said--no.", "If a < b and c > d, I'm well-off.",
        "A Ph.D. ended.Then came more.", "Your file(s) ...and an e-mail (see [1]) -I'd say."})
    EXPECT_EQ(protectedIn(line), Lines()) << line;
}

TEST(Protection, InTokenizedTextOnlyTheUserProtectsAnEntity) {
  nmt::Segment segment{"it &apos;s &name;"};
  nmt::Protection({"&name;"}, true).mark(segment);
  ASSERT_EQ(segment.marks.size(), 1U);
  EXPECT_EQ(segment.text.substr(segment.marks[0].at, segment.marks[0].length), "&name;");
}

TEST(Protection, TakesTheUsersPatterns) {
  EXPECT_EQ(protectedIn("See AB-12 and Acme Cloud at acme.io/AB-3.",
                        {"[A-Z]+-[0-9]+", "Acme \\w+ ", "x*"}),
            (Lines{"AB-12", "Acme Cloud", "acme.io/AB-3"}));
  EXPECT_ERROR(protectedIn("a", {"(a"}), "option 'protect'", "(a", "not a regular expression");
  EXPECT_ERROR(protectedIn(std::string(60, 'a') + "!", {"(a|aa)+$"}), "takes too long");
}

}  // namespace
}  // namespace weft::test
