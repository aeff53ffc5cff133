// Setting up a graph; its parameters and constants.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

std::vector<std::string> namesOf(const Ptr<Parameters>& set) {
  std::vector<std::string> names;
  for (const Expr& parameter : *set) names.push_back(parameter->name());
  return names;
}

TEST(SettingUp, SetDeviceComesFirstAndOnlyOnce) {
  static_assert(!std::is_move_constructible_v<ExpressionGraph> &&
                std::has_virtual_destructor_v<ExpressionGraph>);
  const auto g = New<ExpressionGraph>();
  EXPECT_EQ(g->shared_from_this(), g);
  EXPECT_ERROR(g->ones({1}), "setDevice");
  EXPECT_ERROR(g->param("w", {1}, inits::ones()), "setDevice");
  EXPECT_ERROR(g->reserveWorkspaceMB(1), "setDevice");
  EXPECT_ERROR(g->allocator(), "setDevice");
  EXPECT_ERROR(g->setDevice({1000, DeviceType::gpu}));
  g->setDevice({1000, DeviceType::cpu});
  g->setDevice(CPU1);
  EXPECT_EQ(g->getDeviceId().no, 1000);
  EXPECT_EQ(g->getBackend()->getDeviceId(), g->getDeviceId());
  EXPECT_EQ(g->params()->size(), 0);
  EXPECT_FALSE(g->isInference() || g->isCheckpointing() || g->getThrowNaN());
}

using Params = GraphTest;

TEST_F(Params, AreMadeOnceAndFoundByName) {
  EXPECT_FALSE(g->get("w"));
  const Expr w = g->param("w", {2}, inits::ones());
  EXPECT_EQ(w->name(), "w");
  EXPECT_FALSE(w->val());
  EXPECT_EQ(g->param("w", {2}, inits::fromVector(Floats(9)), true), w);
  EXPECT_FALSE(w->trainable());
  EXPECT_EQ(g->param("w", {2}, nullptr), w);
  EXPECT_TRUE(w->trainable());
  EXPECT_VALUES(run(w), {1, 1});
  EXPECT_ERROR(g->param("w", {1, 2}, inits::ones(), true), "w", "[2]", "[1, 2]");
  EXPECT_TRUE(w->trainable());
  EXPECT_ERROR(g->param("v", {-1}, inits::ones()));
  EXPECT_FALSE(g->get("v"));
}

TEST_F(Params, OutliveClearAndTakeWrites) {
  backprop(square(g->param("w", {2}, inits::fromValue(3))));
  g->clear();
  const Expr w = g->get("w");
  EXPECT_VALUES(w->grad(), {6, 6});
  w->val()->set(0, 5);
  backprop(square(w));
  EXPECT_VALUES(w->grad(), {10, 6});
}

TEST_F(Params, ClearedBeforeTheirFirstForwardStillGetAValue) {
  g->param("w", {2}, inits::fromValue(3));
  g->clear();
  EXPECT_VALUES(run(g->get("w") + 1), {4, 4});
}

TEST_F(Params, MayBeAddedAtAnyTime) {
  const Expr m = g->param("m", {2}, inits::fromValue(3));
  backprop(square(m));
  const Expr square = m * m;
  const Expr view = reshape(m, {1, 2});
  g->forward();
  const Expr a = g->param("a", {5000}, inits::fromValue(2));
  const Expr root = sum(square * view, -1) + sum(a);
  g->forward();
  g->backward(false);
  EXPECT_VALUES(root, {10054});
  EXPECT_VALUES(m->grad(), {33, 33});
  EXPECT_VALUES(a->grad(), Floats(5000, 1));
  EXPECT_VALUES(view, {3, 3});
}

// Moving the others each time would make the cost quadratic.
TEST_F(Params, StayWhereTheyAreWhenMoreAreMade) {
  const Expr first = param({1, 2});
  backprop(square(first));
  const auto places = [&] {
    return std::pair(first->val()->memory()->data(), first->grad()->memory()->data());
  };
  const auto before = places();
  for (int i = 0; i < 100; ++i) {
    g->clear();
    backprop(square(randomParam({1000})));
    ASSERT_EQ(places(), before);
  }
}

TEST_F(Params, LiveInNamespacesThatDoNotNest) {
  g->switchParams("outer");
  const Expr outer = g->param("w", {1}, inits::ones());
  g->switchParams("inner");
  EXPECT_FALSE(g->get("w"));
  EXPECT_EQ(g->param("w", {2}, inits::ones())->name(), "inner::w");
  g->switchParams("");
  EXPECT_FALSE(g->get("w"));
  EXPECT_EQ(g->get("outer::w"), outer);
}

TEST_F(Params, CannotBeCreatedWhileReloaded) {
  const Expr old = g->param("old", {1}, inits::ones());
  g->setReloaded(true);
  EXPECT_EQ(g->param("old", {1}, inits::ones()), old);
  EXPECT_ERROR(g->param("fresh", {1}, inits::ones()), "fresh");
  g->setReloaded(false);
  EXPECT_TRUE(g->param("fresh", {1}, inits::ones()));
}

TEST_F(Params, HaveOneSetPerType) {
  const Expr half = g->param("half", {1}, inits::ones(), Type::float16);
  const Expr single = g->param("single", {1}, inits::ones());
  EXPECT_EQ(g->param("half", {1}, inits::ones()), half);
  EXPECT_ERROR(g->param("half", {1}, inits::ones(), Type::float32), "half", "float16");
  EXPECT_EQ(g->get("half", Type::float16), half);
  EXPECT_EQ(g->params(Type::float16)->get("half"), half);
  EXPECT_FALSE(g->params(Type::float32)->get("half"));
  EXPECT_ERROR(g->params());
  EXPECT_ERROR(g->params(Type::int8), "int8");
}

TEST_F(Params, FollowTheDefaultElementType) {
  EXPECT_EQ(g->getDefaultElementType(), Type::float32);
  g->setDefaultElementType(Type::float16);
  EXPECT_EQ(g->params(), g->params(Type::float16));
  for (const Expr& leaf : {g->param("w", {1}, inits::ones()), g->constant({1}, inits::ones()),
                           g->zeros({1}), g->ones({1}), g->dropoutMask(0.5f, {1})}) {
    EXPECT_EQ(leaf->value_type(), Type::float16);
  }
  g->setDefaultElementType(Type::float16);
  EXPECT_ERROR(g->setDefaultElementType(Type::float32));
}

TEST_F(Params, ShareOneAlignedBufferInNameOrder) {
  const Expr b = g->param("b", {3}, inits::fromValue(2));
  const Expr a = g->param("a", {65}, inits::fromValue(1));
  backprop(sum(a) * 3 + sum(b) * 4);
  const Ptr<Parameters> set = g->params();
  EXPECT_EQ(namesOf(set), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(set->getMap().at("b"), b);

  const auto buffer = [&](float first, float second) {
    Floats values(set->vals()->size());
    std::fill_n(values.begin(), 65, first);
    std::fill_n(values.begin() + 128, 3, second);
    return values;
  };
  ASSERT_GE(set->vals()->size(), 131);
  EXPECT_EQ(set->vals()->shape()[0], 1);
  EXPECT_VALUES(set->vals(), buffer(1, 2), kExact);
  EXPECT_VALUES(set->grads(), buffer(3, 4), kExact);
  EXPECT_EQ(b->val()->data(), set->vals()->data() + 128);
  EXPECT_EQ(b->grad()->data(), set->grads()->data() + 128);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(a->val()->data()) % 256, 0);
  set->set_zero_adjoint();
  EXPECT_VALUES(b->grad(), {0, 0, 0});
}

TEST_F(Params, CanBeAllocatedAndForgottenByHand) {
  const Expr w = g->param("w", {3}, inits::ones());
  g->params()->allocateForward();
  g->params()->allocateBackward();
  EXPECT_TRUE(w->val() && w->grad());
  EXPECT_VALUES(run(w), {1, 1, 1});
  g->clear();
  g->params()->clear();
  EXPECT_FALSE(g->get("w"));
  EXPECT_VALUES(run(g->param("w", {1}, inits::zeros())), {0});
}

TEST_F(Params, CopyParamsCreatesAndOverwrites) {
  const Graph from = makeGraph();
  from->param("both", {2}, inits::fromValue(1));
  from->param("new", {1}, inits::fromValue(2));
  from->forward();
  const Expr both = g->param("both", {2}, inits::zeros());
  const Expr own = g->param("own", {1}, inits::fromValue(3));
  g->copyParams(from);
  from->get("new")->val()->set(9);
  EXPECT_VALUES(both, {1, 1});
  EXPECT_VALUES(g->get("new"), {2});
  EXPECT_VALUES(own, {3});

  const Graph mismatched = makeGraph();
  mismatched->param("both", {3}, inits::zeros());
  EXPECT_ERROR(mismatched->copyParams(from), "both");
}

using Constants = GraphTest;

TEST_F(Constants, HaveShortForms) {
  EXPECT_VALUES(run(g->zeros({2}, Type::int8)), {0, 0});
  EXPECT_VALUES(run(g->ones({2})), {1, 1});
  EXPECT_NEAR(meanOf(run(g->dropoutMask(0.5f, {10'000}, Type::float16))), 1, 0.05);
  const Expr flat = g->indices({4, 5});
  EXPECT_EQ(flat->value_type(), Type::uint32);
  EXPECT_EQ(flat->shape(), Shape({2}));
  EXPECT_VALUES(run(flat), {4, 5});
  const Expr like = g->ones({3, 3, 3});
  EXPECT_EQ(g->indices({0, 1}, like)->shape(), Shape({1, 1, 2}));
  EXPECT_EQ(g->indices({0, 1}, like, 1)->shape(), Shape({1, 2, 1}));
  EXPECT_ERROR(g->ones({2, -1}));
  EXPECT_ERROR(run(g->ones({INT_MAX, INT_MAX, INT_MAX})));
}

TEST_F(Constants, GetAGradientOnRequest) {
  const Expr x = constant({1, 2});
  EXPECT_FALSE(x->trainable());
  x->setTrainable(true);
  backprop(square(x));
  EXPECT_VALUES(x->grad(), {2, 4});
}

}  // namespace
}  // namespace weft::test
