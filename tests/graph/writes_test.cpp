// A parameter that is written to never gives a stale result.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using functional::_1;
using Write = std::function<void(const Expr&)>;

/// Each sets the one parameter "w", of shape {1, 2}, to tens.
std::vector<Write> waysToWrite() {
  std::vector<Write> ways = {
      [](const Expr& w) { w->val()->set(10.f); },
      [](const Expr& w) { w->val()->set(Floats{10, 10}); },
      [](const Expr& w) { w->val()->subtensor(0, 2)->set(10.f); },
      [](const Expr& w) { Element(_1 = _1 * 0 + 10, w->val()); },
      [](const Expr& w) { w->graph()->params()->vals()->set(10.f); },
      [](const Expr& w) { w->graph()->load({io::fromVector(Floats{10, 10}, "w")}); }};
  if (!testsGpu()) ways.emplace_back([](const Expr& w) { std::fill_n(w->val()->data(), 2, 10.f); });
  return ways;
}

Expr weightOf(const Graph& g) { return g->param("w", {1, 2}, inits::fromValue(3)); }

TEST(Writes, BetweenThePassesAreAnError) {
  for (const Write& write : waysToWrite()) {
    const Graph g = makeGraph();
    const Expr w = weightOf(g);
    const Expr loss = total(w * w);
    g->forward();
    write(w);
    EXPECT_ERROR(g->backward(loss), "\"w\"", "written to");
  }
}

TEST(Writes, BeforeTheForwardPassCount) {
  for (const Write& write : waysToWrite()) {
    const Graph g = makeGraph();
    const Expr w = weightOf(g);
    g->backward(total(w * w));
    write(w);
    g->backward(total(w * w));
    EXPECT_VALUES(w->grad(), {20, 20});
  }
}

TEST(Writes, OfAnotherParameterDoNoHarm) {
  const Graph g = makeGraph();
  const Expr other = g->param("other", {1}, inits::ones());
  const Expr loss = total(square(weightOf(g)));
  g->forward();
  other->val()->set(5.f);
  g->backward(loss);
  EXPECT_VALUES(weightOf(g)->grad(), {6, 6});
}

TEST(Writes, ReachWhatAnInferenceGraphHasKept) {
  for (const Write& write : waysToWrite()) {
    for (const char* type : {"float32", "float16"}) {
      const Graph g = makeGraph({.inference = true});
      g->getBackend()->setGemmType(type);
      const auto result = [&] {
        g->clear();
        return run(dot(g->ones({1, 1}), weightOf(g)) + dot(g->ones({1, 1}), weightOf(g) * 2));
      };
      EXPECT_VALUES(result(), {9, 9});
      write(weightOf(g));
      EXPECT_VALUES(result(), {30, 30});
    }
  }
}

TEST(Writes, ThroughAPointerThatWasTakenEarlierAreSeen) {
  ONLY_ON_THE_CPU("it writes through a pointer");
  const Graph g = makeGraph({.inference = true});
  run(weightOf(g));
  float* values = weightOf(g)->val()->data();
  for (const float value : {1.f, 2.f}) {
    values[1] = value;
    g->clear();
    EXPECT_VALUES(run(-weightOf(g)), {-3, -value});
  }
}

TEST(Writes, ShowInTensorsAndViewsWhateverIsMadeLater) {
  const Graph g = makeGraph();
  const Expr w = weightOf(g);
  const Expr view = reshape(w, {2, 1});
  g->forward();
  const Tensor whole = w->val();
  const Tensor part = whole->subtensor(1, 1);
  for (int i = 0; i < 20; ++i) run(g->param(std::to_string(i), {5000}, inits::ones()));
  g->params()->vals()->set(4.f);
  EXPECT_VALUES(whole, {4, 4});
  EXPECT_VALUES(view, {4, 4});
  part->set(5.f);
  EXPECT_VALUES(w, {4, 5});
}

}  // namespace
}  // namespace weft::test
