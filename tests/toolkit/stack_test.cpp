// nn::Transformer by itself: decoding in steps of any length gives what whole sequences give.
#include <weft/nn.h>

#include <numeric>

#include "support/fixture.h"

namespace weft::test {
namespace {

using StackConfig = nn::TransformerConfig;

class Stack : public testing::TestWithParam<StackConfig::Positions> {
 protected:
  static constexpr int kWidth = 12;

  static StackConfig config() {
    using Stage = StackConfig::Stage;
    return {.layers = 2,
            .width = kWidth,
            .heads = 4,
            .keyHeads = 2,
            .headWidth = 5,
            .isCausal = true,
            .hasCrossAttention = true,
            .ffnWidth = 7,
            .isGated = true,
            .beforeSublayer = {Stage::rmsNorm},
            .afterSublayer = {Stage::residual},
            .positions = GetParam(),
            .positionRows = 16,
            .maxDistance = 20,
            .nameOf = [](const nn::WeightRole& role) {
              return formatMessage("{}.{}.{}.{}", static_cast<int>(role.block),
                                   static_cast<int>(role.part), role.layer, role.isBias);
            }};
  }

  Expr table(int count, unsigned seed) const {
    return graph->constant({count, kWidth}, inits::fromVector(randomFloats({count, kWidth}, seed)));
  }

  Graph graph = makeGraph({.inference = true});
};

TEST_P(Stack, StepsOfAnyLengthGiveWhatWholeSequencesGive) {
  // The sequences are rows 0 to 5 and 6 to 9, with sources of 3 and 2 rows.
  const Expr tokens = table(10, 1);
  const Expr sources = table(5, 2);
  nn::Transformer atOnce(graph, config());
  const Expr whole = atOnce(tokens, atOnce.whole({6, 4}, {3, 2}), sources);
  graph->forward();

  nn::Transformer decoder(graph, config());
  using Rows = std::vector<IndexType>;
  const auto expectStep = [&](const Rows& parents, const Rows& counts, const Rows& own,
                              const Rows& source) {
    const Rows lengths = source.empty() ? Rows() : Rows{static_cast<IndexType>(source.size())};
    const Expr got = decoder(rows(tokens, own), decoder.advance(parents, counts, lengths),
                             source.empty() ? nullptr : rows(sources, source));
    const Expr expected = rows(whole, own);
    graph->forward();
    EXPECT_VALUES(got, valuesOf(expected), {.atol = 1e-4});
  };
  expectStep({}, {3}, {0, 1, 2}, {0, 1, 2});
  expectStep({0}, {1, 2}, {3, 6, 7}, {3, 4});
  // The first forks, and the two change places.
  expectStep({1, 0, 0}, {2, 2, 1}, {8, 9, 4, 5, 4}, {});
  expectStep({2}, {1}, {5}, {});
}

INSTANTIATE_TEST_SUITE_P(Positions, Stack,
                         testing::Values(StackConfig::Positions::sinusoids,
                                         StackConfig::Positions::learned,
                                         StackConfig::Positions::relative));

}  // namespace
}  // namespace weft::test
