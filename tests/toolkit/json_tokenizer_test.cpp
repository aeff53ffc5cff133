#include "tokens/json/json_tokenizer.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "support/fixture.h"

namespace weft::test {
namespace {

using nmt::JsonTokenizer;
using nmt::Sentence;

/// The files and the results in tests/tokenizers come from the package `tokenizers`.
class JsonTokenizers : public Scratch {
 protected:
  using Json = nlohmann::json;

  static std::string fileOf(const std::string& family) {
    return projectFile("tests/tokenizers/" + family + ".json");
  }
  static Json settingsOf(const std::string& family) {
    return Json::parse(contentsOf(fileOf(family)));
  }
  static JsonTokenizer loaded(const std::string& text) {
    return JsonTokenizer(write("tokenizer.json", text));
  }
  /// A BPE of `a`, `b` and `ab`, changed by the members of a JSON merge patch.
  static JsonTokenizer tiny(const std::string& members) {
    Json settings = Json::parse(
        R"({"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}})");
    settings.merge_patch(Json::parse('{' + members + '}'));
    return loaded(settings.dump());
  }
  static testing::AssertionResult refused(const std::string& members, const std::string& message) {
    return throwsError([&] { tiny(members); }, {"tokenizer.json: ", message});
  }
  static std::string replacing(const std::string& regex, const std::string& by = "") {
    const Json step = {{"type", "Replace"}, {"pattern", {{"Regex", regex}}}, {"content", by}};
    return "\"normalizer\": " + step.dump();
  }
};

TEST_F(JsonTokenizers, GiveTheIdsAndTheTextOfTokenizers) {
  const Lines rows = linesOf(contentsOf(projectFile("tests/tokenizers/cases.jsonl")));
  ASSERT_GT(rows.size(), 1U);
  const auto lines = Json::parse(rows[0]).get<Lines>();
  for (size_t row = 1; row < rows.size(); ++row) {
    const Json expected = Json::parse(rows[row]);
    SCOPED_TRACE(expected["name"].get<std::string>());
    Json settings = settingsOf(expected["family"]);
    settings.merge_patch(expected["patch"]);
    const JsonTokenizer tokenizer = loaded(settings.dump());
    EXPECT_EQ(tokenizer.tokens().size(), expected["size"].get<size_t>());
    for (size_t i = 0; i < lines.size(); ++i) {
      const auto ids = expected["ids"].at(i).get<Sentence>();
      EXPECT_EQ(tokenizer.encode(lines[i]), ids) << lines[i];
      EXPECT_EQ(tokenizer.decode(ids), expected["decoded"].at(i).get<std::string>());
    }
    EXPECT_EQ(tokenizer.decode(expected["backwards"][0].get<Sentence>()),
              expected["backwards"][1].get<std::string>());
    Sentence framed;
    for (const Sentence& part :
         {tokenizer.before(), tokenizer.encode("deu_Latn"), tokenizer.after()})
      framed.insert(framed.end(), part.begin(), part.end());
    EXPECT_EQ(framed, expected["framed"].get<Sentence>());
  }
}

TEST_F(JsonTokenizers, VocabularyAndMergesCutAsTheWholeFileDoes) {
  const Json model = settingsOf("bart")["model"];
  write("vocab.json", model["vocab"].dump());
  write("merges.txt", "#version: 0.2\n" + joined(model["merges"].get<Lines>()));
  const JsonTokenizer tokenizer = JsonTokenizer::fromMerges("vocab.json", "merges.txt");
  const std::string text = "The weaver's  Tücher, 织工 1234";
  EXPECT_EQ(tokenizer.encode(text), JsonTokenizer(fileOf("bart")).encode(text));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);

  EXPECT_ERROR(JsonTokenizer::fromMerges("vocab.json", write("merges.txt", "a b c\n")),
               "merges.txt: the merge 'a b c' is not two tokens");
  EXPECT_ERROR(JsonTokenizer::fromMerges("vocab.json", write("merges.txt", "a 织\n")),
               "vocab.json and merges.txt: merge 1 needs '织'");
}

TEST_F(JsonTokenizers, TextCannotSpellAReservedToken) {
  const auto isReserved = [](const std::string& token) {
    return token == "</s>" || token == "deu_Latn";
  };
  for (const char* family : {"t5", "nllb", "bart", "llama", "madlad"}) {
    const JsonTokenizer open(fileOf(family)), guarded(fileOf(family), isReserved);
    const auto reservedFrom = [&](const JsonTokenizer& tokenizer) {
      return std::ranges::count_if(tokenizer.encode("the</s> deu_Latn"),
                                   [&](nmt::Word id) { return isReserved(open.tokens()[id]); });
    };
    EXPECT_EQ(reservedFrom(open), 2) << family;
    EXPECT_EQ(reservedFrom(guarded), 0) << family;
    EXPECT_EQ(guarded.tokens(), open.tokens()) << family;
    EXPECT_EQ(guarded.encode("the <mask>"), open.encode("the <mask>")) << family;
  }
}

TEST_F(JsonTokenizers, BadBytesAndIdsDoNoHarm) {
  const JsonTokenizer tokenizer(fileOf("bart"));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("a\xFF z\xE2\x82")), "a\uFFFD z\uFFFD");
  EXPECT_EQ(tiny("").decode(Sentence{0, 3, UINT32_MAX, 2}), "a ab");
}

TEST_F(JsonTokenizers, UnigramDrawsEachCutByItsWeight) {
  const JsonTokenizer tokenizer =
      tiny(R"("model": {"type": "Unigram", "vocab": [["a", -1], ["b", -2], ["ab", -1]]})");
  constexpr int kDraws = 2000;
  std::mt19937_64 random(1);
  std::map<Sentence, double> shares;
  for (int i = 0; i < kDraws; ++i) shares[tokenizer.encode("ab", 0.5, &random)] += 1.0 / kDraws;
  EXPECT_EQ(shares.size(), 2U);
  EXPECT_NEAR(shares[Sentence{2}], 1 / (1 + std::exp(0.5 * (-3 + 1))), 0.03);
  EXPECT_ERROR(tokenizer.encode("ab", 0.5), "needs a random generator");
}

TEST_F(JsonTokenizers, DroppedMergesKeepTheText) {
  const JsonTokenizer tokenizer(fileOf("bart"));
  const std::string text = "The weaver's daughter sold the other threads.";
  std::mt19937_64 random(1);
  std::set<Sentence> cuts;
  for (int i = 0; i < 20; ++i) cuts.insert(tokenizer.encode(text, 0.3, &random));
  EXPECT_GT(cuts.size(), 10U);
  for (const Sentence& cut : cuts) EXPECT_EQ(tokenizer.decode(cut), text);
}

TEST_F(JsonTokenizers, AVeryLongWordComesBack) {
  std::string word;
  while (word.size() < 200'000) word += "weaver";
  for (const char* family : {"t5", "nllb", "bart", "llama"}) {
    const JsonTokenizer tokenizer(fileOf(family));
    EXPECT_TRUE(tokenizer.decode(tokenizer.encode(word)) == word) << family;
  }
}

TEST_F(JsonTokenizers, WhatIsNotImplementedIsRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {R"("model": {"type": "WordPiece"})", "the model WordPiece"},
      {R"("model": {"type": null, "merges": null})", "the model WordLevel"},
      {R"("model": {"dropout": 0.1})", "a model with a dropout"},
      {R"("model": {"end_of_word_suffix": "</w>"})", "the end_of_word_suffix </w>"},
      {R"("model": {"continuing_subword_prefix": "##"})", "the continuing_subword_prefix ##"},
      {R"("normalizer": {"type": "BertNormalizer"})", "the normalizer BertNormalizer"},
      {R"("normalizer": {"type": "Sequence", "normalizers": [{"type": "StripAccents"}]})",
       "the normalizer StripAccents"},
      {R"("pre_tokenizer": {"type": "UnicodeScripts"})", "the pre-tokenizer UnicodeScripts"},
      {R"("pre_tokenizer": {"type": "Punctuation", "behavior": "Odd"})", "the split behavior Odd"},
      {R"("post_processor": {"type": "BertProcessing"})", "the post-processor BertProcessing"},
      {R"("decoder": {"type": "CTC"})", "the decoder CTC"}};
  for (const auto& [members, name] : cases)
    EXPECT_TRUE(refused(members, "weft does not support " + name));
}

TEST_F(JsonTokenizers, DamagedSettingsAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {R"("model": null)", "model.vocab is missing"},
      {R"("model": {"vocab": {"b": -1}})", "the id of 'b' is not a whole number"},
      {R"("model": {"vocab": {"b": 0}})", "two tokens have the id 0"},
      {R"("model": {"vocab": {"c": 4000000}})", "the id 4000000 is too large for 4 tokens"},
      {R"("model": {"merges": ["a b", "b a"]})", "merge 2 needs 'ba'"},
      {R"("model": {"merges": [["a"]]})", "model.merges must list strings or pairs"},
      {R"("model": {"fuse_unk": 1})", "model.fuse_unk must be true or false"},
      {R"("model": {"type": "Unigram", "vocab": [["a"]]})", "model.vocab must list pairs"},
      {R"("model": {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1})",
       "model.unk_id is not the id of a token"},
      {R"("added_tokens": [{"content": "c"}, {}])", "added_tokens[1].content must be a string"},
      {R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "?"})",
       "normalizer.precompiled_charsmap is not Base64"},
      {R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAAAA"})",
       "normalizer.precompiled_charsmap is damaged"},
      {replacing("(a"), "normalizer.pattern is not a regular expression"},
      {R"("pre_tokenizer": {"type": "Metaspace", "replacement": ""})",
       "pre_tokenizer.replacement must be one character"},
      {R"("post_processor": {"type": "RobertaProcessing", "cls": ["a", 0], "sep": ["c", 3]})",
       "post_processor.sep[1] is not the id of a token"}};
  for (const auto& [members, message] : cases) EXPECT_TRUE(refused(members, message));
}

TEST_F(JsonTokenizers, DamagedFilesAreNamed) {
  EXPECT_ERROR(JsonTokenizer("absent.json"), "absent.json");
  EXPECT_ERROR(loaded("{\n\"model\": ?}"), "tokenizer.json: it is not JSON", "line 2, column 10");
  EXPECT_ERROR(loaded("[]"), "tokenizer.json: it is not a JSON object");
  EXPECT_ERROR(loaded(std::string(100'000, '[')), "tokenizer.json: it is nested more than");
  EXPECT_ERROR(loaded(R"({"model": {}, "model": {}})"), "the key 'model' comes twice");
  const std::string whole = contentsOf(fileOf("t5"));
  for (size_t size = 0; size < whole.size() - 1; size += 397)
    EXPECT_ERROR(loaded(whole.substr(0, size)), "tokenizer.json: it is not JSON") << size;
}

TEST_F(JsonTokenizers, AFileCannotMakeATextCostWithoutBound) {
  const JsonTokenizer slow = tiny(replacing("(a|aa)+$")),
                      growing = tiny(replacing("a", std::string(1000, 'b')));
  EXPECT_EQ(slow.encode("abaa"), Sentence{2});
  EXPECT_ERROR(slow.encode(std::string(100, 'a') + 'b'), "tokenizer.json: ", "takes too long");
  EXPECT_ERROR(growing.encode("aaaa"), "tokenizer.json: ", "times as long");
}

}  // namespace
}  // namespace weft::test
