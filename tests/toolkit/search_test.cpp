// Beam search over a model whose next word depends on the last one alone, so that the right
// answers can be worked out by hand.
#include <weft/operators.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/fixture.h"

namespace weft::test {
namespace {

using nmt::Sentence;

// Rows: after </s> (the start), <unk>, a, b. Columns: the same four words.
constexpr float kNext[] = {0.05f, 0.40f, 0.30f, 0.25f,  //
                           0.97f, 0.01f, 0.01f, 0.01f,  //
                           0.30f, 0.05f, 0.45f, 0.20f,  //
                           0.90f, 0.02f, 0.05f, 0.03f};

class Bigrams : public nmt::Model {
  struct Steps : nmt::Decoder {
    Expr step(const std::vector<IndexType>& /*parents*/, const Sentence& last,
              const nmt::Arrivals& arrivals) override {
      Sentence words = last;
      words.resize(last.size() + arrivals.sources.size());
      const std::vector<float> table(std::begin(kNext), std::end(kNext));
      return log(rows(graph->constant({4, 4}, inits::fromVector(table)), words)) + 7.f;
    }
    Ptr<ExpressionGraph> graph;
  };

 public:
  Expr logits(const Ptr<ExpressionGraph>& /*graph*/,
              const nmt::SentencePairs& /*batch*/) const override {
    throwError("the search has no use for this");
  }
  UPtr<nmt::Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                                   const nmt::DecodingRequest& /*request*/) const override {
    auto steps = std::make_unique<Steps>();
    steps->graph = graph;
    return steps;
  }
};

class Search : public Scratch {
 protected:
  static std::vector<std::vector<nmt::Hypothesis>> search(
      const std::vector<size_t>& lengths, const nmt::SearchOptions& options,
      std::vector<nmt::Guidance> guidance = {}, const nmt::SearchCapacity& capacity = {}) {
    const auto graph = makeGraph({.inference = true});
    guidance.resize(lengths.size());
    std::vector<std::vector<nmt::Hypothesis>> found(lengths.size());
    size_t next = 0;
    nmt::BeamSearch search({{New<Bigrams>()}}, graph,
                           nmt::Vocabulary(write("v.txt", "</s>\n<unk>\na\nb\n")), options);
    search.run(
        [&]() -> std::optional<nmt::SearchTask> {
          if (next == lengths.size()) return std::nullopt;
          const size_t i = next++;
          return nmt::SearchTask{Sentence(lengths[i]), guidance[i],
                                 [&, i](auto beam) { found[i] = std::move(beam); }};
        },
        capacity);
    return found;
  }
};

TEST_F(Search, GreedyStopsAtEachSentencesOwnLimit) {
  const auto found = search({2, 1, 5}, {.beamSize = 1, .maxLengthFactor = 1.5f});
  EXPECT_EQ(found[0].at(0).words, Sentence(3, 2));
  EXPECT_EQ(found[1].at(0).words, Sentence());
  EXPECT_EQ(found[2].at(0).words, Sentence(8, 2));
  EXPECT_NEAR(found[0][0].score, std::log(0.3 * 0.45 * 0.45), 1e-5);
}

TEST_F(Search, ABeamThatHoldsTooManyWordsGoesOnFromItsBest) {
  const nmt::Guidance noEarlyEnd{.allowBlankStart = false};
  const auto lengths = [&](size_t wordsOfBeam) {
    std::vector<size_t> all;
    const auto found = search({3}, {.beamSize = 2}, {noEarlyEnd}, {.wordsOfBeam = wordsOfBeam});
    for (const nmt::Hypothesis& hypothesis : found[0]) all.push_back(hypothesis.words.size());
    return all;
  };
  EXPECT_EQ(lengths(10), lengths(SIZE_MAX));
  EXPECT_EQ(lengths(10).size(), 2U);
  EXPECT_EQ(lengths(1).size(), 1U);
}

TEST_F(Search, AWiderBeamFindsWhatGreedyMissesAndIsNotRefilled) {
  const auto beam = search({2}, {.beamSize = 2})[0];
  ASSERT_EQ(beam.size(), 2U);
  EXPECT_EQ(beam[0].words, (Sentence{3, 0}));
  EXPECT_NEAR(beam[0].wordScores.at(1), std::log(0.9), 1e-5);
  EXPECT_EQ(beam[1].words, Sentence(6, 2));
}

TEST_F(Search, BeamsOfAnyWidthKeepTheBestContinuations) {
  const auto byHand = [](size_t beamSize, size_t limit) {
    std::vector<std::pair<float, size_t>> live{{0, 0}};
    Floats ended;
    for (size_t length = 1; length <= limit; ++length) {
      std::vector<std::pair<float, size_t>> longer;
      for (const auto& [sum, last] : live) {
        for (const size_t word : {0, 2, 3})
          longer.emplace_back(sum + std::log(kNext[4 * last + word]), word);
      }
      std::ranges::sort(longer, std::greater());
      longer.resize(std::min(longer.size(), beamSize - ended.size()));
      live.clear();
      for (const auto& [sum, last] : longer) {
        if (last == 0 || length == limit)
          ended.push_back(sum);
        else
          live.emplace_back(sum, last);
      }
    }
    std::ranges::sort(ended, std::greater());
    return ended;
  };
  for (const size_t beamSize : {32, 33, 200}) {
    const std::vector<size_t> lengths{3, 2, 4};
    const auto found = search(lengths, {.beamSize = beamSize});
    for (size_t i = 0; i < lengths.size(); ++i) {
      Floats scores;
      for (const nmt::Hypothesis& hypothesis : found[i]) scores.push_back(hypothesis.score);
      EXPECT_VALUES(scores, byHand(beamSize, 3 * lengths[i]), {.atol = 1e-4}) << beamSize;
    }
  }
}

TEST_F(Search, LengthAndPenaltyChangeOnlyTheRanking) {
  const auto beam = search({2}, {.beamSize = 2, .normalize = 2, .wordPenalty = -0.25f})[0];
  const double sum = std::log(0.3 * std::pow(0.45, 5));
  EXPECT_EQ(beam.at(0).words, Sentence(6, 2));
  EXPECT_NEAR(beam[0].logProbability, sum, 1e-5);
  EXPECT_NEAR(beam[0].score, (sum + 0.25 * 6) / 36, 1e-5);
}

TEST_F(Search, UnknownNeedsAllowing) {
  EXPECT_EQ(search({2}, {.beamSize = 1, .allowUnknown = true})[0].at(0).words, (Sentence{1, 0}));
  const auto beam = search({2}, {.beamSize = 50})[0];
  EXPECT_EQ(beam.size(), 50U);
  for (const nmt::Hypothesis& hypothesis : beam)
    EXPECT_EQ(std::ranges::count(hypothesis.words, 1U), 0);
}

TEST_F(Search, APrefixIsForcedEvenPastTheLimitAndTheBans) {
  const auto found = search({2, 2, 2}, {.beamSize = 1, .maxLengthFactor = 1},
                            {{.prefix = {3}}, {}, {.prefix = {1, 3, 3}}});
  EXPECT_EQ(found[0].at(0).words, (Sentence{3, 0}));
  EXPECT_NEAR(found[0][0].score, std::log(0.25 * 0.9), 1e-5);
  EXPECT_EQ(found[1].at(0).words, (Sentence{2, 2}));
  EXPECT_EQ(found[2].at(0).words, (Sentence{1, 3, 3, 0}));
}

TEST_F(Search, RepetitionIsPenalizedOrBlocked) {
  // log 0.45 times the penalty falls below log 0.3 from 1.508 on.
  EXPECT_EQ(search({2}, {.beamSize = 1, .repetitionPenalty = 1.5f})[0].at(0).words, Sentence(6, 2));
  EXPECT_EQ(search({2}, {.beamSize = 1, .repetitionPenalty = 1.52f})[0].at(0).words,
            (Sentence{2, 0}));
  EXPECT_EQ(search({2}, {.beamSize = 1, .noRepeatNgram = 1})[0].at(0).words, (Sentence{2, 0}));
  EXPECT_EQ(search({2}, {.beamSize = 1, .noRepeatNgram = 3})[0].at(0).words,
            (Sentence{2, 2, 2, 0}));
}

TEST_F(Search, SamplesFollowTheDistributionOfTheWordsKept) {
  using Method = nmt::Sampling::Method;
  constexpr size_t kDraws = 4000;
  std::vector<nmt::Guidance> seeds(kDraws);
  for (size_t i = 0; i < kDraws; ++i) seeds[i].seed = i;
  const std::pair<nmt::Sampling, Floats> cases[] = {
      {{Method::full}, {0.05f, 0.40f, 0.30f, 0.25f}},
      {{Method::full, 0, 0.5f}, {0.0025f, 0.16f, 0.09f, 0.0625f}},
      {{Method::topk, 2}, {0, 0.40f, 0.30f, 0}},
      {{Method::nucleus, 0.8f}, {0, 0.40f, 0.30f, 0.25f}},
      {{Method::epsilon, 0.5f}, {0, 1, 0, 0}}};
  for (const auto& [sampling, odds] : cases) {
    Floats shares(4);
    const nmt::SearchOptions options{
        .beamSize = 1, .maxLengthFactor = 0.5f, .allowUnknown = true, .sampling = sampling};
    for (const auto& beam : search(std::vector<size_t>(kDraws, 2), options, seeds))
      shares[beam.at(0).words.at(0)] += 1.f / kDraws;
    for (size_t word = 0; word < 4; ++word)
      EXPECT_NEAR(shares[word], odds[word] / std::accumulate(odds.begin(), odds.end(), 0.f),
                  odds[word] == 0 ? 0 : 0.03);
  }
}

}  // namespace
}  // namespace weft::test
