#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "align/candidates.h"
#include "align/word_aligner.h"
#include "support/fixture.h"

namespace weft::test {
namespace {

using Links = std::set<std::pair<uint32_t, uint32_t>>;

Links linksOf(const std::vector<nmt::AlignmentPoint>& points) {
  Links links;
  for (const auto [source, target] : points) links.emplace(source, target);
  return links;
}

/// A language in which word `w` becomes `w + 100`, every tenth word also `w + 200`, and neighbours
/// often change places. So the true links are known.
struct Cipher {
  static constexpr nmt::Word kWords = 100;

  void add(size_t length) {
    nmt::Sentence words(kWords - 2), source, target;
    std::iota(words.begin(), words.end(), 2);
    while (source.size() < length) {
      std::ranges::shuffle(words, random);
      source.insert(source.end(), words.begin(), words.end());
    }
    source.resize(length);
    std::vector<uint32_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = 0; i + 2 < length; i += 3) std::swap(order[i], order[i + random() % 3]);
    Links& links = truth.emplace_back();
    for (const uint32_t place : order) {
      for (nmt::Word part = 1; part <= (source[place] % 10 == 0 ? 2 : 1); ++part) {
        links.emplace(place, target.size());
        target.push_back(source[place] + part * kWords);
      }
    }
    source.push_back(0);
    target.push_back(0);
    pairs.source.add(source);
    pairs.target.add(target);
  }

  explicit Cipher(size_t count) {
    while (pairs.size() < count) add(3 + random() % 12);
  }

  /// Twice the common links, over those of both.
  double agreement(const nmt::WordAligner& aligner, size_t first) const {
    double common = 0, all = 0;
    for (size_t i = first; i < pairs.size(); ++i) {
      const Links found = linksOf(aligner.align(pairs.source[i], pairs.target[i]));
      for (const auto& link : found) common += truth[i].contains(link) ? 2 : 0;
      all += static_cast<double>(found.size() + truth[i].size());
    }
    return common / all;
  }

  std::mt19937 random{7};
  nmt::SentencePairs pairs;
  std::vector<Links> truth;
};

TEST(Aligner, FindsTheLinksOfACipherAlsoInPairsThatItHasNotSeen) {
  Cipher cipher(600);
  const nmt::WordAligner aligner(cipher.pairs);
  EXPECT_GT(cipher.agreement(aligner, 0), 0.99);
  while (cipher.pairs.size() < 700) cipher.add(20);
  EXPECT_GT(cipher.agreement(aligner, 600), 0.99);
}

TEST(Aligner, TakesEmptyAndVeryLongSentences) {
  Cipher cipher(600);
  cipher.add(0);
  cipher.add(3000);
  const nmt::WordAligner aligner(cipher.pairs);
  EXPECT_GT(cipher.agreement(aligner, 600), 0.95);
  EXPECT_TRUE(aligner.align(nmt::Sentence{0}, nmt::Sentence{102, 0}).empty());
  EXPECT_TRUE(aligner.align(nmt::Sentence{2, 0}, nmt::Sentence{}).empty());
}

TEST(Aligner, LinksUnknownWordsAlongTheDiagonal) {
  const nmt::WordAligner aligner(nmt::SentencePairs{});
  EXPECT_EQ(linksOf(aligner.align(nmt::Sentence{5, 6, 7, 0}, nmt::Sentence{7, 8, 9, 0})),
            (Links{{0, 0}, {1, 1}, {2, 2}}));
}

TEST(Aligner, GrowsFromCommonPointsAndThenJoinsFreeWords) {
  constexpr uint32_t kNone = nmt::IbmModel::kNoLink;
  // 0-0 is common, and 0-1 and 1-2 grow from it. 4-4 joins two free words, but 0-5 and 3-0 are far
  // from any point and have a linked word each.
  EXPECT_EQ(linksOf(nmt::symmetrized({0, 0, kNone, kNone, 4, 0}, {0, 2, kNone, 0, kNone})),
            (Links{{0, 0}, {0, 1}, {1, 2}, {4, 4}}));
}

TEST(Aligner, AShortlistHasEachWordsTranslations) {
  const auto candidates = nmt::shortlistCandidates(Cipher(600).pairs, 120, 105, 2);
  ASSERT_EQ(candidates.size(), 120);
  for (nmt::Word word = 0; word < 120; ++word) {
    const std::vector<nmt::Word>& own = candidates[word];
    ASSERT_EQ(own.size(), word >= 2 && word < 100 ? 2 : 0) << word;
    if (own.empty()) continue;
    EXPECT_GE(own[0], 105);
    EXPECT_LT(own[0], own[1]);
    EXPECT_EQ(std::ranges::count(own, word + 100), word >= 5 ? 1 : 0) << word;
    EXPECT_TRUE(word % 10 != 0 || own[1] == word + 200) << word;
  }
}

}  // namespace
}  // namespace weft::test
