#include <algorithm>

#include "support/fixture.h"

namespace weft::test {
namespace {

using nmt::BatchOptions;
using nmt::Sentence;
using Plan = std::vector<std::vector<size_t>>;

class Corpus : public Scratch {
 protected:
  static nmt::SentencePairs read(const std::string& source, const std::string& target,
                                 const nmt::CorpusOptions& options = {}) {
    const nmt::Vocabulary words(write("v.txt", "</s>\n<unk>\na\nb\n"));
    return readCorpus(write("src", source), write("trg", target), words, words, options);
  }
};

TEST_F(Corpus, LinesEndTheSameHoweverTheyWereSaved) {
  for (const char* text : {"a b\n\nb\n", "a b\n\nb", "a b\r\n\r\nb\r\n",
                           "\xEF\xBB\xBF"
                           "a b\n\nb\n"}) {
    EXPECT_EQ(read(text, "a\na\na\n").source.words(), (Sentence{2, 3, 0, 0, 3, 0})) << text;
  }
}

TEST_F(Corpus, OnlyALineFeedEndsALine) {
  using namespace std::string_literals;
  EXPECT_EQ(read("a \r \f \0 \xE2\x80\xA8 b\n"s, "a\n").source.words(),
            (Sentence{2, 1, 1, 1, 1, 3, 0}));
}

TEST_F(Corpus, BadFilesAreRefusedWithTheirLine) {
  EXPECT_ERROR(read("a\nb\n", "a\nf\xFCr\n"), "trg:2: this is not UTF-8");
  EXPECT_ERROR(read("\xFF\xFEg", "a\n"), "src:1: this is not UTF-8");
  EXPECT_ERROR(read("a\rb\r", "a\n"), "src: its lines end in CR alone");
  EXPECT_ERROR(read("a\nb\n", "a\n"), "src has 2 lines, but trg has 1");
  EXPECT_TRUE(
      throwsError([] { read(std::string(17 << 20, 'a'), "a"); }, {"src:1: the line is longer"}));
}

TEST_F(Corpus, LongPairsAreLeftOutOrCropped) {
  EXPECT_EQ(read("a a\nb\n", "a\nb\n", {.maxLength = 2}).target.words(), (Sentence{3, 0}));
  EXPECT_EQ(read("a a\nb\n", "a\nb\n", {.maxLength = 2, .crop = true}).source.words(),
            (Sentence{2, 0, 3, 0}));
}

nmt::SentencePairs pairsOf(const std::vector<std::pair<size_t, size_t>>& lengths) {
  nmt::SentencePairs pairs;
  for (const auto& [source, target] : lengths) {
    pairs.source.add(Sentence(source));
    pairs.target.add(Sentence(target));
  }
  return pairs;
}

TEST(Batches, AreCutFromSortedPools) {
  const auto pairs = pairsOf({{1, 2}, {5, 1}, {3, 2}, {2, 4}, {4, 3}});
  EXPECT_EQ(planBatches(pairs, {.sentences = 2}), (Plan{{3, 4}, {2, 0}, {1}}));
  EXPECT_EQ(planBatches(pairs, {.sentences = 2, .sort = BatchOptions::Sort::source}),
            (Plan{{1, 4}, {2, 3}, {0}}));
  EXPECT_EQ(planBatches(pairs, {.sentences = 2, .pool = 2, .sort = BatchOptions::Sort::none}),
            (Plan{{3, 2}, {1, 0}, {4}}));
  EXPECT_EQ(planBatches(pairs, {.sourceWords = 6}), (Plan{{3, 4, 2}, {0, 1}}));
  EXPECT_EQ(planBatches(pairs, {.maxWords = 4}), (Plan{{3}, {4}, {2, 0}, {1}}));
}

TEST(Batches, ShufflingFollowsTheSeedAndLosesNothing) {
  const auto pairs = pairsOf(std::vector<std::pair<size_t, size_t>>(101, {2, 2}));
  const BatchOptions options{.sentences = 4, .pool = 5, .shuffle = BatchOptions::Shuffle::data};
  const Plan plan = planBatches(pairs, options, 1);
  EXPECT_EQ(plan, planBatches(pairs, options, 1));
  EXPECT_NE(plan, planBatches(pairs, options, 2));
  std::vector<int> uses(pairs.size());
  for (const auto& batch : plan) {
    for (const size_t i : batch) ++uses.at(i);
  }
  EXPECT_EQ(uses, std::vector<int>(pairs.size(), 1));

  Plan reordered =
      planBatches(pairs, {.sentences = 4, .shuffle = BatchOptions::Shuffle::batches}, 1);
  const Plan plain = planBatches(pairs, {.sentences = 4});
  EXPECT_NE(reordered, plain);
  std::ranges::sort(reordered);
  EXPECT_EQ(reordered, plain);
}

}  // namespace
}  // namespace weft::test
