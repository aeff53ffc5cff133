// jvp, vjp and jacobian. The operators' case table checks jvp through each operator.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Derivative = GraphTest;

TEST_F(Derivative, JvpAddsTheChangesOfAllInputs) {
  const Expr x = param({1, 2});
  const Expr c = constant({3, 4});
  const Expr unused = param({5});
  const Expr y = square(x) * c;
  EXPECT_VALUES(run(jvp(y, {x}, {constant({1, 10})})), {6, 160});
  EXPECT_VALUES(run(jvp(y, {x, c, unused}, {constant({1, 10}), c, unused})), {9, 176});
  EXPECT_VALUES(run(jvp(y, {unused}, {unused})), {0, 0});
  EXPECT_VALUES(run(jvp(x, {x}, {c})), {3, 4});
  EXPECT_VALUES(run(jvp(clipGradient(x, 0.5), {x}, {c})), {3, 4});
}

TEST_F(Derivative, ADirectionIsAWeightButStaysDifferentiable) {
  const Expr x = param({1, 2});
  const Expr pulled = vjp(square(x), {x}, x)[0];
  const Expr pushed = jvp(square(x), {x}, {x});
  for (const Expr& twiceTheSquare : {pulled, pushed}) {
    EXPECT_VALUES(run(twiceTheSquare), {2, 8});
    EXPECT_VALUES(run(grad(twiceTheSquare, {x})[0]), {4, 8});
  }
  EXPECT_VALUES(run(jvp(pushed, {x}, {constant({1, 1})})), {4, 8});
}

TEST_F(Derivative, AJacobianIsBuiltByRowsOrByColumns) {
  const Floats weights{1, 2, 3, 4, 5, 6};
  for (const Shape& shape : {Shape{2, 3}, Shape{3, 2}}) {
    const Expr x = randomParam({shape[1], 1});
    const std::vector<Expr> blocks = jacobian(flatten(dot(constant(shape, weights), x)), {x});
    EXPECT_EQ(blocks[0]->shape(), (Shape{shape[0], shape[1], 1}));
    EXPECT_VALUES(run(blocks[0]), weights);
  }
  const Expr a = param({2});
  const Expr b = param({3});
  const std::vector<Expr> blocks = jacobian(concatenate({a * b, a, b * b}), {a, b});
  EXPECT_VALUES(run(blocks[0]), {3, 1, 0});
  EXPECT_VALUES(blocks[1], {2, 0, 6});
  EXPECT_EQ(jacobian(a, {g->zeros({0, 4})})[0]->shape(), (Shape{1, 0, 4}));
}

TEST_F(Derivative, TheJacobianOfAGradientIsTheHessian) {
  const Expr x = param({1, 2});
  const Expr y = prod(x, 0) * sum(x);
  EXPECT_VALUES(run(jacobian(grad(y, {x})[0], {x})[0]), {4, 6, 6, 2});
}

TEST_F(Derivative, LookingLeavesTheRootAlone) {
  const Expr x = param({1, 2});
  const Expr y = square(x);
  const Expr change = jvp(y, {x}, {x});
  const Expr matrix = jacobian(y, {x})[0];
  g->backprop();
  EXPECT_VALUES(x->grad(), {2, 4});
}

TEST_F(Derivative, AttentionHasAThirdDerivativeInFloat64) {
  g->setDefaultElementType(Type::float64);
  const Expr x = randomParam({2, 3, 4});
  const GradientCheckResult result = checkGradients(g, [&] {
    const Expr y = attention(x, sin(x), x, {.heads = 2, .causal = true, .cap = 2});
    return square(jvp(grad(square(y), {x})[0], {x}, {cos(x)}));
  });
  EXPECT_TRUE(result) << result.toString();
}

TEST_F(Derivative, ACapturedPenaltyFollowsTheLengthsOfItsLayout) {
  const Expr x = randomParam({5, 4});
  const auto penalty = [&](const AttentionLayout& layout) {
    return square(
        grad(square(packedAttention(x, x, x, layout, {.heads = 2, .window = 2})), {x})[0]);
  };
  AttentionLayout bounded(
      g, {.sequences = 3, .queries = 5, .keys = 5, .longestQuery = 4, .longestKeys = 4});
  Plan plan = g->capture([&] { g->backward(penalty(bounded)); });
  for (const Indices& lengths : {Indices{1, 4}, Indices{2, 1, 2}}) {
    bounded.set(lengths, lengths);
    plan.run();
    const Floats got = valuesOf(x->grad());
    g->clear();
    g->backward(penalty({g, lengths, lengths}));
    EXPECT_VALUES(got, valuesOf(x->grad()), {1e-5, 1e-5});
  }
}

TEST_F(Derivative, MistakesAreErrors) {
  const Expr x = param({1, 2});
  EXPECT_ERROR(jvp(x, {x}, {}), "jvp", "1 inputs and 0 tangents");
  EXPECT_ERROR(jvp(x, {x}, {constant({1})}), "jvp", "[1], but must have [2]");
  EXPECT_ERROR(vjp(x, {x}, g->indices({1, 2})), "vjp", "uint32");
  const Expr deep = atleast_nd(x, 5);
  EXPECT_ERROR(jacobian(deep, {deep}), "jacobian", "10 axes");
  const Expr large = g->zeros({70'000});
  EXPECT_ERROR(jacobian(large, {large}), "jacobian", "70000", "65536");
  const Graph inference = makeGraph({.inference = true});
  const Expr c = inference->ones({1});
  EXPECT_ERROR(jvp(exp(c), {c}, {c}), "jvp", "training graph");
}

}  // namespace
}  // namespace weft::test
