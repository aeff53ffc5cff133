#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using CustomGradient = GraphTest;

Expr cubeWithOwnRule(const Expr& x) {
  return customGradient(x * x * x, {x},
                        [x](const Expr& dy) { return std::vector{dy * x * x * 3}; });
}

TEST_F(CustomGradient, AgreesWithFiniteDifferencesAndHasASecondDerivative) {
  const Expr x = param({1, 2});
  EXPECT_VALUES(run(grad(grad(cubeWithOwnRule(x), {x})[0], {x})[0]), {6, 12});
  const GradientCheckResult result =
      checkGradients(g, [&] { return sumAll(sin(cubeWithOwnRule(x * 0.5) + x)); });
  EXPECT_TRUE(result) << result.toString();
}

TEST_F(CustomGradient, OneShareMayServeSeveralInputs) {
  const Expr a = param({1, 2}), b = param({3, 4}), c = param({5, 6});
  const Expr y = customGradient(a + b + c, {a, b, c}, [c](const Expr& dy) {
    const Expr share = dy * c;
    return std::vector<Expr>{share, share, nullptr};
  });
  g->backward(y + a * a);
  EXPECT_VALUES(y, {9, 12});
  EXPECT_VALUES(a->grad(), {7, 10});
  EXPECT_VALUES(b->grad(), {5, 6});
  EXPECT_VALUES(c->grad(), {0, 0});
}

TEST_F(CustomGradient, ARuleMayDropTheBaseOfAView) {
  const Expr x = param({1, 2});
  Expr base = x * 3;
  const Expr y = customGradient(x * 2, {x}, [&](const Expr& dy) {
    base.reset();
    return std::vector{dy};
  });
  const Expr view = reshape(base, {1, 2});
  g->backward(y + view * 5);
  EXPECT_VALUES(view->grad(), {5, 5});
  EXPECT_VALUES(x->grad(), {16, 16});
}

TEST_F(CustomGradient, MisuseIsAnError) {
  const Expr x = param({1, 2}), other = param({3, 4});
  const auto differentiate = [&](const GradientRule& rule) {
    g->clear();
    g->backward(customGradient(x * 2, {x}, rule));
  };
  using Exprs = std::vector<Expr>;
  EXPECT_ERROR(customGradient(x * other, {x}, [](Expr dy) { return Exprs{dy}; }), "an input");
  EXPECT_ERROR(differentiate(nullptr), "empty");
  EXPECT_ERROR(differentiate([](Expr) { return Exprs{}; }), "0 gradients for 1");
  EXPECT_ERROR(differentiate([](Expr dy) { return Exprs{sumAll(dy)}; }), "[2]", "[1]");
  EXPECT_ERROR(differentiate([&](Expr dy) { return Exprs{dy * param({1, 1})}; }), "create");
  EXPECT_ERROR(differentiate([&](Expr dy) { return grad(dy * x, {x}); }), "running");
  EXPECT_ERROR(differentiate([&](Expr dy) { return g->forward(), Exprs{dy}; }), "running");
}

}  // namespace
}  // namespace weft::test
