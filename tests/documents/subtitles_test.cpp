#include <gtest/gtest.h>

#include "documents/mock_translation.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readSrt;
using nmt::readVtt;

constexpr const char* kCueStart = "1\n00:00:01,000 --> 00:00:02,000\n";
constexpr const char* kVttCueStart = "WEBVTT\n\n00:01.000 --> 00:02.000\n";

std::string srtCue(const std::string& text) { return kCueStart + text + "\n"; }
std::string vttCue(const std::string& text) { return kVttCueStart + text + "\n"; }

TEST(Subtitles, TheLinesOfACueAreOneSentenceButSpeakersStayApart) {
  EXPECT_EQ(outlines(readSrt, srtCue("{\\an8}We <i>will\nmeet</i> again")),
            Outlines{"^We [will meet] again"});
  EXPECT_EQ(outlines(readSrt, srtCue("<i>- Who?\n- Me,</i>\nof course <b>")),
            Outlines{"[- Who?|- Me,] of course ^"});
  EXPECT_EQ(outlines(readVtt, vttCue("<v A>Salt &amp; <00:01.500><c.x>sea</c>\n<v B>No")),
            Outlines{"|Salt & ^[sea]||No"});
  EXPECT_EQ(outlines(readSrt, srtCue("我们\n走吧")), Outlines{"我们走吧"});
}

TEST(Subtitles, AreWrappedToAsManyLines) {
  EXPECT_EQ(translatedAs(readSrt, srtCue("one two\nsix ten"), {"eins zwei drei vier"}),
            srtCue("eins zwei\ndrei vier"));
  EXPECT_EQ(translatedAs(readSrt, srtCue("one two\nsix ten"), {"eins zwei - drei vier"}),
            srtCue("eins zwei -\ndrei vier"));
}

TEST(Subtitles, SubStationsCodesAreLineBreaksAndSpaces) {
  EXPECT_EQ(outlines(readSrt, srtCue(R"(The dog\Nruns\hfast.\N- In C:\home\New now?\N)")),
            Outlines{"The dog runs\u00A0fast.|- In C:\\home\\New now?"});
  EXPECT_EQ(translatedAs(readSrt, srtCue(R"(one two\Nsix\hten)"), {"eins zwei drei\u00A0vier"}),
            srtCue(R"(eins zwei\Ndrei\hvier)"));
}

TEST(Subtitles, TimestampsRiseWhereverTheirMarksLand) {
  EXPECT_EQ(translatedAs(readVtt, vttCue("a <00:01.200><c>b</c> <00:01.400>c"), {"x @3y @0@1z@2"}),
            vttCue("x <00:01.200>y <00:01.400><c>z</c>"));
}

TEST(Subtitles, OutputMakesNoBlankLineTimeOrTag) {
  EXPECT_EQ(translatedAs(readSrt, srtCue("a"), {"x\n\n0:1 ---> 0:2 <b>{\\an8} 1 < 2"}),
            srtCue("x  0:1 -> 0:2 ‹b>(\\an8} 1 < 2"));
  EXPECT_EQ(translatedAs(readVtt, vttCue("a"), {"<b> & -->"}), vttCue("&lt;b&gt; &amp; --&gt;"));
  EXPECT_EQ(translatedAs(readSrt, srtCue("a\n- b\n- c"), {"x@0 @1z"}), srtCue("x\nz"));
  EXPECT_EQ(translatedAs(readSrt, srtCue("a"), {""}), srtCue("a"));
  EXPECT_EQ(translatedAs(readSrt, srtCue("a <b -->"), {"0:1"}), srtCue("0:1"));
}

TEST(Subtitles, ToleratesRealFiles) {
  const std::string source =
      "\uFEFF\r\n0:00:01.0 --> 0:00:02.0\r\na\r\n2\r\n00:00:03,000-->00:00:04,000 X1:1\r\n\r\nb\r\n"
      "\r\n \r\n3\r\n00:00:05,000 --> 00:00:06,000\r\n\r\n4\r\n\r\n00:00:07,000 --> "
      "00:00:08,000\r\nc";
  EXPECT_EQ(outlines(readSrt, source), (Outlines{"a", "b", "c"}));
  EXPECT_EQ(rewritten(readSrt, source, inCapitals), inCapitals(source));
  EXPECT_EQ(outlines(readSrt, srtCue("\n1984\nwas long")), Outlines{"1984 was long"});
}

TEST(Subtitles, OnlyTheCuesAndTheLanguageOfWebVttChange) {
  const std::string blocks =
      "\n\nNOTE a\nb\n\nSTYLE\n::cue {}\n\nREGION\nid:x\n\nname\n00:01.000 --> 00:02.000 line:0\n";
  EXPECT_EQ(rewritten(readVtt, "WEBVTT\nLanguage: en" + blocks + "hi", inCapitals, {"f", "pt-BR"}),
            "WEBVTT\nLanguage: pt-BR" + blocks + "HI");
}

TEST(Subtitles, ErrorsNameTheLine) {
  EXPECT_ERROR(outlines(readSrt, srtCue("a\n\n2\n00:00:03,000 -> 00:00:04,000\nb")), "file:6: ");
  EXPECT_ERROR(outlines(readSrt, srtCue("a\n2\n00:00:03,000 --> soon\nb")), "file:5: ");
  EXPECT_ERROR(outlines(readSrt, srtCue("a\n\nb")), "file:5: ", "times");
  EXPECT_ERROR(outlines(readVtt, srtCue("a")), "file:1: ", "WEBVTT");
  EXPECT_ERROR(outlines(readSrt, srtCue(timesOver(513, "<i>"))), "file:3: ", "512");
}

}  // namespace
}  // namespace weft::test
