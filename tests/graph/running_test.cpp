// forward(), backward() and clear(), and how long nodes and their tensors live.
#include <thread>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Nodes = GraphTest;

TEST_F(Nodes, DescribeThemselvesBeforeTheyRun) {
  const Expr a = g->ones({2, 3});
  const Expr b = randomParam({3});
  const Expr y = a * b;
  EXPECT_EQ(y->shape(), Shape({2, 3}));
  EXPECT_EQ(y->value_type(), Type::float32);
  EXPECT_EQ(y->graph(), g);
  EXPECT_TRUE(y->trainable());
  EXPECT_FALSE(y->val() || y->grad() || y->memoize() || y->getSubtape());
  EXPECT_ERROR(y->scalar());
  EXPECT_EQ(y->children(), (std::vector{a, b}));
  EXPECT_EQ(y->child(1), b);
  EXPECT_ERROR(y->child(2));
  EXPECT_EQ(y->name(), "none");
  y->set_name("product");
  EXPECT_EQ(y->name(), "product");
  EXPECT_TRUE(a->isCheckpoint() && !y->isCheckpoint());
  EXPECT_TRUE(checkpoint(y)->isCheckpoint());
  const auto subtape = New<std::list<Expr>>(1, a);
  y->setSubtape(subtape);
  EXPECT_EQ(y->getSubtape(), subtape);
}

TEST_F(Nodes, AreNumberedFromTheLastClear) {
  for (int step = 0; step < 2; ++step) {
    g->clear();
    const Expr x = g->ones({1});
    const Expr w = g->param("w", {1}, inits::ones());
    g->forward();
    const Expr y = x + w;
    EXPECT_EQ(std::tuple(x->getId(), w->getId(), y->getId()), std::tuple(0, 1, 2));
    y->setId(9);
    EXPECT_EQ(y->getId(), 9);
    EXPECT_VALUES(run(y), {2});
  }
}

using Forward = GraphTest;

TEST_F(Forward, RunsEachNodeOnceInOrderUsedOrNot) {
  std::vector<float> seen;
  const auto note = [&](const Expr& node) { seen.push_back(node->scalar()); };
  const Expr x = g->ones({1});
  callback(x + 1, note);
  callback(x, note);
  EXPECT_TRUE(seen.empty());
  g->forward();
  callback(x + 2, note);
  g->forwardNext();
  g->forward();
  EXPECT_EQ(seen, (Floats{2, 1, 3}));
}

TEST_F(Forward, RunsAGivenList) {
  g->setCheckpointing(true);
  for (const bool finalPass : {false, true}) {
    const Expr x = param({1, 2});
    const Expr y = checkpoint(square(x));
    std::list<Expr> tape{x, y};
    g->forward(tape, finalPass);
    EXPECT_TRUE(tape.empty());
    EXPECT_VALUES(y, {1, 4});
    backprop(y + x);
    EXPECT_VALUES(x->grad(), {3, 5});
  }
}

TEST_F(Forward, MayBeCalledSeveralTimesBeforeOneBackward) {
  const Expr x = param({2, 3});
  Expr y = x;
  for (int step = 0; step < 3; ++step) {
    y = y * x;
    g->forwardNext();
    g->forward();
  }
  g->backward();
  EXPECT_VALUES(x->grad(), {32, 108});
}

TEST_F(Forward, AfterAThrowClearRestoresTheGraph) {
  const Expr w = param({1, 2});
  const auto fail = [](auto&&...) { throw std::logic_error("user code"); };
  const auto fill = [](const Expr& out, const std::vector<Expr>&) { out->val()->set(1); };
  callback(tanh(w), fail) + w;
  EXPECT_THROW(g->forward(), std::logic_error);
  g->clear();
  lambda({tanh(w)}, {2}, Type::float32, fill, fail) + w;
  EXPECT_THROW(g->backprop(), std::logic_error);
  g->clear();
  backprop(square(w));
  EXPECT_VALUES(w->grad(), {2, 4});
}

TEST_F(Forward, RestoresTheCallersDenormals) {
  EXPECT_VALUES(run(exp(g->zeros({100'000}))), Floats(100'000, 1));
  const volatile float tiny = std::numeric_limits<float>::min();
  EXPECT_NE(std::bit_cast<uint32_t>(tiny / 2), 0);
}

using Backward = GraphTest;

TEST_F(Backward, NeedsNoHandleOnTheRootAndSumsIt) {
  square(param({2, 2}, {1, 2, 3, 4}));
  g->backprop();
  EXPECT_VALUES(g->get("p0")->grad(), {2, 4, 6, 8});
}

TEST_F(Backward, StoresTheOnesOfAHeldRootOnlyWhenTheyAreRead) {
  constexpr size_t kCount = 1 << 16;
  const Expr root = square(param(Floats(kCount, 3)));
  g->backprop();
  EXPECT_LT(g->allocator()->peak(), 2 * kCount * sizeof(float));
  EXPECT_VALUES(root->grad(), Floats(kCount, 1));
}

TEST_F(Backward, SeveralRootsAreAnErrorThatListsThem) {
  const Expr x = param({1, 2});
  exp(x);
  sin(x);
  EXPECT_ERROR(g->backprop(), "root", "exp", "sin");
  g->clear();
  removeAsRoot(exp(x));
  g->removeAsRoot(sin(x));
  cos(g->ones({1}));
  backprop(x * 3);
  EXPECT_VALUES(x->grad(), {3, 3});
}

TEST_F(Backward, AnyUseStopsANodeBeingARoot) {
  const Expr x = param({1, 5, 3});
  const Expr picked = gather(x, 0, get<1>(sort(exp(x), 0)));
  backprop(picked * gt(sin(x), -2) * stopGradient(x + 1) + 0 * cast(topkIndices(x, 1, 0)));
  EXPECT_VALUES(x->grad(), {4, 2, 6});
}

TEST_F(Backward, ResetsOrAccumulates) {
  const Expr x = param({1, 2});
  const Expr unused = param({1, 2});
  const Expr fixed = g->param("fixed", {2}, inits::ones(), true);
  for (const auto& [reset, want] : {std::pair{false, 1.f}, {false, 2.f}, {true, 1.f}}) {
    g->clear();
    run(x * fixed);
    g->backward(reset);
    EXPECT_VALUES(x->grad(), {want, want});
    EXPECT_VALUES(unused->grad(), {0, 0});
    EXPECT_VALUES(fixed->grad(), {0, 0});
  }
  g->clear();
  backprop(exp(unused));
  EXPECT_VALUES(x->grad(), {0, 0});
}

TEST_F(Backward, CanBeRepeated) {
  const Expr x = param({1, 2});
  backprop(square(x));
  g->backward(false);
  EXPECT_VALUES(x->grad(), {4, 8});
  g->backward();
  EXPECT_VALUES(x->grad(), {2, 4});
}

TEST_F(Backward, WaitsForForward) {
  const Expr x = param({1, 2});
  square(x);
  EXPECT_ERROR(g->backward(), "forward");
}

TEST_F(Backward, ClipsEachNodesCompleteGradient) {
  // Large enough to be fused, if clipping allowed that.
  const Expr x = param(Floats(40'000, 1));
  const Expr y = param(Floats(40'000, 1));
  const Expr inner = x * 0.5f;
  run(plus({(inner * 3) * 10, inner * -5, y * 1.5f, y * 1.25f}));
  g->backward(true, 2);
  EXPECT_VALUES(inner->grad(), Floats(40'000, 1));
  EXPECT_VALUES(x->grad(), Floats(40'000, 0.5));
  EXPECT_VALUES(y->grad(), Floats(40'000, 2));
}

TEST_F(Backward, FindsNoRootOnAnInferenceGraph) {
  const Expr x = param({1, 2});
  g->setInference(true);
  EXPECT_TRUE(g->isInference());
  const Expr y = square(x);
  exp(x);
  g->backprop();
  EXPECT_VALUES(y, {1, 4});
  EXPECT_TRUE(!x->grad() || matches(x->grad(), {0, 0}));
  g->setInference(false);
  g->clear();
  backprop(square(x));
  EXPECT_VALUES(x->grad(), {2, 4});
}

TEST_F(Backward, ReadsFlagsAtThePass) {
  const Expr x = param({1, 2});
  const Expr frozen = param({3, 4});
  const Expr cut = square(x);
  const Expr root = x * frozen + cut;
  frozen->setTrainable(false);
  cut->setTrainable(false);
  g->backprop();
  EXPECT_VALUES(x->grad(), {3, 4});
  EXPECT_VALUES(frozen->grad(), {0, 0});
}

using Lifetimes = GraphTest;

TEST_F(Lifetimes, AHeldNodeKeepsValueAndGradientInsideAnyFusion) {
  const Expr w = g->param("w", {200, 200}, inits::eye(2));
  const Expr product = dot(g->ones({200, 200}), w);
  const Expr biased = product + g->ones({200});
  const Expr flipped = transpose(relu(biased));
  const Expr root = sum(dot(square(flipped), g->ones({200, 1})));
  g->backprop();
  const auto filled = [](float value) { return Floats(40'000, value); };
  EXPECT_VALUES(product, filled(2));
  EXPECT_VALUES(biased, filled(3));
  EXPECT_VALUES(flipped, filled(3));
  for (const Expr& node : {product, biased, flipped}) EXPECT_VALUES(node->grad(), filled(6));
  EXPECT_VALUES(root->grad(), {1});
}

TEST_F(Lifetimes, ViewsShareTheirBasesMemory) {
  const Expr base = param({3, 2}, {1, 2, 3, 4, 5, 6}) * 2;
  const Expr flat = flatten(base);
  const Expr lastRow = slice(base, 0, -1);
  backprop(sum(flat) + sum(lastRow, 1));
  EXPECT_EQ(flat->val()->data(), base->val()->data());
  EXPECT_EQ(lastRow->val()->data(), base->val()->data() + 4);
  EXPECT_VALUES(base->grad(), {1, 1, 1, 1, 2, 2});
  EXPECT_EQ(flat->grad()->data(), base->grad()->data());
  EXPECT_EQ(lastRow->grad()->data(), base->grad()->data() + 4);
}

TEST_F(Lifetimes, AnUnheldInputIsRebuiltOrRefused) {
  const Expr x = param(Floats(40'000, 3));
  const Expr y = square(x + 1) * 2;
  g->forward();
  try {
    EXPECT_VALUES(y->child(0), Floats(40'000, 16));
  } catch (const Error& error) {
    SUCCEED() << error.what();
  }
  g->backward();
  EXPECT_VALUES(x->grad(), Floats(40'000, 16));
}

TEST_F(Lifetimes, ClearEndsAllButParameters) {
  const Expr w = param({1, 2});
  const Expr c = g->ones({2});
  const Expr y = w * c;
  g->backprop();
  const Expr neverRan = exp(c);
  g->clear();
  for (const Expr& old : {c, y, neverRan}) {
    EXPECT_FALSE(old->val() || old->grad());
    EXPECT_EQ(old->shape(), Shape({2}));
    EXPECT_ERROR(old->scalar());
    EXPECT_ERROR(w + old, "clear");
  }
  EXPECT_VALUES(run(w + 1), {2, 3});
}

TEST_F(Lifetimes, NodesOfTwoGraphsDoNotMix) {
  const Graph other = makeGraph();
  EXPECT_ERROR(g->ones({1}) + other->ones({1}), "graph");
  EXPECT_ERROR(concatenate({g->ones({1}), other->param("w", {1}, inits::ones())}), "graph");
}

TEST_F(Lifetimes, HandlesMayOutliveTheirGraph) {
  const Expr w = param({1, 2});
  const Expr y = tanh(w);
  g->backprop();
  const Expr waiting = exp(y);
  const Tensor value = w->val();
  const Weak<ExpressionGraph> watcher = g;
  g.reset();
  EXPECT_TRUE(watcher.expired());
  for (const Expr& node : {w, y, waiting}) {
    EXPECT_FALSE(node->graph());
    EXPECT_FALSE(node->val() || node->grad());
    EXPECT_FALSE(node->label().empty());
    EXPECT_ERROR(node * 2);
  }
  try {
    EXPECT_VALUES(value, {1, 2});
  } catch (const Error& error) {
    SUCCEED() << error.what();
  }
}

TEST(Threads, SeparateGraphsRunAtOnce) {
  const auto train = [](const Graph& g) {
    Floats gradient;
    for (int step = 0; step < 20; ++step) {
      g->clear();
      const Expr w = g->param("w", {100, 100}, inits::glorotUniform());
      backprop(square(tanh(dot(g->constant({300, 100}, inits::normal()), w))));
      gradient = valuesOf(w->grad());
    }
    return gradient;
  };
  const Floats want = train(makeGraph());
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&, g = makeGraph()] { EXPECT_VALUES(train(g), want, kExact); });
  }
}

class DeepGraph : public GraphTest {
 protected:
  /// A million nodes, whose result is `x` again.
  static Expr chain(const Expr& x) {
    Expr y = x;
    for (int i = 0; i < 500'000; ++i) y = y * -1 + 3;
    return y;
  }
};

TEST_F(DeepGraph, AMillionNodesRunBothWays) {
  const Expr x = param({1, 2});
  const Expr y = chain(x);
  g->backprop();
  EXPECT_VALUES(y, {1, 2});
  EXPECT_VALUES(x->grad(), {1, 1});
}

TEST_F(DeepGraph, AMillionNodesAreDroppedWithoutHavingRun) {
  Expr y = chain(g->ones({1}));
  EXPECT_EQ(y->getId(), 1'000'000);
  g.reset();
  y.reset();
}

TEST_F(DeepGraph, ALongStretchIsRecomputedAndDifferentiatedTwice) {
  g->setCheckpointing(true);
  const Expr x = param(Floats{3});
  Expr y = x;
  for (int i = 0; i < 100'000; ++i) y = abs(y);
  backprop(grad(square(checkpoint(y)), {x})[0] * x);
  EXPECT_VALUES(x->grad(), {12});
}

}  // namespace
}  // namespace weft::test
