// The edges of the operators that Marian lacks.
#include <climits>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Everyday = InstructionSetTest;

TEST_P(Everyday, SmallAndSpecialValuesKeepTheirDigits) {
  const Floats inputs{0,   1e-20f, -3e-8f, 1e-4f, -0.3f, 0.49f, 0.51f, -0.999f, -1,
                      -20, 20,     80,     1e4f,  -1e4f, 3e38f, kInf,  -kInf,   kNaN};
  const auto expect = [&](Expr (*function)(Expr), double (*oracle)(double)) {
    Floats want;
    for (const float x : inputs) want.push_back(static_cast<float>(oracle(x)));
    EXPECT_VALUES(run(function(constant(inputs))), want, {2e-6, 0});
  };
  expect(log1p, [](double x) { return std::log1p(x); });
  expect(expm1, [](double x) { return std::expm1(x); });
  expect(erf, [](double x) { return std::erf(x); });
  expect(softplus, [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); });
  EXPECT_VALUES(run(geluTanh(constant({-1e4f, 1e4f}))), {0, 1e4f});
  EXPECT_VALUES(run(binaryCrossEntropy(constant({20, -1e4f, 1e4f}), constant({1, 1, 1}))),
                {2.0611537e-9f, 1e4f, 0}, {1e-5, 0});
}

TEST_P(Everyday, WhereTakesAnyConditionAndHidesTheOtherBranch) {
  const Expr x = param({kNaN, 2});
  const Expr y = where(g->indices({0, 7}), x, -1);
  backprop(y);
  EXPECT_VALUES(y, {-1, 2});
  EXPECT_VALUES(x->grad(), {0, 1});
}

TEST_P(Everyday, AnUnusedPartOfASplitIsNoRoot) {
  const Expr x = param({1, 2, 3});
  square(split(x, 0, 3)[1]);
  g->backprop();
  EXPECT_VALUES(x->grad(), {0, 4, 0});
}

TEST_P(Everyday, ATriangleHidesAnyValueOfAnyType) {
  EXPECT_VALUES(run(tril(constant({2, 2}, {1, kNaN, kInf, 4}))), {1, 0, kInf, 4});
  const std::vector<int64_t> large{(1LL << 60) + 1, 2, 3, -(1LL << 60) - 1};
  const Expr upper = triu(g->constant({2, 2}, inits::fromVector(large), Type::int64));
  g->forward();
  std::vector<int64_t> kept;
  upper->val()->get(kept);
  EXPECT_EQ(kept, (std::vector<int64_t>{large[0], 2, 0, large[3]}));
  const Expr ones = gt(g->ones({1, 2}), 0);
  EXPECT_TRUE(tril(ones)->isBoolean() && isfinite(upper)->isBoolean());
  EXPECT_VALUES(run(tril(ones, INT_MAX) + triu(ones, INT_MIN) + tril(ones, INT_MIN)), {2, 2});
  EXPECT_EQ(diagonal(ones, INT_MIN)->shape(), Shape{0});
}

TEST_P(Everyday, AQuotientAgreesWithItsRemainder) {
  const Expr one = constant({1, -1});
  EXPECT_VALUES(run(floor_divide(one, 0.1)), {9, -10}, kExact);
  EXPECT_VALUES(run(remainder(-2.5, one)), {0.5f, -0.5f}, kExact);
  // In float16, 0.1 is a little less than a tenth.
  EXPECT_VALUES(run(floor_divide(cast(one, Type::float16), 0.1)), {10, -11}, kExact);
}

TEST_P(Everyday, ARunningProductHasNoGradientAfterAZero) {
  const Expr x = param({2, 0, 1e30f, 1e30f, 1e30f});
  backprop(cumprod(x, 0));
  EXPECT_VALUES(x->grad(), {1, kInf, 0, 0, 0});
}

TEST_P(Everyday, ACapturedStepReadsItsIndicesAnew) {
  const Expr labels = g->constant({2}, inits::fromVector(std::vector{0, 0}), Type::int32);
  Expr y;
  Plan plan = g->capture([&] {
    y = einsum("ij->j", {tril(one_hot(labels, 2))});
    g->forward();
  });
  for (const auto& [given, want] : {std::pair{std::vector{0, 1}, Floats{1, 1}}, {{1, 0}, {1, 0}}}) {
    labels->val()->set(given);
    plan.run();
    EXPECT_VALUES(y, want);
  }
  labels->val()->set(std::vector{0, -1});
  EXPECT_ERROR(plan.run(), "one_hot", "index -1", "2 classes");
}

TEST_P(Everyday, MistakesAreErrors) {
  const Expr x = randomParam({2, 6});
  EXPECT_ERROR(where(x, x, randomParam({5})), "where", "do not broadcast");
  EXPECT_ERROR(sum(x, {1, -1}), "sum", "twice");
  EXPECT_ERROR(stack({x, transpose(x)}), "stack", "[2, 6] and [6, 2]");
  EXPECT_ERROR(stack({x}, 3), "stack", "no axis 3");
  EXPECT_ERROR(split(x, 1, 4), "split", "4 equal parts");
  EXPECT_ERROR(split(x, 1, {3}), "split", "add up to 6");
  EXPECT_ERROR(pad(x, 0, -1, 0), "pad", "-1");
  EXPECT_ERROR(squaredError(randomParam({6, 1}), randomConstant({6})), "squaredError",
               "the targets");
  EXPECT_ERROR(attention(x, x, x, {.heads = 3, .keyHeads = 2}), "attention", "2 key heads");
  EXPECT_ERROR(attention(x, x, x, {.mask = x}), "attention", "[1, 1, 2, 2]");
  EXPECT_ERROR(rotaryEmbedding(x, {.heads = 2}), "rotaryEmbedding", "even width");
  EXPECT_ERROR(broadcast_to(x, {6}), "broadcast_to", "to [6]");
  EXPECT_ERROR(remainder(x, transpose(x)), "remainder", "do not broadcast");
  EXPECT_ERROR(tril(flatten(x)), "tril", "two axes");
  EXPECT_ERROR(diagonal(x, 0, 1, -1), "diagonal", "same axis");
  EXPECT_ERROR(one_hot(x, 3), "one_hot", "float32");
  EXPECT_ERROR(scatter_add(x, 1, indices({1, 3}, {0, 0, 0}), x), "scatter_add", "shape [2, 3]");
  g->clear();
  cross_entropy(x, g->indices({6, 7}), {.ignoredLabel = 6});
  EXPECT_ERROR((g->forward(), g->getBackend()->synchronize()), "index 7");
}

ON_EACH_INSTRUCTION_SET(Everyday);

}  // namespace
}  // namespace weft::test
