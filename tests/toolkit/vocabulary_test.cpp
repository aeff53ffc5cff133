#include "support/fixture.h"

namespace weft::test {
namespace {

using nmt::Sentence;
using nmt::Vocabulary;

class Vocabularies : public Scratch {
 protected:
  static Lines tokensOf(const std::string& file) {
    const Vocabulary vocabulary(file);
    Lines tokens;
    for (nmt::Word id = 0; id < vocabulary.size(); ++id) tokens.push_back(vocabulary.token(id));
    return tokens;
  }
  static testing::AssertionResult refused(const std::string& file, const std::string& text,
                                          const std::string& message) {
    return throwsError([&] { tokensOf(write(file, text)); }, {message});
  }
};

TEST_F(Vocabularies, YamlKeysAreAlwaysStrings) {
  write("v.yml",
        "---\n# words\n<unk>: 0\nnull: 1\n~: 2\n007: 3 # a spy\n'it''s': "
        "4\n\"\\\"\\\\\\x41\\u00e9\\N\\_\": 5\n"
        "? long\n: 6\na:b: 7\n</s>: 9");
  EXPECT_EQ(tokensOf("v.yml"), (Lines{"<unk>", "null", "~", "007", "it's", "\"\\Aé\xC2\x85\xC2\xA0",
                                      "long", "a:b", "", "</s>"}));
  EXPECT_EQ(Vocabulary("v.yml").encode("  ~ what  007"), (Sentence{2, 0, 3, 9}));
}

TEST_F(Vocabularies, JsonAndOldSpecialTokens) {
  write("v.json", "{\"eos\":0, \"\\ud83d\\ude00\": 2,\n \"a\\/b\" : 3}");
  EXPECT_EQ(tokensOf("v.json"), (Lines{"</s>", "<unk>", "😀", "a/b"}));
}

TEST_F(Vocabularies, AnEditorsTracesChangeNothing) {
  const Lines expected = {"</s>", "<unk>", "a"};
  EXPECT_EQ(tokensOf(write("v.txt", "\xEF\xBB\xBF</s> \r\n<unk>\r\na\r\n \r\n\r\n")), expected);
  EXPECT_EQ(tokensOf(write("V.YML", "\xEF\xBB\xBF</s>: 0 \r\n<unk>: 1\r\na: 2\r\n\r\n")), expected);
}

TEST_F(Vocabularies, CreatedOnesRankByCountAndReadBack) {
  const Lines words = {"z",
                       "\x01",
                       "\"",
                       "#",
                       "'",
                       "-",
                       ":",
                       "a\tb",
                       "a\rb",
                       "a:",
                       "no",
                       "null",
                       std::string(2000, 'x'),
                       "{",
                       "\xE2\x80\xA8"};
  std::string text = "z </s> ";
  for (const std::string& word : words) text += word + ' ';
  Lines expected = {"</s>", "<unk>"};
  expected.insert(expected.end(), words.begin(), words.end());
  for (const char* file : {"v.yml", "v.json", "v.txt"}) {
    nmt::createVocabulary(file, {write("text", text + "\n")});
    EXPECT_EQ(tokensOf(file), expected) << file;
  }
}

TEST_F(Vocabularies, CropReverseAndDropRareWords) {
  write("v.txt", "</s>\n<unk>\na\nb\nc\n");
  const Vocabulary vocabulary("v.txt", {.rows = 4, .reversed = true});
  bool cropped = true;
  EXPECT_EQ(vocabulary.encode("a b c", 4, &cropped), (Sentence{1, 3, 2, 0}));
  EXPECT_FALSE(cropped);
  EXPECT_EQ(vocabulary.encode("a b c", 3, &cropped), (Sentence{3, 2, 0}));
  EXPECT_TRUE(cropped);
  EXPECT_EQ(vocabulary.decode(Sentence{1, 3, 2, 0}), "a b <unk>");
}

TEST_F(Vocabularies, AccentsMatchHoweverTheyAreComposed) {
  const Vocabulary vocabulary(write("v.txt", "</s>\n<unk>\n\xC3\xA9\nu\xCC\x88\n"));
  EXPECT_EQ(vocabulary.encode("e\xCC\x81 \xC3\xBC"), (Sentence{2, 3, 0}));
}

TEST_F(Vocabularies, SentencePieceIsLearntAndRoundTrips) {
  write("text", "the cat sat on the mat\nthe dog ate the hat\n");
  nmt::createVocabulary("v.spm", {"text"}, {.sentencePieceFlags = "--user_defined_symbols=<tag>"});
  const Vocabulary vocabulary("v.spm");
  EXPECT_EQ(vocabulary.endOfSentence(), 0U);
  EXPECT_EQ(vocabulary.unknown(), 1U);
  EXPECT_EQ(vocabulary.token(2), "<tag>");
  const Sentence words = vocabulary.encode("the hot cod");
  EXPECT_EQ(vocabulary.decode(words), "the hot cod");
  const Vocabulary pieces("v.spm", {.piecesIn = true, .piecesOut = true});
  EXPECT_TRUE(mentions(pieces.decode(words), {"▁"}));
  EXPECT_EQ(pieces.encode(pieces.decode(words)), words);
}

TEST_F(Vocabularies, BadFilesAreRefusedWithTheirLine) {
  EXPECT_TRUE(refused("v.yml", "a: 2\nb: x\n", "v.yml:2: expected a whole number"));
  EXPECT_TRUE(refused("v.yml", "a: 2\nb: 2\n", "v.yml:2: 'a' and 'b' both have id 2"));
  EXPECT_TRUE(refused("v.yml", "a: 99999999999\n", "ids must be below"));
  EXPECT_TRUE(refused("v.yml", "a: 0\nb: 1\n", "lacks </s>"));
  EXPECT_TRUE(refused("v.yml", "\"a: 2\n", "quote is not closed"));
  EXPECT_TRUE(refused("v.yml", "", "is empty"));
  EXPECT_TRUE(refused("v.json", "{\"a\": 2", "expected ',' or '}'"));
  EXPECT_TRUE(refused("v.json", "{\"\\ud800\": 2}", "names no character"));
  EXPECT_TRUE(refused("v.txt", "</s>\n<unk>\n\na\n", "v.txt:3: the line is empty"));
  EXPECT_TRUE(refused("v.txt", "</s>\n<unk>\na\na\n", "v.txt:4: 'a' is listed twice"));
  EXPECT_TRUE(refused("v.spm", "text", "v.spm is not a SentencePiece model"));
}

}  // namespace
}  // namespace weft::test
