// grad and checkGradients. The operators' case table checks each second derivative.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using functional::_1, functional::_2;

using Grad = GraphTest;

TEST_F(Grad, GivesExpressionsForAnyNode) {
  const Expr x = param({1, 2});
  const Expr c = constant({3, 4});
  const Expr inner = x * c;
  const std::vector<Expr> slopes = grad(square(inner), {x, inner, c, param({5, 5, 5})});
  EXPECT_VALUES(run(slopes[0]), {18, 64});
  EXPECT_VALUES(slopes[1], {6, 16});
  EXPECT_VALUES(slopes[2], {6, 32});
  EXPECT_VALUES(slopes[3], {0, 0, 0});
  EXPECT_VALUES(run(grad(x, {x})[0]), {1, 1});
}

TEST_F(Grad, AWatchIsCalledAsSoonAsItsGradientsAreWhole) {
  const Expr unused = g->param("unused", {1}, inits::ones());
  g->forward();
  g->clear();
  const Expr first = param({2});
  const Expr inner = square(first) + first;
  const Expr last = param({3});
  Floats seen;
  const auto note = [&](const Expr& parameter) {
    return [&, parameter] { seen.push_back(parameter->grad()->scalar()); };
  };
  g->backwardWatching(
      inner * last, {{{first, last}, note(first)}, {{last}, note(last)}, {{unused}, note(unused)}});
  EXPECT_EQ(seen, (Floats{0, 6, 15}));
}

TEST_F(Grad, Nests) {
  const Expr x = param({1, 2});
  Expr y = pow(x, 4);
  for (const Floats& want : {Floats{4, 32}, {12, 48}, {24, 48}, {24, 24}, {0, 0}}) {
    y = grad(y, {x})[0];
    EXPECT_VALUES(run(y), want);
  }
}

TEST_F(Grad, GivesAHessianVectorProduct) {
  const Expr x = param({1, 2}, {1, -1});
  const Expr form = dot(dot(x, constant({2, 2}, {1, 2, 3, 4})), x, false, true);
  const Expr product = grad(grad(form, {x})[0] * constant({1, 10}), {x})[0];
  EXPECT_VALUES(run(product), {52, 85});
}

TEST_F(Grad, APenaltyIsTheRootAndTrains) {
  const Expr w = randomParam({3, 4});
  const GradientCheckResult result = checkGradients(g, [&] {
    const Expr x = g->constant({5, 3}, inits::normal());
    return total(square(grad(tanh(dot(x, w)), {x})[0]));
  });
  EXPECT_TRUE(result) << result.toString();
  EXPECT_EQ(result.checked, 12);
}

TEST_F(Grad, LeavesTheRootAloneWhenOnlyLookedAt) {
  const Expr x = param({1, 2});
  const Expr slope = grad(square(x), {x})[0];
  g->backprop();
  EXPECT_VALUES(x->grad(), valuesOf(slope));
}

TEST_F(Grad, WorksAfterForward) {
  const Expr x = param(Floats(40'000, 2));
  const Expr y = square(square(x + 1) - 1);
  g->forward();
  EXPECT_VALUES(run(grad(y, {x})[0]), Floats(40'000, 96));
}

TEST_F(Grad, StopsAtStopGradient) {
  const Expr x = param({1, 2});
  EXPECT_VALUES(run(grad(stopGradient(x) * x, {x})[0]), {1, 2});
}

TEST_F(Grad, RefusesWhatItCannotDifferentiate) {
  const Expr x = randomParam({2, 4});
  const auto nothing = [](auto&&...) {};
  const auto twice = [&](const Expr& y) { backprop(square(grad(square(y), {x})[0])); };
  EXPECT_ERROR(twice(lambda({x}, x->shape(), Type::float32, nothing, nothing)), "lambda");
  g->clear();
  EXPECT_ERROR(grad(nullptr, {x}), "grad", "null");
  EXPECT_ERROR(grad(x, {nullptr}), "grad", "null");
  EXPECT_ERROR(grad(x, {makeGraph()->ones({1})}), "graph");
}

class CheckGradients : public GraphTest {
 protected:
  /// The square, with a backward step that claims the slope `factor * x`.
  static Expr squareByHand(const Expr& x, float factor) {
    return lambda(
        {x}, x->shape(), Type::float32,
        [](const Expr& out, const std::vector<Expr>& in) {
          Element(_1 = _2 * _2, out->val(), in[0]->val());
        },
        [=](const Expr& out, const std::vector<Expr>& in) {
          Add(_1 * _2, factor, in[0]->grad(), out->grad(), in[0]->val());
        });
  }

  const Expr right = g->param("right", {2}, inits::fromVector(Floats{1, 2}));
  const Expr suspect = g->param("suspect", {3}, inits::fromVector(Floats{0, 3, 0}));
};

TEST_F(CheckGradients, PassesARightGradientAndRestoresTheValues) {
  g->param("fixed", {7}, inits::ones(), true);
  const auto result = checkGradients(g, [&] { return sum(right) * squareByHand(suspect, 2); });
  EXPECT_TRUE(result) << result.toString();
  EXPECT_EQ(result.checked, 5);
  EXPECT_VALUES(suspect, {0, 3, 0}, kExact);
}

TEST_F(CheckGradients, PointsAtAWrongOne) {
  const auto build = [&] { return sum(right) + sum(squareByHand(suspect, 2.1f)); };
  const GradientCheckResult result = checkGradients(g, build);
  EXPECT_FALSE(result);
  EXPECT_EQ(result.parameter, "suspect");
  EXPECT_EQ(result.position, 1);
  EXPECT_NEAR(result.analytic, 6.3, 1e-5);
  EXPECT_NEAR(result.numeric, 6, 1e-3);
  EXPECT_TRUE(mentions(result.toString(), {"suspect", "6.3"}));
  EXPECT_TRUE(checkGradients(g, build, {.rtol = 0.1f}));
  EXPECT_FALSE(checkGradients(g, [&] { return squareByHand(suspect, kNaN); }));
}

TEST_F(CheckGradients, RepeatsRandomNumbersAndSamplesLargeParameters) {
  const auto build = [&] { return dropout(tanh(g->param("large", {500}, inits::normal())), 0.5f); };
  const GradientCheckResult result = checkGradients(g, build, {.maxElements = 20});
  EXPECT_TRUE(result) << result.toString();
  EXPECT_EQ(result.checked, 25);
}

using NamedRoot = GraphTest;

TEST_F(NamedRoot, OtherLossesAreOnlyComputed) {
  const Expr x = param({1, 2});
  const Expr loss = square(x);
  const Expr logged = exp(x) + loss;
  g->backward(loss);
  EXPECT_VALUES(x->grad(), {2, 4});
  EXPECT_VALUES(logged, {std::exp(1.f) + 1, std::exp(2.f) + 4});
  g->backward(logged);
  EXPECT_VALUES(x->grad(), {std::exp(1.f) + 2, std::exp(2.f) + 4});
  g->backward(loss);
  g->backward(x, false);
  EXPECT_VALUES(x->grad(), {3, 5});
  EXPECT_ERROR(g->backward(stopGradient(x)), "backward", "nothing that is trainable");
  EXPECT_ERROR(g->backward(Expr()), "backward", "null");
}

TEST(StrictCheck, InFloat64FindsAnErrorThatFloat32Hides) {
  const auto passes = [](Type type, float factor) {
    using functional::_1, functional::_2;
    const Graph g = makeGraph();
    g->setDefaultElementType(type);
    const auto forward = [](const Expr& y, const std::vector<Expr>& x) {
      Element(_1 = sin(_2), y->val(), x[0]->val());
    };
    const auto backward = [=](const Expr& y, const std::vector<Expr>& x) {
      Add(factor * _1 * cos(_2), x[0]->grad(), y->grad(), x[0]->val());
    };
    return checkGradients(g,
                          [&] {
                            return lambda({softmax(g->param("x", {3, 4}, inits::normal()))}, {3, 4},
                                          type, forward, backward) *
                                   g->constant({4}, inits::normal());
                          })
        .passed;
  };
  EXPECT_TRUE(passes(Type::float64, 1));
  EXPECT_TRUE(passes(Type::float32, 1.0001f));
  EXPECT_FALSE(passes(Type::float64, 1.0001f));
}

TEST(StrictCheck, Float64NeedsTheReferenceAndAnEmptyTape) {
  const Graph g = makeGraph();
  g->ones({1});
  EXPECT_ERROR(g->setDefaultElementType(Type::float64), "clear()");
  g->clear();
  g->setDefaultElementType(Type::float64);
  EXPECT_EQ(g->getBackend()->getInstructionSet(), "reference");
  EXPECT_ERROR(g->getBackend()->setInstructionSet("portable"), "float64", "'reference'");
}

}  // namespace
}  // namespace weft::test
