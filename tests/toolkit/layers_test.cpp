#include <weft/nn.h>

#include <algorithm>
#include <cmath>

#include "support/fixture.h"

namespace weft::test {
namespace {

using Layers = InferenceTest;

TEST_F(Layers, DenseUsesTheParametersThatExist) {
  g->param("W", {2, 1}, inits::fromVector(std::vector<float>{2, -1}));
  g->param("b", {1, 1}, inits::fromValue(10));
  EXPECT_EQ(run(nn::dense(constant({2, 2}, {1, 2, 3, 4}), "W", "b", 1)),
            (std::vector<float>{10, 12}));
}

TEST_F(Layers, NewWeightsFillTheScaledGlorotRange) {
  nn::dense(g->zeros({1, 100}), "W", "b", 50, 0.5f);
  const std::vector<float> weights = run(g->get("W"));
  const float bound = 0.5f * std::sqrt(6.f / 150);
  EXPECT_NEAR(std::ranges::max(weights), 0.99 * bound, 0.0101 * bound);
  EXPECT_NEAR(std::ranges::min(weights), -0.99 * bound, 0.0101 * bound);
}

TEST_F(Layers, GeluIsTheExactForm) {
  EXPECT_NEAR(run(nn::activationByName("gelu")(constant({1}, {1})))[0], 0.8413447, 1e-6);
  EXPECT_ERROR(nn::activationByName("selu"), "'selu'");
}

TEST_F(Layers, RowCacheKeepsEveryRowAsItGrows) {
  nn::RowCache cache;
  std::vector<float> expected;
  for (int step = 0; step < 100; ++step) {
    const int count = 1 + step % 3;
    std::vector<float> rows(2 * count);
    for (int i = 0; i < 2 * count; ++i) rows[i] = static_cast<float>(expected.size() + i);
    expected.insert(expected.end(), rows.begin(), rows.end());
    std::vector<float> stored = run(cache.append(constant({count, 2}, rows)));
    stored.resize(2 * cache.size());
    ASSERT_EQ(stored, expected);
  }
}

}  // namespace
}  // namespace weft::test
