// Places where Marian gives wrong numbers or stops, each reduced to a case that shows it. Faults
// with special values, element types, bad input and the graph are tested with those subjects.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using UnlikeMarian = GraphTest;

TEST_F(UnlikeMarian, GradientsOfVarAndStdDivideByTheExtent) {
  const Expr x = param({1, 3, 1, 3});
  backprop(var(x, 0));
  EXPECT_VALUES(x->grad(), {-0.5, 0.5, -0.5, 0.5});
  backprop(weft::std(x, 0));
  EXPECT_VALUES(x->grad(), {-0.25, 0.25, -0.25, 0.25});
}

TEST_F(UnlikeMarian, NormGradientsAllowUnequalAndZeroGammas) {
  const Expr x = param({1, 2, 4});
  const Expr gamma = param({2, 0, -1});
  EXPECT_TRUE(checkGradients(g, [&] { return layerNorm(x, gamma) * constant({1, 2, 3}); }));
  EXPECT_TRUE(checkGradients(g, [&] { return rmsNorm(x, gamma) * constant({1, 2, 3}); }));
}

TEST_F(UnlikeMarian, ANormOfAConstantTrainsGammaAndBeta) {
  const Expr gamma = param({1, 1});
  const Expr beta = param({0, 0});
  backprop(layerNorm(constant({1, 3}), gamma, beta));
  EXPECT_VALUES(gamma->grad(), {-1, 1});
  EXPECT_VALUES(beta->grad(), {1, 1});
}

TEST_F(UnlikeMarian, AnOperandStretchedOnTwoAxesGetsItsSum) {
  const Expr x = randomParam({2, 1, 3, 1});
  backprop(x * g->constant({2, 5, 3, 2}, inits::range(0.f, 60.f)));
  EXPECT_VALUES(x->grad(), {125, 145, 165, 425, 445, 465});
}

TEST_F(UnlikeMarian, ASharedMatrixOfABatchedProductGetsTheSum) {
  const Expr shared = param({1, 1, 1}, {1});
  const Expr cycled = param({2, 1, 1}, {1, 1});
  const Expr a = constant({4, 1, 1}, {1, 2, 3, 4});
  backprop(bdot(a, shared) + bdot_legacy(a, cycled));
  EXPECT_VALUES(shared->grad(), {10});
  EXPECT_VALUES(cycled->grad(), {4, 6});
}

TEST_F(UnlikeMarian, ATransposedLeftOperandWorksAtAnyRank) {
  const Expr bias = param(Floats{0});
  const Expr a = g->constant({2, 2, 3}, inits::range(0.f, 12.f));
  const Expr y = affine(a, constant({2, 1}, {1, 10}), bias, true);
  backprop(y);
  EXPECT_EQ(y->shape(), Shape({2, 3, 1}));
  EXPECT_VALUES(y, {30, 41, 52, 96, 107, 118});
  EXPECT_VALUES(bias->grad(), {6});
}

TEST_F(UnlikeMarian, OnlyTheWinnerOfAScatterGetsAGradient) {
  const Expr target = param({1, 2, 3});
  const Expr source = param({7, 8});
  const Expr y = scatter(target, 0, g->indices({1, 1}), source);
  backprop(y, {10, 20, 30});
  EXPECT_VALUES(y, {1, 8, 3});
  EXPECT_VALUES(target->grad(), {10, 0, 30});
  EXPECT_VALUES(source->grad(), {0, 20});
}

TEST_F(UnlikeMarian, TopkOrdersTiesByPosition) {
  Floats values(100, 1);
  values[70] = 2;
  EXPECT_VALUES(run(topkIndices(constant(values), 4, 0)), {70, 0, 1, 2});
  EXPECT_VALUES(run(topkIndices(constant(values), 3, 0, false)), {0, 1, 2});
}

TEST_F(UnlikeMarian, ShiftDoesNotLeakIntoTheNextRow) {
  EXPECT_VALUES(run(shift(constant({2, 2}, {1, 2, 3, 4}), {0, 1})), {0, 1, 0, 3});
}

TEST_F(UnlikeMarian, ScansRunAlongTheAskedAxis) {
  const Expr x = param({2, 3}, {1, 2, 3, 4, 5, 6});
  const Expr y = cumsum(x, -1, true, true);
  backprop(y, {1, 10, 100, 2, 20, 200});
  EXPECT_VALUES(y, {5, 3, 0, 11, 6, 0});
  EXPECT_VALUES(x->grad(), {0, 1, 11, 0, 2, 22});
}

TEST_F(UnlikeMarian, ClipGradientClampsOnlyItsOwnPath) {
  const Expr x = param({1, 1});
  const Expr before = x * 100;
  const Expr clipped = clipGradient(x, 2) * constant({5, -1});
  backprop(before + clipped + x * 1000);
  EXPECT_VALUES(x->grad(), {1102, 1099});
}

TEST_F(UnlikeMarian, DropoutReluInplaceLeavesItsInputAlone) {
  const Expr x = param({-1, 2});
  const Expr held = x * 2;
  const Expr mask = constant({1, 0});
  backprop(dropoutReluInplace(x, mask) + dropoutReluInplace(held, mask));
  EXPECT_VALUES(x, {-1, 2});
  EXPECT_VALUES(held, {-2, 4});
}

TEST_F(UnlikeMarian, EveryActivationTakesAList) {
  const Expr a = constant({-3, 1});
  const std::vector terms{a, g->ones({1})};
  EXPECT_VALUES(run(sigmoid(terms)), run(sigmoid(a + 1)));
  EXPECT_VALUES(run(leakyrelu(terms)), {-0.02, 2});
  EXPECT_VALUES(run(prelu(terms, 0.5f)), {-1, 2});
}

TEST_F(UnlikeMarian, SlicesMayRunBackwardsOrStartOffAlignment) {
  const Expr x = g->constant({40}, inits::range(0.f, 40.f));
  EXPECT_VALUES(run(slice(x, 0, Slice(-1, Slice::END, -15))), {39, 24, 9});
  EXPECT_VALUES(run(slice(x, 0, -1)), {39});
  EXPECT_VALUES(run(narrow(x, 0, 3, 33) - narrow(x, 0, 1, 33)), Floats(33, 2));
}

TEST_F(UnlikeMarian, NegativeAxesAndRankEightWork) {
  const Expr x = constant({1, 1, 1, 1, 1, 1, 2, 3}, {1, 2, 3, 4, 5, 6});
  const Expr y = transpose(x, {-1, 1, 2, 3, 4, 5, 0, -2});
  EXPECT_EQ(y->shape(), Shape({3, 1, 1, 1, 1, 1, 1, 2}));
  EXPECT_VALUES(run(y), {1, 4, 2, 5, 3, 6});
  EXPECT_VALUES(run(sum(bdot(y, y, false, true), -8)), {91});
  EXPECT_VALUES(run(layerNorm(y)), {-1, 1, -1, 1, -1, 1});
}

}  // namespace
}  // namespace weft::test
