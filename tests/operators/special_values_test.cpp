// Infinities, NaN, huge inputs, kinks and ties.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class SpecialValues : public InstructionSetTest {
 protected:
  /// The gradient of the sum of `f` at `values`.
  Floats slopes(const Floats& values, const std::function<Expr(const Expr&)>& f) {
    const Expr x = param(values);
    backprop(f(x));
    return valuesOf(x->grad());
  }
};

#define SLOPES(expression, ...) slopes(__VA_ARGS__, [&](const Expr& x) { return expression; })

TEST_P(SpecialValues, FollowIeee) {
  const Expr x = constant({0, -1, 100, kInf, -kInf, kNaN});
  EXPECT_VALUES(run(exp(x)), {1, 0.36787944, kInf, kInf, 0, kNaN});
  EXPECT_VALUES(run(log(x)), {-kInf, kNaN, 4.6051702, kInf, kNaN, kNaN});
  EXPECT_VALUES(run(sqrt(x)), {0, kNaN, 10, kInf, kNaN, kNaN});
  EXPECT_VALUES(run(tanh(x)), {0, -0.76159416, 1, 1, -1, kNaN});
  EXPECT_VALUES(run(sigmoid(x)), {0.5, 0.26894142, 1, 1, 0, kNaN});
  EXPECT_VALUES(run(sin(x)), {0, -0.84147098, -0.50636564, kNaN, kNaN, kNaN});
  EXPECT_VALUES(run(1 / x), {kInf, -1, 0.01, 0, 0, kNaN});
}

TEST_P(SpecialValues, NaNSpreads) {
  // Long enough to fill whole vectors and leave a tail.
  for (const int position : {0, 5, 36}) {
    Floats values(37, 1);
    values[position] = kNaN;
    const Expr x = constant(values);
    const Expr zero = g->zeros({1});
    int line = 0;
    for (const Expr& y : {abs(x), prelu(x), swish(x), gelu(x), geluErf(x), clip(x, 2), cos(x),
                          pow(x, 2), maximum(x, zero), maximum(zero, x), minimum(x, zero),
                          minimum(zero, x), logaddexp(x, zero), logaddexp(zero, x), softmax(x),
                          logsoftmax(x), layerNorm(x), rmsNorm(x), cumsum(x, 0)}) {
      EXPECT_TRUE(std::isnan(run(y)[position])) << y->type() << ", number " << line++;
    }
    for (const Expr& y : {sum(x), max(x, 0), min(x, 0), prod(x, 0), logsumexp(x, 0), var(x, 0),
                          cross_entropy(x, g->indices({1}))}) {
      EXPECT_VALUES(run(y), {kNaN}) << y->type();
    }
  }
}

TEST_P(SpecialValues, OnlyNeIsTrueOfNaN) {
  const Expr x = constant({kNaN, 1, kNaN});
  const Expr y = constant({1, kNaN, kNaN});
  EXPECT_VALUES(run(plus({lt(x, y), le(x, y), eq(x, y), ge(x, y), gt(x, y)})), {0, 0, 0});
  EXPECT_VALUES(run(ne(x, y)), {1, 1, 1});
}

TEST_P(SpecialValues, HugeInputsDoNotOverflow) {
  const Floats huge{1e4, -1e4};
  const Expr x = constant(huge);
  EXPECT_VALUES(run(softmax(x)), {1, 0});
  EXPECT_VALUES(run(logsoftmax(x)), {0, -2e4});
  EXPECT_VALUES(run(logsumexp(x, 0)), {1e4});
  EXPECT_VALUES(run(logcumsumexp(x, 0, true)), {1e4, -1e4});
  EXPECT_VALUES(run(logaddexp(x, -x)), {1e4, 1e4});
  EXPECT_VALUES(run(cross_entropy(x, g->indices({1}))), {2e4});
  EXPECT_VALUES(run(unlikelihood(x, g->indices({0}))), {2e4});
  g->clear();
  EXPECT_VALUES(SLOPES(sigmoid(x) + tanh(x), huge), {0, 0});
  EXPECT_VALUES(SLOPES(swish(x) + gelu(x) + geluErf(x), huge), {3, 0});
  EXPECT_VALUES(SLOPES(logsumexp(x, 0), huge), {1, 0});
  EXPECT_VALUES(SLOPES(logcumsumexp(x, 0, true), huge), {1, 1});
  EXPECT_VALUES(SLOPES(logaddexp(x, g->zeros({1})), huge), {1, 0});
  EXPECT_VALUES(SLOPES(cross_entropy(x, g->indices({1})), huge), {1, -1});
}

TEST_P(SpecialValues, MinusInfinityAddsNothing) {
  const Expr x = constant({-kInf, 0, 0});
  const Expr none = constant({-kInf, -kInf});
  EXPECT_VALUES(run(softmax(x)), {0, 0.5, 0.5});
  EXPECT_VALUES(run(logsoftmax(x)), {-kInf, -0.6931472, -0.6931472});
  EXPECT_VALUES(run(sparsemax(x)), {0, 0.5, 0.5});
  EXPECT_VALUES(run(logsumexp(x, 0)), {0.6931472});
  EXPECT_VALUES(run(logcumsumexp(x, 0)), {-kInf, 0, 0.6931472});
  EXPECT_VALUES(run(cross_entropy(x, g->indices({1}))), {0.6931472});
  EXPECT_VALUES(run(logsumexp(none, 0)), {-kInf});
  EXPECT_VALUES(run(logaddexp(none, none)), {-kInf, -kInf});
  EXPECT_VALUES(run(max(none, 0)), {-kInf});
  EXPECT_VALUES(run(min(-none, 0)), {kInf});
  g->clear();
  EXPECT_VALUES(SLOPES(logsumexp(x, 0), {-kInf, 0, 0}), {0, 0.5, 0.5});
  EXPECT_VALUES(SLOPES(cross_entropy(x, g->indices({1})), {-kInf, 0, 0}), {0, -0.5, 0.5});
  EXPECT_VALUES(SLOPES(logcumsumexp(x, 0, false, true), {0, 0, 0}), {1.5, 0.5, 0});
}

TEST_P(SpecialValues, AWhollyMaskedRowIsUniform) {
  const Expr mask = param({2, 4}, {0, 0, 0, 0, 1, 0, 0, 1});
  const Expr y = softmax(param({2, 4}, {1, 2, 3, 4, 0, 50, 0, 0}), mask);
  backprop(y, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_VALUES(y, {0.25, 0.25, 0.25, 0.25, 0.5, 0, 0, 0.5}, kExact);
  EXPECT_VALUES(mask->grad(), Floats(8, 0), kExact);
}

TEST_P(SpecialValues, NormsStayAccurateFarFromZero) {
  const Floats spread = randomFloats(515, 1);
  const Expr near = constant(spread);
  const Expr far = constant(addScaled(Floats(spread.size(), 100), spread));
  EXPECT_VALUES(run(layerNorm(far)), run(layerNorm(near)), {0, 1e-4});
  EXPECT_VALUES(run(var(far, 0)), run(var(near, 0)), {1e-4, 0});
  EXPECT_VALUES(run(layerNorm(g->zeros({4})) + rmsNorm(g->zeros({4}))), {0, 0, 0, 0});
}

TEST_P(SpecialValues, GradientsAtKinks) {
  EXPECT_VALUES(SLOPES(abs(x), {-1, 0, 1}), {-1, 0, 1});
  EXPECT_VALUES(SLOPES(relu(x), {-1, 0, 1}), {0, 0, 1});
  EXPECT_VALUES(SLOPES(prelu(x, 0.5f), {-1, 0, 1}), {0.5, 0.5, 1});
  EXPECT_VALUES(SLOPES(clip(x, 1), {-2, -1, 0, 1, 2}), {0, 0, 1, 0, 0});
  EXPECT_VALUES(SLOPES(sqrt(x), {0, 4}), {kInf, 0.25});
  EXPECT_VALUES(SLOPES(weft::std(x, 0), {3, 3}), {0, 0});
  EXPECT_VALUES(SLOPES(prod(x, 0), {2, 0, 3}), {0, 6, 0});
  EXPECT_VALUES(SLOPES(prod(x, 0), {2, 0, 0}), {0, 0, 0});
}

TEST_P(SpecialValues, GradientsAtTies) {
  const auto ones = [&] { return g->ones({1}); };
  EXPECT_VALUES(SLOPES(maximum(x, ones()) + minimum(x, ones()), {1}), {0});
  EXPECT_VALUES(SLOPES(maximum(ones(), x) + minimum(ones(), x), {1}), {2});
  EXPECT_VALUES(SLOPES(plus({maximum(x, 1), maximum(1, x), minimum(x, 1), minimum(1, x)}), {1}),
                {4});
  EXPECT_VALUES(SLOPES(max(x, 0), {2, 1, 2}), {0.5, 0, 0.5});
  EXPECT_VALUES(SLOPES(min(x, 0), {1, 1, 1, 1}), {0.25, 0.25, 0.25, 0.25});
  EXPECT_VALUES(SLOPES(topkValues(x, 2, 0), {1, 5, 5, 5}), {0, 1, 1, 0});
  EXPECT_VALUES(SLOPES(max_pooling(reshape(x, {1, 1, 2, 2}), 2, 2), {1, 5, 5, 5}), {0, 1, 0, 0});
  EXPECT_VALUES(
      SLOPES(pooling_with_masking(reshape(x, {1, 1, 3}), g->ones({1, 1, 3}), 3), {1, 5, 5}),
      {0, 1, 0});
}

TEST_P(SpecialValues, PowIsATruePower) {
  const Expr base = param({-2, -2, 0, 0, 0, 3});
  const Expr exponent = param({3, 2, 0, 2, 1, 0});
  const Expr y = pow(base, exponent);
  backprop(y);
  EXPECT_VALUES(y, {-8, 4, 1, 0, 0, 1});
  EXPECT_VALUES(base->grad(), {12, -4, 0, 0, 1, 0});
  EXPECT_VALUES(exponent->grad(), {kNaN, kNaN, 0, 0, 0, 1.0986123});
  EXPECT_VALUES(run(pow(constant({-2, 4}), 0.5f)), {kNaN, 2});
}

ON_EACH_INSTRUCTION_SET(SpecialValues);

}  // namespace
}  // namespace weft::test
