// Captured steps whose inputs change shape. The oracle is the same step, built and run anew.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Exprs = std::vector<Expr>;
using BoundedPlans = GraphTest;

/// Has means over the rows and a node for each position, so no padding could stand in for it.
Expr recurrentLoss(const Exprs& in) {
  const Graph g = in[0]->graph();
  const Expr w = g->param("w", {5, 5}, inits::glorotUniform());
  Expr h = slice(in[0], 1, 0);
  for (int t = 1; t < in[0]->shape()[1]; ++t)
    h = dropout(tanh(dot(h - mean(h, 0), w) + slice(in[0], 1, t)), 0.2f);
  const Expr loss = mean(cross_entropy(dot(flatten_2d(h), w), in[1]), 0);
  g->backward(loss);
  return loss;
}

Floats trainedOnChangingShapes(bool captures) {
  using functional::_1, functional::_2;
  const Graph g = makeGraph();
  std::optional<BoundedPlan<Expr>> plan;
  if (captures)
    plan.emplace(g, Exprs{g->zeros({9, 6, 5}), g->zeros({9}, Type::uint32)}, recurrentLoss);
  Floats seen;
  for (const auto& [rows, length] : {std::pair(4, 3), {9, 6}, {1, 1}, {4, 3}, {4, 5}, {9, 6}}) {
    const Shape shape{rows, length, 5};
    const Floats batch = randomFloats(shape, seen.size());
    const Indices labels = randomIndices(rows, seen.size(), 5);
    g->clear();
    Expr loss;
    if (plan) {
      plan->input(0, shape)->set(batch);
      plan->input(1, {rows})->set(labels);
      loss = plan->run();
    } else {
      loss = recurrentLoss({g->constant(shape, inits::fromVector(batch)), g->indices(labels)});
    }
    seen.push_back(loss->scalar());
    const Expr w = g->get("w");
    Element(_1 -= 0.1f * _2, w->val(), w->grad());
  }
  std::ranges::copy(valuesOf(g->get("w")), std::back_inserter(seen));
  return seen;
}

TEST_F(BoundedPlans, TrainToTheSameBitsAsRowsAndLengthsChange) {
  EXPECT_VALUES(trainedOnChangingShapes(true), trainedOnChangingShapes(false), kExact);
}

TEST_F(BoundedPlans, CaptureEachShapeOnceAndWithTheSwitchesOfTheFirstCapture) {
  std::vector<bool> calls;
  BoundedPlan plan(g, {g->zeros({3})}, [&](const Exprs&) { calls.push_back(g->isTraining()); });
  g->setTraining(false);
  for (const int rows : {3, 2, 3, 0, 2}) {
    plan.input(0, {rows});
    plan.run();
  }
  EXPECT_EQ(calls, std::vector(3, true));
  EXPECT_FALSE(g->isTraining());
}

TEST_F(BoundedPlans, NeverShowTheResultOfOtherShapes) {
  BoundedPlan plan(g, {g->zeros({3})}, [](const Exprs& in) { return sum(in[0], 0); });
  plan.input(0, {2})->set(Floats{1, 2});
  const Expr ofTwo = plan.run();
  const Expr waiting = ofTwo * 10;
  plan.input(0, {3})->set(Floats{4, 5, 6});
  EXPECT_VALUES(plan.run(), {15});
  EXPECT_VALUES(waiting, {30});
  EXPECT_ERROR(ofTwo->val(), "no value until its plan has run");
}

TEST_F(BoundedPlans, GiveAnInputItsGradient) {
  const Expr bound = g->zeros({3});
  bound->setTrainable(true);
  BoundedPlan plan(g, {bound}, [&](const Exprs& in) {
    g->backward(square(in[0]));
    return in[0];
  });
  plan.input(0, {2})->set(Floats{1, 2});
  EXPECT_VALUES(plan.run()->grad(), {2, 4});
}

TEST_F(BoundedPlans, DropThePlansThatRanLongestAgoWhenTheyGrowLarge) {
  ONLY_ON_THE_CPU("it would only take long");
  int captures = 0;
  BoundedPlan plan(g, {g->ones({8})}, [&](const Exprs& in) {
    ++captures;
    return g->ones({25 << 20}) * sum(in[0], 0);  // with its constant, 200 MB
  });
  for (const int rows : {1, 1, 8, 2, 8, 1}) {
    plan.input(0, {rows});
    EXPECT_EQ(plan.run()->val()->get(0), static_cast<float>(rows));
  }
  EXPECT_EQ(captures, 4);
}

TEST_F(BoundedPlans, TakeTheLengthsOfPackedSequencesAsData) {
  AttentionLayout layout(g, {.sequences = 3, .queries = 8, .keys = 8});
  const auto attend = [](const Expr& x, const AttentionLayout& sequences) {
    return packedAttention(x, x, x, sequences, {.heads = 2, .causal = true});
  };
  BoundedPlan plan(g, {g->zeros({8, 4})}, [&](const Exprs& in) { return attend(in[0], layout); });
  const Floats tokens = randomFloats(20, 1);
  plan.input(0, {5, 4})->set(tokens);
  const Indices tooMany{4, 2};
  layout.set(tooMany, tooMany);
  EXPECT_ERROR(plan.run(), "6 queries", "5 rows");
  for (const Indices& lengths : {Indices{2, 3}, {1, 1, 3}}) {
    layout.set(lengths, lengths);
    const Floats captured = valuesOf(plan.run());
    EXPECT_VALUES(captured, run(attend(constant({5, 4}, tokens), {g, lengths, lengths})), kExact);
  }
}

TEST_F(BoundedPlans, RefuseWhatIsOutOfBoundsAndGoOn) {
  const Expr x = g->zeros({3, 2});
  const auto step = [](const Exprs& in) { return reshape(in[0], {3, 2}) + 1; };
  EXPECT_ERROR(BoundedPlan(g, {x * 2}, step), "not a constant");
  EXPECT_ERROR(BoundedPlan(g, {x, x}, step), "more than one input");
  BoundedPlan plan(g, {x}, step);
  EXPECT_ERROR(plan.input(1, {3, 2}), "has 1 inputs");
  EXPECT_ERROR(plan.input(0, {2, 3}), "[2, 3]", "[3, 2]");
  EXPECT_ERROR(plan.input(0, {3}), "not within");
  plan.input(0, {2, 2});
  EXPECT_ERROR(plan.run(), "reshape");
  plan.input(0, {3, 2})->set(1);
  EXPECT_VALUES(plan.run(), Floats(6, 2));
}

}  // namespace
}  // namespace weft::test
