// `weft convert --format firefox`, and the emulation of Firefox's engine behind its report.
#include <cstring>

#include "convert/firefox_engine.h"
#include "runs.h"
#include "toolkit/golden.h"

namespace weft::test {
namespace {

/// An item as it lies in a .bin, read without weft's reader.
struct RawItem {
  std::string name;
  uint64_t type;
  std::vector<int32_t> shape;
  std::string block;
};

template <class T>
T numberAt(const std::string& bytes, size_t at) {
  T number;
  std::memcpy(&number, bytes.substr(at, sizeof number).data(), sizeof number);
  return number;
}

std::vector<RawItem> rawItemsOf(const std::string& bytes) {
  std::vector<RawItem> items(numberAt<uint64_t>(bytes, 8));
  const auto field = [&](size_t item, size_t i) {
    return numberAt<uint64_t>(bytes, 16 + 32 * item + 8 * i);
  };
  size_t at = 16 + 32 * items.size();
  for (size_t i = 0; i < items.size(); at += field(i++, 0)) items[i] = {&bytes[at], field(i, 1)};
  for (size_t i = 0; i < items.size(); ++i) {
    for (; items[i].shape.size() < field(i, 2); at += 4)
      items[i].shape.push_back(numberAt<int32_t>(bytes, at));
  }
  at += 8 + numberAt<uint64_t>(bytes, at);
  EXPECT_EQ(at % 256, 0U);
  for (size_t i = 0; i < items.size(); at += field(i++, 3))
    items[i].block = bytes.substr(at, field(i, 3));
  EXPECT_EQ(at, bytes.size());
  return items;
}

/// The BLEU in that row of a report.
double reportedBleu(const Lines& report, const std::string& row) {
  const auto isRow = [&](const std::string& line) { return line.starts_with(row + "  "); };
  return std::stod(
      report.at(std::ranges::find_if(report, isRow) - report.begin()).substr(row.size()));
}

uint64_t firstWordsOf(const std::string& folder) {
  return numberAt<uint64_t>(contentsOf(folder + "/lex.50.50.ende.s2t.bin"), 16);
}

class FirefoxSample : public Golden {
 protected:
  void SetUp() override {
    Golden::SetUp();
    if (!IsSkipped()) printed("mkdir sample && cp marian/firefox/*.gz sample && gunzip sample/*");
  }

  const std::string modelFile_ = "/model.ende.intgemm.alphas.bin";
};

TEST_F(FirefoxSample, TheEmulationGivesTheEnginesOwnLines) {
  nmt::Options options(nmt::Command::translate);
  const auto graph = New<ExpressionGraph>(true);
  graph->setDevice(CPU0);
  nmt::loadModel("sample" + modelFile_, graph, options);
  const nmt::Vocabulary pieces("sample/vocab.ende.spm");
  const nmt::Shortlist list("sample/lex.50.50.ende.s2t.bin", pieces, pieces,
                            {.copiesSource = true});
  std::vector<nmt::Sentence> sources;
  for (const std::string& line : printed("head -100 data/test2016.en"))
    sources.push_back(pieces.encode(line));

  for (const auto& [arithmetic, file] :
       {std::pair(nmt::FirefoxArithmetic::float32, "greedy-float32.txt"),
        {nmt::FirefoxArithmetic::exact, "greedy-exact-int8.txt"},
        {nmt::FirefoxArithmetic::saturating, "greedy.txt"}}) {
    nmt::FirefoxEngine engine(nmt::FirefoxShape(options), io::loadItems("sample" + modelFile_),
                              arithmetic);
    const auto outputs =
        engine.translate(sources, {pieces.endOfSentence(), pieces.unknown(), &list});
    const Lines expected = linesOf(contentsOf(std::string("marian/firefox/") + file));
    size_t same = 0;
    for (size_t i = 0; i < outputs.size(); ++i)
      same += pieces.decode(outputs[i]) == expected[i] ? 1 : 0;
    RecordProperty(file, std::to_string(same));
    // The last bit of a norm can tip the rounding of an activation. With another of the three
    // arithmetics, at most 82 lines are the same.
    EXPECT_GE(same, 96U) << file;
  }
}

TEST_F(FirefoxSample, ConvertingItAgainGivesItsItems) {
  printed(
      "head -300 data/val.en > en && head -300 data/val.de > de && "
      "weft convert -f sample -t again --format firefox --calibrate en de");
  EXPECT_EQ(printed("ls again"), printed("ls sample"));
  EXPECT_TRUE(contentsOf("again/vocab.ende.spm") == contentsOf("sample/vocab.ende.spm"));
  const std::vector<RawItem> ours = rawItemsOf(contentsOf("again" + modelFile_));
  const std::vector<RawItem> theirs = rawItemsOf(contentsOf("sample" + modelFile_));
  ASSERT_EQ(ours.size(), theirs.size());
  for (size_t i = 0; i < ours.size(); ++i) {
    const auto& [name, type, shape, block] = theirs[i];
    SCOPED_TRACE(name);
    EXPECT_EQ(ours[i].name, name);
    EXPECT_EQ(ours[i].type, type);
    if (name.starts_with("special:")) {
      EXPECT_EQ(ours[i].block.find('\0') + 1, ours[i].block.size());
      continue;
    }
    ASSERT_EQ(ours[i].shape, shape);
    ASSERT_EQ(ours[i].block.size(), block.size());
    const bool isInteger = type == 0x4101;
    const bool isCalibrated = name.ends_with("_QuantMultA");
    const size_t exact = size_t{isInteger ? 1U : isCalibrated ? 0U : 4U} * shape[0] * shape[1];
    EXPECT_TRUE(ours[i].block.substr(0, exact) == block.substr(0, exact));
    if (!isInteger && !isCalibrated) continue;
    // The sample was calibrated on other lines, and in batches of another size.
    EXPECT_NEAR(numberAt<float>(ours[i].block, exact) / numberAt<float>(block, exact), 1,
                isCalibrated ? 0.3 : 1e-6);
  }
}

TEST_F(FirefoxSample, TunedOnLittleTextItStillTranslatesOtherText) {
  const std::string converting = "weft convert -f tuned.npz --format firefox --calibrate en de ";
  printed(
      "head -60 data/val.en > en && head -60 data/val.de > de && "
      "head -300 data/test2016.en > test && head -300 data/test2016.de > ref && "
      "weft train --pretrained-model sample -m tuned.npz -t en de --after 2u && " +
      converting + "-t listed");
  EXPECT_TRUE(mentions(shell(converting + "-t whole --shortlist none").err, {"keeps every piece"}));
  EXPECT_LT(firstWordsOf("listed"), 2000U);
  EXPECT_EQ(firstWordsOf("whole"), 4000U);
  const auto bleuOf = [](const std::string& model) {
    return nmt::bleu(printed("weft translate -m " + model + " < test"), linesOf(contentsOf("ref")));
  };
  for (const char* folder : {"listed", "whole"}) EXPECT_GT(bleuOf(folder), bleuOf("tuned.npz") - 1);
}

TEST(Shortlists, ShortAndLongOnesInOneBatchPickFromTheSameLogits) {
  const auto graph = New<ExpressionGraph>(true);
  graph->setDevice(CPU0);
  constexpr size_t kWords = 400;
  const auto model = nmt::createModel(nmt::Options::fromArguments(
      nmt::Command::translate,
      {"--dim-vocabs", "400", "400", "--dim-emb", "16", "--transformer-dim-ffn", "16"}));
  const auto logitsOf = [&](const std::vector<nmt::Sentence>& shortlists) {
    nmt::Arrivals arrivals{.shortlists = shortlists};
    for (nmt::Word word = 2; word < 7; ++word) arrivals.sources.add(nmt::Sentence{word, 0});
    const Expr logits = model->startDecoding(graph, {})->step({}, {}, arrivals);
    graph->forward();
    Floats values;
    logits->val()->get(values);
    return values;
  };
  const auto every = [](nmt::Word step) {
    nmt::Sentence words;
    for (nmt::Word word = 1; word < kWords; word += step) words.push_back(word);
    return words;
  };
  const std::vector<nmt::Sentence> lists{every(3), every(50), {}, every(7), every(90)};
  const Floats whole = logitsOf({});
  Floats expected = whole;
  for (const size_t row : {0, 1, 3, 4}) {
    for (size_t i = 0; i < kWords; ++i)
      expected[row * kWords + i] =
          i < lists[row].size() ? whole[row * kWords + lists[row][i]] : -INFINITY;
  }
  EXPECT_EQ(logitsOf(lists), expected);
}

class Firefox : public Runs {
 protected:
  /// A student of Firefox's shape. The size of its vocabulary is no multiple of 8.
  static void trainStudent(const Lines& flags = {}) {
    train(Lines{"--dim-emb", "64", "--transformer-dim-ffn", "64", "--dec-depth", "1", "-l", "0.003",
                "--transformer-decoder-autoreg", "rnn", "--dec-cell", "ssru",
                "--tied-embeddings-all", "--after", "120u", "--no-reload"} +
          (std::ranges::count(flags, "-v") > 0 ? Lines() : Lines{"-v", "v.spm", "v.spm"}) + flags);
  }

  const std::string converting_ =
      "weft convert -f model.npz -t out --format firefox --source-lang en --target-lang de-AT "
      "--calibrate train.src train.trg ";
};

TEST_F(Firefox, TheReportIsOfTheFolderThatIsWritten) {
  writeValidationSet(100);
  const Lines references = linesOf(contentsOf("valid.trg"));
  const std::pair<Lines, Lines> cases[] = {
      {{}, {"lex.50.50.ende.s2t.bin", "model.ende.intgemm.alphas.bin", "vocab.ende.spm"}},
      {{"--transformer-decoder-autoreg", "self-attention", "--tied-embeddings-all=false",
        "--tied-embeddings", "-v", "s.spm", "t.spm", "--dec-depth", "2",
        "--transformer-tied-layers", "1", "1"},
       {"lex.50.50.ende.s2t.bin", "model.ende.intgemm.alphas.bin", "srcvocab.ende.spm",
        "trgvocab.ende.spm"}}};
  for (const auto& [flags, files] : cases) {
    trainStudent(flags);
    const Lines report =
        printed("rm -rf out && " + converting_ + "--valid-sets valid.src valid.trg");
    EXPECT_EQ(printed("ls -A out"), files);
    const auto bleuOf = [&](const std::string& model) {
      return nmt::bleu(printed("weft translate --format raw -b 1 --max-length-factor 2 -m " +
                               model + " < valid.src"),
                       references);
    };
    const double plain = bleuOf("model.npz");
    EXPECT_GT(plain, 20);
    EXPECT_NEAR(reportedBleu(report, "float32"), plain, 0.006);
    EXPECT_NEAR(reportedBleu(report, "weft"), bleuOf("out"), 0.006);
    EXPECT_NEAR(reportedBleu(report, "Firefox with VNNI"), plain, 3);
    EXPECT_TRUE(mentions(report.back(), {"loses", "BLEU"}));
  }
}

TEST_F(Firefox, TheFilesSuitTheEnginesKernelsAndChecks) {
  trainStudent({"--after", "1u"});
  printed(converting_);
  const nmt::Vocabulary before("v.spm");
  const nmt::Vocabulary after("out/vocab.ende.spm");
  ASSERT_NE(before.size() % 8, 0U);
  EXPECT_EQ(after.size(), (before.size() / 8 + 1) * 8);
  const std::string text = "a B " + after.token(after.size() - 1);
  EXPECT_EQ(after.encode(text), before.encode(text));
  const std::vector<RawItem> items = rawItemsOf(contentsOf("out/model.ende.intgemm.alphas.bin"));
  EXPECT_EQ(items[0].shape, (std::vector{static_cast<int32_t>(after.size()), 64}));

  // Each offset but the last must lie before the end of the entries.
  const std::string list = contentsOf("out/lex.50.50.ende.s2t.bin");
  ASSERT_EQ(numberAt<uint64_t>(list, 32), after.size() + 1);
  EXPECT_LT(numberAt<uint64_t>(list, 48 + 8 * (after.size() - 1)), numberAt<uint64_t>(list, 40));
  const nmt::Translator opened(nmt::Options(nmt::Command::translate).set("models", "out"));
  EXPECT_EQ(opened.options().get<std::string>("target-lang"), "de");
}

TEST_F(Firefox, AMemoryCalibratesAsItsTextDoes) {
  trainStudent({"--after", "1u"});
  printed("(echo de-AT,en && paste -d, train.trg train.src) > memory.csv && " + converting_ +
          "&& " + converting_.substr(0, converting_.find("train.src")) +
          "memory.csv -t same && diff -r out same");
}

TEST_F(Firefox, WhatTheFormatCannotHoldIsRefusedAndNothingIsWritten) {
  const auto expectRefusal = [](const std::string& command, const std::string& cause) {
    const Lines before = printed("ls -A");
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_TRUE(mentions(outcome.err, {cause}));
    EXPECT_EQ(printed("ls -A"), before);
  };
  for (const auto& [flags, cause] :
       {std::pair<Lines, const char*>{{"--dim-emb", "32"}, "dim-emb is 32"},
        {{"--dec-cell", "gru"}, "dec-cell is 'gru'"},
        {{"--transformer-preprocess", "n"}, "transformer-preprocess is 'n'"},
        {{"--tied-embeddings-all=false"}, "needs tied-embeddings"},
        {{"-v", "v.yml", "v.yml"}, "SentencePiece"},
        {{"--source-prefix", "a"}, "before each sentence"}}) {
    trainStudent(flags + Lines{"--after", "1u"});
    expectRefusal(converting_, cause);
  }
  trainStudent({"--after", "1u"});
  expectRefusal(converting_ + "--target-lang ../x", "--target-lang needs a code");
  expectRefusal(converting_ + "-g float16", "8-bit weights");
  expectRefusal(converting_ + "-t out.bin", "a new folder");
  expectRefusal(converting_ + "-t .", "it exists");
  expectRefusal(converting_ + "--format auto", "needs --format firefox");
  expectRefusal(converting_ + "--valid-sets toy.yml train.trg", "line by line");
  expectRefusal("weft convert -f model.npz -t out --format firefox", "--calibrate SOURCE TARGET");
}

TEST_F(Firefox, TheHelpOfConvertHasAllItsOptions) {
  EXPECT_TRUE(mentions(shell("weft convert --help").out,
                       {"--format", "--calibrate", "--cpu-threads", "--quiet", "--log ", "--fp16",
                        "--ignore-model-config", "--dim-vocabs", "--dump-config", "--help"}));
}

}  // namespace
}  // namespace weft::test
