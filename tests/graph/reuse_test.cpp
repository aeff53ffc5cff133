// Equal nodes within a step, and memoized results across steps.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using EqualNodes = GraphTest;

TEST_F(EqualNodes, AreOneNodeThatCollectsAllGradients) {
  const Expr x = param({1, 2});
  const Expr first = square(x);
  EXPECT_EQ(square(x), first);
  EXPECT_TRUE(first->equal(square(x)) && !first->equal(x));
  EXPECT_EQ(first->hash(), square(x)->hash());
  backprop(square(x) * 2 + square(x));
  EXPECT_VALUES(first->grad(), {3, 3});
  EXPECT_VALUES(x->grad(), {6, 12});
}

TEST_F(EqualNodes, NeedTheSameKindInputsAndArguments) {
  const Expr x = randomParam({4, 4});
  const Expr y = randomParam({4, 4});
  const Expr labels = g->indices({0, 1, 2, 3});
  // clang-format off
  const auto variants = [&] {
    return std::vector{
        x - y, y - x, x + 1, x + 2, x * 2, 2 - x, 2 / x, pow(x, 2), pow(2, x), maximum(x, 1),
        swish(x), gelu(x), prelu(x), prelu(x, 0.5f), sqrt(x), sqrt(x, 1), clip(x, 1), clip(x, 2),
        cast(x, Type::int8), cast(x, Type::uint8), sum(x, 0), sum(x, 1), mean(x, 0), var(x, 0),
        softmax(x, 0), softmax(x, 1), layerNorm(x), layerNorm(x, nullptr, nullptr, 1), rmsNorm(x),
        cross_entropy(x, labels), cross_entropy(x, labels, 0.1f), dot(x, y), dot(x, y, true),
        dot(x, y, false, true), dot(x, y, false, false, 2), reshape(x, {2, 8}), reshape(x, {8, 2}),
        transpose(x), slice(x, 0, 1), slice(x, 0, 2), slice(x, 1, 1), slice(x, 1, Slice(0, 2)),
        slice(x, 1, Slice(0, 4, 2)), shift(x, {1}), shift(x, {0, 1}), shift(x, {1}, 1),
        topkValues(x, 2, 0), topkValues(x, 2, 0, false), topkIndices(x, 2, 0), cumsum(x, 0),
        cumsum(x, 0, true), cumsum(x, 0, false, true), clipGradient(x, 1), clipGradient(x, 2)};
  };
  // clang-format on
  const std::vector<Expr> first = variants();
  EXPECT_EQ(variants(), first);
  for (size_t i = 0; i < first.size(); ++i) {
    EXPECT_EQ(std::ranges::count(first, first[i]), 1) << first[i]->type() << ", number " << i;
  }
}

TEST_F(EqualNodes, AreNotFoundAcrossPassesSinceValuesMayChange) {
  const Expr x = param({1, 2});
  const Expr before = square(x);
  g->forward();
  x->val()->set(3);
  EXPECT_VALUES(run(square(x)), {9, 9});
  EXPECT_VALUES(before, {1, 4});
}

TEST_F(EqualNodes, ExcludeConstantsCallbacksAndLambdasWithoutAHash) {
  const Expr x = g->ones({1});
  const auto init = inits::ones();
  const auto nothing = [](auto&&...) {};
  const auto hashed = [&](size_t hash) { return lambda({x}, {1}, Type::float32, nothing, hash); };
  EXPECT_NE(g->constant({1}, init), g->constant({1}, init));
  EXPECT_NE(callback(x, nothing), callback(x, nothing));
  EXPECT_NE(hashed(0), hashed(0));
  EXPECT_NE(hashed(1), hashed(2));
  EXPECT_EQ(hashed(1), hashed(1));
}

class Memoization : public InferenceTest {
 protected:
  Expr weight() { return g->param("w", {1, 2}, inits::fromVector(Floats{1, 2})); }

  /// Twice `x`, counting how often that is computed.
  Expr doubled(const Expr& x) {
    const auto forward = [this](const Expr& out, const std::vector<Expr>& in) {
      ++computed;
      Element(functional::_1 = functional::_2 * 2, out->val(), in[0]->val());
    };
    return lambda({x}, x->shape(), x->value_type(), forward, 1);
  }

  int computed = 0;
};

TEST_F(Memoization, CoversWhatDependsOnParametersAlone) {
  EXPECT_TRUE(weight()->memoize() && transpose(weight())->memoize());
  EXPECT_FALSE(g->ones({1})->memoize() || (weight() * g->ones({1}))->memoize());
  g->setInference(false);
  EXPECT_FALSE(g->param("trained", {1}, inits::ones())->memoize());
}

TEST_F(Memoization, KeepsResultsAcrossClearOutsideTheWorkspace) {
  const Expr first = doubled(transpose(weight() + 1));
  g->forward();
  g->clear();
  EXPECT_EQ(g->allocator()->available(), g->allocator()->size());
  EXPECT_VALUES(first, {4, 6});
  const Expr again = doubled(transpose(weight() + 1));
  EXPECT_EQ(again, first);
  EXPECT_VALUES(run(again + g->ones({1})), {5, 7});
  EXPECT_EQ(computed, 1);
}

TEST_F(Memoization, KeepsUnheldResultsToo) {
  for (int step = 0; step < 3; ++step) {
    g->clear();
    EXPECT_VALUES(run(doubled(square(weight())) * g->ones({1})), {2, 8});
  }
  EXPECT_EQ(computed, 1);
  EXPECT_VALUES(run(square(weight())), {1, 4});
}

TEST_F(Memoization, CanBeSwitchedOffForANode) {
  weight()->setMemoize(false);
  for (int step = 0; step < 2; ++step) {
    g->clear();
    EXPECT_VALUES(run(doubled(weight())), {2, 4});
  }
  EXPECT_EQ(computed, 2);
}

TEST_F(Memoization, KeepsBothHalvesOfATopk) {
  for (int step = 0; step < 2; ++step) {
    g->clear();
    const auto [values, positions] = sort(weight(), 1);
    EXPECT_VALUES(run(values), {2, 1});
    EXPECT_VALUES(positions, {1, 0});
  }
}

TEST_F(Memoization, ANodeClearedBeforeItRanGetsItsValueLater) {
  doubled(-weight());
  g->clear();
  EXPECT_VALUES(run(doubled(-weight())), {-2, -4});
}

TEST_F(Memoization, DropsWhatGoesUnusedAndKeepsTheRest) {
  const auto step = [&](int strength) {
    g->clear();
    const Expr large = g->param("large", {1 << 16}, inits::ones());
    run(total(doubled(large * strength)) + total(doubled(weight())));
  };
  for (int strength = 2; strength < 102; ++strength) step(strength);
  EXPECT_EQ(computed, 101);
  step(101);
  EXPECT_EQ(computed, 101);
  step(2);
  EXPECT_EQ(computed, 102);
}

TEST_F(Memoization, ResultsFollowWritesAndLoads) {
  const auto results = [&] {
    g->clear();
    return run(concatenate({-weight(), dot(g->ones({1, 1}), weight())}, 1));
  };
  EXPECT_VALUES(results(), {-1, -2, 1, 2});
  weight()->val()->set(0);
  EXPECT_VALUES(results(), {0, 0, 0, 0});

  g->load({io::fromVector(Floats{3, 4}, "w")});
  EXPECT_VALUES(results(), {-3, -4, 3, 4});

  const Graph from = makeGraph();
  run(from->param("w", {1, 2}, inits::fromValue(5)));
  g->copyParams(from);
  EXPECT_VALUES(results(), {-5, -5, 5, 5});
}

}  // namespace
}  // namespace weft::test
