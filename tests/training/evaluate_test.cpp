// `weft evaluate`. The expected scores are sacreBLEU 2.6's.
#include <nlohmann/json.hpp>
#include <regex>

#include "runs.h"

namespace weft::test {
namespace {

class Evaluate : public Runs {
 protected:
  void SetUp() override {
    Runs::SetUp();
    write("out", joined({"The Cat's price: 1,000.50 € (3-4 days)…", "", "„ΟΔΟΣ“ &amp; İ—狗在跑。 ",
                         "a a a b-\x1c½.x"}));
    write("ref", joined({"The cat's price is 1,000.50€ (3 - 4 days).", "leer",
                         "„οδος“ & İ — 狗在公园跑。", "a b- ½ . x"}));
    write("ref2", joined({"A Cat's price: 1,000.50 € for days…", "", "ΟΔΟΣ İ", "a a c b"}));
  }

  static nlohmann::json results(const std::string& flags) {
    return nlohmann::json::parse(joined(printed("weft evaluate --output-format json " + flags)));
  }

  static void expectRefusal(const std::string& command, const std::string& cause) {
    const Outcome outcome = shell(command + " < out");
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_TRUE(mentions(outcome.err, {cause}));
  }
};

TEST_F(Evaluate, PrintsSacreBleusLines) {
  const std::string version = "version:weft-" + nmt::version();
  const Lines expected = {
      "BLEU|nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|" + version +
          " = 44.80 60.9/45.0/41.2/35.7 (BP = 1.000 ratio = 1.000 hyp_len = 23 ref_len = 23)",
      "chrF2|nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|" + version + " = 57.95"};
  EXPECT_EQ(printed("weft evaluate -r ref < out"), expected);
  write("saved", "\xEF\xBB\xBF" + std::regex_replace(contentsOf("ref"), std::regex("\n"), "\r\n"));
  EXPECT_EQ(printed("gzip saved && weft evaluate -r saved.gz -i out"), expected);
}

TEST_F(Evaluate, FollowsSacreBleusOptions) {
  const std::tuple<const char*, double, double> cases[] = {
      {"ref2", 64.21865745, 67.87546269},
      {"--lowercase", 51.46436373, 72.23159634},
      {"ref2 --chrf-word-order 2", 64.21865745, 60.55264470},
      {"--tokenize intl", 31.22106100, 57.95025338},
      {"--tokenize zh", 49.67537841, 57.95025338},
      {"--tokenize char", 61.53660222, 57.95025338},
      {"--tokenize none", 5.64711229, 57.95025338},
  };
  for (const auto& [flags, bleu, chrf] : cases) {
    const nlohmann::json own = results(std::string("-i out -r ref ") + flags)[0];
    EXPECT_NEAR(own["BLEU"]["score"], bleu, 1e-7) << flags;
    EXPECT_NEAR(own[own.contains("chrF2") ? "chrF2" : "chrF2++"]["score"], chrf, 1e-7) << flags;
  }
}

TEST_F(Evaluate, TheReferenceChoosesTheTokenizer) {
  for (const auto& [text, tokenizer] : {std::pair("他用 Linux 写程序。", "|tok:zh|"),
                                        {"犬が公園を走る。", "|tok:char|"},
                                        {"สุนัขวิ่งในสวน", "|tok:char|"},
                                        {"개가 공원에서 달린다", "|tok:13a|"},
                                        {"The sign 狗 means dog.", "|tok:13a|"}}) {
    write("text", text);
    EXPECT_TRUE(mentions(printed("weft evaluate -r text < text")[0], {tokenizer}));
  }
}

TEST_F(Evaluate, TheBootstrapTellsARealChangeFromChance) {
  Lines reference, odd, even, worse;
  for (size_t i = 0; i < 200; ++i) {
    const std::string own = "line " + std::to_string(i) + " of the whole text";
    reference.push_back(own + " is right");
    odd.push_back(own + (i % 2 == 1 ? " was wrong" : " is right"));
    even.push_back(own + (i % 2 == 0 && i > 6 ? " was wrong" : " is right"));
    worse.push_back(own + (i % 2 == 1 || i % 10 == 0 ? " was wrong" : " is right"));
  }
  write("ref", joined(reference));
  const std::string flags = "-r ref -i " + write("odd", joined(odd)) + " odd " +
                            write("even", joined(even)) + ' ' + write("worse", joined(worse));
  const nlohmann::json all = results(flags);
  EXPECT_EQ(all[1]["BLEU"]["p"], 1);
  // sacreBLEU's draws are others, so these agree within the error of a thousand.
  EXPECT_NEAR(all[2]["BLEU"]["p"], 0.29, 0.05);
  EXPECT_NEAR(all[0]["BLEU"]["margin"], 2.24, 0.25);
  EXPECT_LT(all[3]["BLEU"]["p"], 0.01);

  const Lines table = printed("weft evaluate " + flags);
  EXPECT_FALSE(mentions(table[3], {"*"}));
  EXPECT_TRUE(mentions(table[4], {"worse", "0.001*"}));
  EXPECT_FALSE(mentions(table[0], {"words/s"}));
}

TEST_F(Evaluate, ModelsTranslateAsTheyDoByThemselves) {
  train({"--after", "60u"});
  write("test.src", joined(sources(40, 9)));
  write("test.trg", joined(capitals(sources(40, 9))));
  printed("weft translate -m model.npz -b 1 --max-output-length 4 < test.src > own");
  const nlohmann::json all =
      results("-r test.trg -i own -s test.src -m model.npz -b 1 --max-output-length 4");
  EXPECT_GT(all[0]["chrF2"]["score"], 0);
  EXPECT_EQ(all[1]["chrF2"]["score"], all[0]["chrF2"]["score"]);
  EXPECT_GT(all[1]["words_per_second"], 0);
  const auto size = static_cast<double>(std::filesystem::file_size("model.npz"));
  EXPECT_NEAR(all[1]["megabytes"], size / 1e6, 0.002);
  EXPECT_TRUE(mentions(printed("weft evaluate -r test.trg -m model.npz < test.src")[0],
                       {"BLEU", "chrF2", "words/s", "MB"}));
  expectRefusal("weft evaluate -r test.trg -m model.npz -i test.src", "with --source");
}

TEST_F(Evaluate, MistakesAreNamed) {
  expectRefusal("weft evaluate", "with -r");
  expectRefusal("weft evaluate -r train.trg", "stdin has 4");
  expectRefusal("weft evaluate -r ref -s out", "name them with -m");
  expectRefusal("weft evaluate -r ref -o ref", "this command reads that file");
  expectRefusal("weft evaluate -r " + write("empty", "") + " -i empty", "empty has no text");
  expectRefusal("weft evaluate -r " + write("latin", "a\nb\xe4\nc\nd\n"), "latin:2");
  write("decomposed", "a\u0308\n");
  EXPECT_TRUE(mentions(shell("weft evaluate -r decomposed < decomposed").err, {"NFC"}));
}

}  // namespace
}  // namespace weft::test
