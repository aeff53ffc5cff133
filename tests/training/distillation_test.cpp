// A teacher translates a toy language word for word, and students learn from it.
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "distil/recombiner.h"
#include "distil/sentences.h"
#include "options/student.h"
#include "runs.h"

namespace weft::test {
namespace {

using Dictionary = std::map<std::string, std::string>;

class Distillation : public Runs {
 protected:
  static constexpr const char* kDistil =
      "weft distil --teacher teacher.npz -t text.en --cpu-threads 1 --seed 3 --dim-emb 16 "
      "--transformer-heads 2 --transformer-dim-ffn 16 --enc-depth 1 --dec-depth 1 "
      "--recombine 0 --mini-batch 8 --after 6u --save-freq 3u ";

  static Dictionary dictionary() {
    return {{"red", "rot"},    {"green", "grün"}, {"dog", "Hund"},  {"cat", "Katze"},
            {"sees", "sieht"}, {"eats", "isst"},  {"old", "alt"},   {"house", "Haus"},
            {"tree", "Baum"},  {"and", "und"},    {"file", "Akte"}, {"opens", "öffnet"}};
  }

  /// No word recurs in a line.
  static Lines english(size_t count, unsigned seed) {
    std::mt19937 random(seed);
    Lines words, lines(count);
    for (const auto& [word, meaning] : dictionary()) words.push_back(word);
    for (std::string& line : lines) {
      std::ranges::shuffle(words, random);
      for (size_t i = 3 + random() % 3; i-- > 0;) line += words[i] + (i > 0 ? " " : "");
    }
    return lines;
  }

  static Lines german(Lines lines, const Dictionary& meanings = dictionary()) {
    for (std::string& line : lines) {
      std::istringstream words(std::exchange(line, {}));
      for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + meanings.at(word);
    }
    return lines;
  }

  /// Also writes a short `text.en`.
  static void trainTeacher(const std::string& updates = "150u") {
    write("train.en", joined(english(2000, 1)));
    write("train.de", joined(german(english(2000, 1))));
    write("text.en", joined(english(150, 2)));
    printed(
        "weft train -m teacher.npz -t train.en train.de -v both.spm both.spm --dim-emb 32 "
        "--transformer-heads 4 --transformer-dim-ffn 64 --tied-embeddings-all --mini-batch 32 "
        "-l 0.01 --lr-warmup 30 --exponential-smoothing -b 1 --seed 1 --cpu-threads 1 "
        "--source-lang en --target-lang de --after " +
        updates);
  }

  /// What it has logged.
  static std::string distil(const std::string& flags = "") {
    const Outcome outcome = shell(kDistil + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  static std::string translationsOf(const std::string& student) {
    return printed("ls " + student + ".distil/translations.*").at(0);
  }
};

TEST_F(Distillation, TheWholeWayFromAMemoryToFirefox) {
  trainTeacher("300u");
  // The customer has words of its own.
  Dictionary jargon = dictionary();
  std::swap(jargon["house"], jargon["tree"]);
  std::string units;
  for (const std::string& line : english(400, 3))
    units += "<tu><tuv xml:lang='en-GB'><seg>" + line + "</seg></tuv><tuv xml:lang='de-DE'><seg>" +
             german({line}, jargon)[0] + "</seg></tuv></tu>\n";
  write("memory.tmx", "<tmx version='1.4'><header/><body>\n" + units + "</body></tmx>\n");
  write("text.en", joined(english(400, 4)));
  write("test.en", joined(english(50, 5)));
  write("test.de", joined(german(english(50, 5), jargon)));
  const auto bleuOf = [](const std::string& model) {
    const std::string line =
        printed("weft translate -m " + model + " < test.en | weft evaluate -r test.de").at(0);
    return std::stod(line.substr(line.find(" = ") + 3));
  };

  printed(
      "weft train --pretrained-model teacher.npz -t memory.tmx --source-lang en --target-lang de "
      "-m tuned.npz --cpu-threads 1 --seed 1");
  EXPECT_LT(bleuOf("teacher.npz"), 70);
  EXPECT_GT(bleuOf("tuned.npz"), 90);

  printed(
      "weft distil --teacher tuned.npz -t text.en -m student.npz --cpu-threads 1 --seed 1 "
      "--dim-emb 64 --transformer-dim-ffn 64 --enc-depth 1 --dec-depth 1 --mini-batch 32 "
      "--lr-warmup 30 -l 0.004 --after 400u --valid-freq 400");
  EXPECT_GT(bleuOf("student.npz"), 90);

  printed(
      "weft convert -f student.npz -t firefox --format firefox --source-lang en --target-lang de "
      "--calibrate student.npz.distil/train.src student.npz.distil/train.trg");
  EXPECT_EQ(printed("ls firefox"),
            (Lines{"lex.50.50.ende.s2t.bin", "model.ende.intgemm.alphas.bin", "vocab.ende.spm"}));
  EXPECT_GT(bleuOf("firefox"), 90);
  EXPECT_EQ(printed("echo 'old <b>house</b> and cat' | weft translate -m firefox"),
            Lines{"alt <b>Baum</b> und Katze"});

  // Firefox places tags by the head that training has guided. Here each word is one piece.
  double points = 0, diagonalPoints = 0;
  for (const std::string& line : printed("weft translate -m firefox --alignment < test.en")) {
    std::istringstream fields(line.substr(line.find("|||") + 3));
    for (int source = 0, minusTarget = 0; fields >> source >> minusTarget; ++points)
      diagonalPoints += source == -minusTarget ? 1 : 0;
  }
  EXPECT_GT(diagonalPoints / points, 0.8);  // a fifth without guidance
}

TEST_F(Distillation, EndsWithTheSameBitsWhereverItIsKilled) {
  trainTeacher();
  distil("-m unbroken.npz");
  const std::string killer = "LD_PRELOAD='" + beside("../lib/libkiller.so") + "' KILL_AT=";
  // The stages before training put nine files in place, and the first checkpoint follows.
  for (const int rename : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20}) {
    ASSERT_NE(shell("rm -rf student.*; " + killer + std::to_string(rename) + ' ' + kDistil).status,
              0);
    distil();
    ASSERT_EQ(weightsIn("student.npz"), weightsIn("unbroken.npz")) << rename;
  }

  // Killed while it wrote translations, in the middle of a character.
  const std::string all = contentsOf(translationsOf("student.npz"));
  const std::string file = translationsOf("student.npz");
  printed("rm -r student.*; mkdir student.npz.distil");
  write(file, all.substr(0, all.find("ü", all.size() / 2) + 1));
  EXPECT_TRUE(mentions(distil(), {"The teacher has translated", "Translating"}));
  EXPECT_EQ(contentsOf(file), all);
  EXPECT_EQ(weightsIn("student.npz"), weightsIn("unbroken.npz"));
}

TEST_F(Distillation, NoticesChangedInputsAndLosesNothing) {
  trainTeacher();
  distil();
  const Floats first = weightsIn("student.npz");
  const auto isRefused = [&](const std::string& flags, const std::string& cause) {
    const Outcome outcome = shell(kDistil + flags);
    EXPECT_EQ(weightsIn("student.npz"), first);
    return outcome.status == 1 && mentions(outcome.err, {cause, "--no-reload"});
  };
  EXPECT_TRUE(isRefused("-b 2", "change in the teacher or its options;"));
  EXPECT_TRUE(isRefused("--enc-depth 2", "change in --enc-depth;"));
  printed("cp teacher.npz kept.npz && weft train -m teacher.npz --after 151u");
  EXPECT_TRUE(isRefused("", "change in the teacher"));
  printed("cp kept.npz teacher.npz");
  EXPECT_TRUE(mentions(distil("--after 9u"), {"Resuming after update 6"}));

  printed("echo 'old old old' >> text.en");
  EXPECT_TRUE(mentions(shell(kDistil).err, {"change in the text;"}));
  EXPECT_TRUE(mentions(distil("--no-reload"), {"Translating 1 sentence", "Learning a vocab"}));
  EXPECT_EQ(printed("rm -r student.npz.distil; echo dog | weft translate -m student.npz").size(),
            1);

  const std::string teacher = contentsOf("teacher.npz");
  EXPECT_TRUE(mentions(shell(kDistil + std::string("-m teacher.npz --no-reload")).err, {"reads"}));
  EXPECT_TRUE(mentions(shell(kDistil + std::string("-m kept.npz")).err, {"kept.npz exists"}));
  EXPECT_EQ(contentsOf("teacher.npz"), teacher);
  EXPECT_EQ(contentsOf("kept.npz"), teacher);
}

TEST_F(Distillation, TrainsOnEachSoundSentenceOnce) {
  trainTeacher();
  const std::string copied = "dog and cat and tree and house and file";
  write("text.en", contentsOf("text.en") + "\n12 345\nOld <b>dog</b>. Old cat.\r\nOld cat.\n" +
                       copied + "\nsees\neats\nred\n" + std::string(3000, 'a') + '\n');
  distil();
  const Lines sentences = linesOf(contentsOf("student.npz.distil/sentences.txt"));
  EXPECT_EQ(std::set(sentences.begin(), sentences.end()).size(), sentences.size());
  EXPECT_EQ(Lines(sentences.end() - 6, sentences.end()),
            (Lines{"Old dog.", "Old cat.", copied, "sees", "eats", "red"}));

  // These take the place of the teacher's translations.
  const Dictionary faulty{{copied, copied + "\t-"},
                          {"sees", "\t-"},
                          {"eats", std::string(60, 's') + "\t-"},
                          {"red", "rot\tthe translation repeats itself"}};
  Lines rows, sound;
  for (const std::string& sentence : sentences) {
    const bool hasStandIn = sentence.find("X1") != std::string::npos;
    if (!faulty.contains(sentence) && !hasStandIn) sound.push_back(sentence);
    rows.push_back(sentence + '\t' +
                   (faulty.contains(sentence) ? faulty.at(sentence) : "Hund und Katze\t-"));
  }
  write(translationsOf("student.npz"), joined(rows));
  printed("rm student.npz student.npz.distil/inputs.yml");
  EXPECT_TRUE(mentions(distil(), {"1 of the pairs: the source is only copied", "is empty",
                                  "far too long", "repeats itself", "a stand-in is not copied"}));
  Lines kept = printed("cat student.npz.distil/train.src student.npz.distil/valid.src");
  std::ranges::sort(kept);
  std::ranges::sort(sound);
  EXPECT_EQ(kept, sound);
}

TEST_F(Distillation, MakesNewSentencesButNoneOfThoseThatAreHeldOut) {
  trainTeacher();
  Lines lines = english(100, 6);
  for (size_t i = 0; i < lines.size(); ++i) lines[i] += " and n" + std::to_string(i) + " opens";
  write("text.en", joined(lines));
  shell(kDistil + std::string("--recombine 3 --after 1u"));
  const Lines sentences = linesOf(contentsOf("student.npz.distil/sentences.txt"));
  EXPECT_GT(sentences.size(), 300);
  EXPECT_LT(sentences.size(), 400);
  // Each line has a name of its own, which recurs unless the line is held out.
  const std::string all = joined(sentences);
  const Lines held = printed("grep -o 'n[0-9][0-9]* opens' student.npz.distil/valid.src");
  EXPECT_GE(held.size(), 1);
  for (const std::string& name : held) EXPECT_EQ(all.find(name), all.rfind(name)) << name;
}

TEST(Recombiner, JoinsSentencesAndExchangesWordsWhereTheirSurroundingsAgree) {
  const Lines text{"Dogs run in the park.", "Cats sit in the sun, too.", "我们在北京工作",
                   "他在北京住", "Hi"};
  nmt::Recombiner recombiner(text);
  std::set<std::string> made;
  for (size_t i = 0; i < 500; ++i) made.insert(recombiner.draw());
  for (const std::string& sentence : text) made.erase(sentence);
  EXPECT_EQ(made, (std::set<std::string>{"Dogs run in the sun, too.", "Cats sit in the park.",
                                         "我们在北京住", "他在北京工作"}));
}

TEST_F(Distillation, TakesItsTextFromPipesMemoriesAndDocuments) {
  trainTeacher("1u");
  write("text.txt", "Old dog. Red, cat\n");
  write("text.csv", "de,en\nAlt,Old dog.\nRot,\"Red, cat\"\n");
  write("text.html", "<h1>Old <i>dog</i>.</h1><script>go()</script><p>Red, cat");
  for (const char* text : {"text.txt", "text.csv", "text.html", "- < text.txt"}) {
    shell(std::string("rm -rf student.*; weft distil --teacher teacher.npz --recombine 0 -t ") +
          text);
    EXPECT_EQ(contentsOf("student.npz.distil/sentences.txt"), "Old dog.\nRed, cat\n") << text;
  }
}

TEST_F(Distillation, RanksShareOutTheTranslating) {
  if (!hasMpi()) GTEST_SKIP() << "Open MPI is not installed";
  trainTeacher();
  distil("-m one.npz --optimizer sgd -l 0.01 --precision float32 --mini-batch 12");
  const Outcome outcome =
      shell(ranks(3) + kDistil + "--optimizer sgd -l 0.01 --precision float32 --mini-batch 4");
  EXPECT_TRUE(mentions(outcome.err, {"sentences on 3 workers", "Training on 3 workers"}));
  EXPECT_EQ(contentsOf(translationsOf("student.npz")), contentsOf(translationsOf("one.npz")));
  EXPECT_VALUES(weightsIn("student.npz"), weightsIn("one.npz"), {.atol = 1e-5});
}

// These have random weights, so there may be no sound pair to go on with.
TEST_F(Distillation, EveryKindOfTeacherTranslatesAsItDoesAlone) {
  write("text.en", joined(english(3, 2)));
  const std::filesystem::path models = projectFile("tests/pytorch");
  for (const std::string teacher :
       {"families/t5-tasks --target-lang de", "families/nllb --source-lang en --target-lang de",
        "language/llama --source-lang en --target-lang de --prompt 'In {target_lang}: {text}'"}) {
    const std::string flags = (models / teacher).string() + " -b 2 --max-output-length 9";
    const Outcome outcome = shell("rm -rf student.*; weft distil -t text.en --teacher " + flags);
    EXPECT_TRUE(mentions(outcome.err, {"a student needs at least 10"})) << outcome.err;
    Lines alone = printed("weft translate -g int8 -i student.npz.distil/sentences.txt -m " + flags);
    std::ranges::transform(alone, alone.begin(), nmt::asField);
    EXPECT_EQ(printed("cut -f 2 " + translationsOf("student.npz")), alone) << teacher;
  }
  EXPECT_TRUE(mentions(
      shell("weft distil -t text.en --teacher " + (models / "families/t5-tasks").string()).err,
      {"choose one with --target-lang"}));
}

TEST_F(Distillation, RefusesBadOptionsBeforeTheTeacherWorks) {
  trainTeacher("1u");
  write("blank.en", "\n 42\n");
  for (const auto& [flags, cause] : Dictionary{{"--transformer-heads 3", "heads"},
                                               {"--after soon", "'after'"},
                                               {"--valid-sets text.en none.de", "none.de"},
                                               {"-v none.spm none.spm", "none.spm"},
                                               {"-t text.en", "takes one file"},
                                               {"-m student", ".npz"},
                                               {"--log text.en", "reads that file"},
                                               {"--pretrained-model teacher.npz", "no option"}}) {
    const Outcome outcome = shell(kDistil + flags);
    EXPECT_TRUE(outcome.status == 1 && mentions(outcome.err, {cause})) << flags << outcome.err;
    EXPECT_FALSE(std::filesystem::exists("student.npz.distil")) << flags;
  }
  EXPECT_TRUE(mentions(shell("weft distil --teacher teacher.npz -t blank.en").err,
                       {"blank.en has no sentence"}));
}

TEST(StudentOptions, TheShapesAreFirefoxs) {
  using Sizes = std::vector<int>;
  for (const auto& [shape, sizes] : std::map<std::string, Sizes>{{"tiny", {256, 1536, 6, 2}},
                                                                 {"base-memory", {384, 1536, 6, 4}},
                                                                 {"base", {512, 2048, 6, 2}}}) {
    const nmt::Options options = withStudentShape(nmt::Options(nmt::Command::train), shape, true);
    EXPECT_EQ((Sizes{options.get<int>("dim-emb"), options.get<int>("transformer-dim-ffn"),
                     options.get<int>("enc-depth"), options.get<int>("dec-depth")}),
              sizes);
  }
}

TEST(StudentOptions, TheRecipeEndsAndIsTheSameOnAnyTeam) {
  for (const uint64_t tokens : {100ULL, 500'000ULL, 10'000'000'000ULL}) {
    const nmt::Options usual(nmt::Command::train);
    const nmt::Options one = withStudentRecipe(usual, tokens, 1);
    const nmt::Options four = withStudentRecipe(usual, tokens, 4);
    EXPECT_NEAR(4 * four.get<int>("mini-batch-words"), one.get<int>("mini-batch-words"), 4);
    const double updates = std::stod(one.get<std::string>("after")) * static_cast<double>(tokens) /
                           one.get<int>("mini-batch-words");
    EXPECT_GT(updates, 4 * std::stod(one.get<std::string>("lr-warmup")));
    EXPECT_GT(updates, 1900);
  }
  const nmt::Options own = withStudentRecipe(
      nmt::Options(nmt::Command::train).set("after-epochs", 99).set("mini-batch", 7), 500'000, 1);
  EXPECT_FALSE(own.has("after") || own.has("mini-batch-words"));
}

}  // namespace
}  // namespace weft::test
