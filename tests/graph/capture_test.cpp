// Captured steps. The oracle is the same step, built and run anew.
#include <numeric>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using functional::_1, functional::_2;
using Capture = GraphTest;
using CaptureForInference = InferenceTest;

Expr denseLayer(const Expr& x, const std::string& name, int width) {
  const Graph g = x->graph();
  return affine(x, g->param(name, {x->shape()[-1], width}, inits::glorotUniform()),
                g->param(name + " bias", {1, width}, inits::normal()));
}

void descend(const Graph& g) {
  for (const Expr& p : *g->params()) Element(_1 -= 0.1f * _2, p->val(), p->grad());
}

/// The losses of a few updates on changing batches, and the parameters after them.
Floats trainedBy(const std::function<Expr(const Expr&)>& model, const Shape& shape, bool captures) {
  const Graph g = makeGraph();
  Expr x = g->zeros(shape);
  Expr loss;
  const auto step = [&] {
    loss = total(model(x));
    g->backprop();
  };
  Plan plan = captures ? g->capture(step) : Plan();
  Floats seen;
  for (int update = 0; update < 4; ++update) {
    const Floats batch = randomFloats(shape, update);
    if (captures) {
      x->val()->set(batch);
      plan.run();
    } else {
      g->clear();
      x = g->constant(shape, inits::fromVector(batch));
      step();
    }
    seen.push_back(loss->scalar());
    descend(g);
  }
  for (const Expr& p : *g->params()) std::ranges::copy(valuesOf(p), std::back_inserter(seen));
  return seen;
}

void expectTrainsAlike(const std::function<Expr(const Expr&)>& model, const Shape& shape) {
  EXPECT_VALUES(trainedBy(model, shape, true), trainedBy(model, shape, false), kExact);
}

TEST_F(Capture, TrainsToTheSameBitsWithEveryKindOfRandomNumber) {
  expectTrainsAlike(
      [](const Expr& x) {
        const Expr noise = x->graph()->constant(x->shape(), inits::normal(0, 0.1f));
        const Expr h = dropout(tanh(denseLayer(x + noise, "first", 8)), 0.3f);
        const Expr mixed = attention(h, h, h, {.heads = 2, .causal = true, .dropout = 0.2f});
        return cross_entropy(denseLayer(mixed, "second", 3), x->graph()->indices(Indices(12, 1)));
      },
      {2, 6, 5});
}

TEST_F(Capture, TrainsToTheSameBitsThroughARecurrenceAndAConvolution) {
  expectTrainsAlike(
      [](const Expr& x) {
        Expr h = slice(x, 0, 0);
        for (int t = 1; t < 6; ++t) h = tanh(denseLayer(h, "recurrence", 40) + slice(x, 0, t));
        return h;
      },
      {6, 3, 40});
  expectTrainsAlike(
      [](const Expr& x) {
        return square(
                   conv2d(x, x->graph()->param("filters", {4, 3, 3, 3}, inits::normal(0, 0.1f)))) *
               0.01f;
      },
      {2, 3, 8, 8});
}

TEST_F(Capture, TrainsToTheSameBitsThroughADecoderOfImages) {
  expectTrainsAlike(
      [](const Expr& x) {
        const Expr w = x->graph()->param("filters", {6, 4, 3, 3}, inits::normal(0, 0.1f));
        const Expr h = groupNorm(convTranspose2d(x, w, nullptr, {.stride = 2}), 2);
        const Expr y = interpolate(h, {.size = {9, 14}, .mode = Interpolation::linear});
        return square(interpolate(y, {.scale = {2, 0.6}}) - 1) * 0.01f;
      },
      {2, 6, 3, 4});
}

TEST_F(CaptureForInference, ATransposeKeepsWhatItSawBeforeRowsAreWritten) {
  const Expr cache = constant({2, 2}, {1, 2, 3, 4});
  const Expr slot = indices({1}, {0});
  Expr y;
  Plan step = g->capture([&] {
    const Expr before = transpose(cache);
    writeRows(cache, slot, constant({1, 2}, {9, 9}));
    y = dot(constant({1, 2}, {1, 0}), before);
  });
  step.run();
  EXPECT_VALUES(y, {1, 3});
}

TEST_F(Capture, RunsNothingAndDrawsNothingByItself) {
  const Expr w = param({1, 2});
  g->forward();
  const Ptr<RandomGenerator> random = g->getBackend()->getRandomGenerator();
  const uint64_t state = random->getState();
  Expr y;
  Plan step = g->capture([&] {
    y = dropout(w, 0.5f);
    g->backward(y);
  });
  EXPECT_EQ(random->getState(), state);
  EXPECT_ERROR(y->val(), "no value until its plan has run");
  step.run();
  EXPECT_NE(random->getState(), state);
  EXPECT_VALUES(y->grad(), {1, 1});
}

TEST_F(Capture, AddsToTheGradientsOrZeroesThoseThatItDoesNotReach) {
  const Expr a = param({1, 2});
  const Expr b = param({3, 4});
  Plan ofA = g->capture([&] { g->backward(a * 2); });
  Plan addsToB = g->capture([&] { g->backward(b * a, false); });
  ofA.run();
  addsToB.run();
  addsToB.run();
  EXPECT_VALUES(a->grad(), {8, 10});
  EXPECT_VALUES(b->grad(), {2, 4});
  EXPECT_TRUE(b->wasReached());
  ofA.run();
  EXPECT_VALUES(a->grad(), {2, 2});
  EXPECT_VALUES(b->grad(), {0, 0});
  EXPECT_FALSE(b->wasReached());
}

TEST_F(Capture, LastsThroughClearAndOtherPasses) {
  const Expr w = param({1, 2});
  const Expr x = constant({3, 4});
  x->setTrainable(true);
  Expr y;
  Plan step = g->capture([&] { g->backward(y = reshape(square(x) * w, {2, 1})); });
  step.run();
  g->clear();
  EXPECT_VALUES(y, {9, 32});
  backprop(w * x + param({0, 0}));
  g->params()->vals();
  g->params()->grads();
  x->val()->set(Floats{1, -1});
  step.run();
  EXPECT_VALUES(run(y * 2), {2, 4});
  EXPECT_VALUES(x->grad(), {2, -4});
  EXPECT_VALUES(w->grad(), {1, 1});
  step = {};
  EXPECT_VALUES(y, {1, 2});
  g->clear();
  EXPECT_EQ(g->allocator()->available(), g->allocator()->size());
}

TEST_F(Capture, AResultThatViewsAParameterMovesWithIt) {
  const Expr w = param({1, 2});
  Expr view;
  Plan step = g->capture([&] { g->backward(square(view = reshape(w, {2, 1}))); });
  step.run();
  backprop(param({0}), {1});
  step.run();
  g->params()->vals();
  g->params()->grads();
  EXPECT_VALUES(view, {1, 2});
  EXPECT_VALUES(view->grad(), {2, 4});
}

TEST_F(Capture, CallsTheProgramsCodeAtEachRun) {
  const Expr x = constant({1, 2});
  Floats seen;
  float next = 0;
  Expr y;
  Plan step = g->capture([&] {
    const Expr counter =
        g->constant({1}, inits::fromLambda([&](const Tensor& t) { t->set(++next); }));
    y = callback(x * counter, [&](const Expr& value) { seen.push_back(valuesOf(value)[1]); }) + 1;
  });
  for (int i = 0; i < 3; ++i) step.run();
  EXPECT_VALUES(seen, {2, 4, 6});
  EXPECT_VALUES(y, {4, 7});
}

TEST_F(Capture, FollowsAChangeOfTheBackEnd) {
  ONLY_ON_THE_CPU("a GPU has one instruction set");
  const Expr x = randomConstant({700, 64});
  Expr y;
  const auto step = [&] { y = layerNorm(relu(denseLayer(x, "w", 64))); };
  Plan plan = g->capture(step);
  const Expr captured = y;
  for (const std::string& name : testedInstructionSets()) {
    g->getBackend()->setInstructionSet(name);
    plan.run();
    step();
    EXPECT_VALUES(captured, run(y), kExact) << name;
  }
}

TEST_F(Capture, RowCountsAndLengthsAreData) {
  AttentionLayout layout(g, {.sequences = 4, .queries = 12, .keys = 12});
  const Expr x = g->zeros({12, 6});
  const Expr weights = g->zeros({12, 1});
  const auto model = [](const Expr& rows, const AttentionLayout& sequences) {
    const Expr h = denseLayer(rows, "w", 4);
    return sum(square(packedAttention(h, h, h, sequences, {.causal = true}) + h), -1);
  };
  Expr losses;
  Plan step = g->capture([&] { g->backward(losses = model(x, layout) * weights); });
  for (const Indices& lengths : {Indices{3, 4, 2, 3}, Indices{5}, Indices{1, 7}}) {
    const auto rows = static_cast<int>(std::reduce(lengths.begin(), lengths.end()));
    Floats batch = randomFloats(x->shape(), rows);
    Floats isReal(rows, 1);
    isReal.resize(12);
    x->val()->set(batch);
    weights->val()->set(isReal);
    layout.set(lengths, lengths);
    step.run();
    Floats got = valuesOf(losses);
    got.resize(rows);
    const Floats gradient = valuesOf(g->get("w")->grad());

    batch.resize(size_t{6} * rows);
    const Expr unpadded = model(constant({rows, 6}, batch), {g, lengths, lengths});
    g->backward(unpadded);
    EXPECT_VALUES(unpadded, got, kExact);
    EXPECT_VALUES(g->get("w")->grad(), gradient, relativeToLargest(gradient, 1e-6));
  }
}

TEST_F(Capture, ABadIndexFailsOneRunAlone) {
  ONLY_ON_THE_CPU("a GPU reports it later");
  const Expr labels = g->zeros({700}, Type::uint32);
  Expr loss;
  Plan step = g->capture(
      [&] { g->backward(loss = cross_entropy(denseLayer(g->ones({700, 8}), "w", 64), labels)); });
  labels->val()->set(5, 64);
  EXPECT_ERROR(step.run(), "x-ent [700, 1]", "index 64 at position 5");
  EXPECT_ERROR(loss->val(), "no value");
  labels->val()->set(5, 0);
  step.run();
  EXPECT_EQ(valuesOf(loss)[5], valuesOf(loss)[0]);
}

TEST_F(Capture, WhatNoRunCouldRepeatIsAnError) {
  const Expr w = param({1, 2});
  const Expr x = constant({3, 4});
  Expr state = constant({0, 0});
  g->forward();
  const auto refuses = [&](const std::function<void()>& step, const std::string& cause) {
    EXPECT_ERROR(g->capture(step), cause);
  };
  Plan other = g->capture([&] { removeAsRoot(x * 2); });
  refuses([&] { run(w * 2); }, "nothing runs before Plan::run");
  refuses([&] { x->val()->set(1); }, "reads or writes a tensor");
  refuses([&] { removeAsRoot(x * w->val()->get(0)); }, "reads or writes a tensor");
  refuses([&] { g->clear(); }, "cannot call clear()");
  refuses([&] { debug(w * 2); }, "no run could debug");
  refuses([&] { state = state + x; }, "the step replaces");
  refuses([&] { other.run(); }, "capturing");
  refuses([&] { writeRows(g->zeros({2, 2}), g->indices({0}), reshape(x, {1, 2})); },
          "make it again");
  refuses([&] { g->backwardWatching(w * 2, {{{w}, [] {}}}); }, "watches");
  const Expr earlier = w * 3;
  refuses([&] { removeAsRoot(earlier * x); }, "was computed before the step");
  EXPECT_VALUES(run(w + x), {4, 6});
  EXPECT_ERROR(Plan().run(), "empty");
}

TEST_F(Capture, WhatAPlanCannotKnowIsAnError) {
  const Expr w = param({1, 2});
  Expr y;
  Plan step = g->capture([&] { g->backward(y = exp(w * 2) + 1); });
  step.run();
  EXPECT_ERROR(y->child(0)->val(), "was not held");
  EXPECT_ERROR(g->backward(y * 2), "result of a plan");
  g->clear();
  w->setTrainable(false);
  EXPECT_ERROR(step.run(), "frozen", "capture the step again");
  w->setTrainable(true);
  step.run();
  EXPECT_VALUES(w->grad(), {2 * std::exp(2.f), 2 * std::exp(4.f)});
}

TEST_F(Capture, NodesFromBeforeOrFromAFailedCaptureAreNoPartOfTheStep) {
  const Expr x = g->constant({2}, inits::uniform());
  int calls = 0;
  const auto count = [&] { callback(x, [&](const Expr&) { ++calls; }); };
  count();
  EXPECT_ERROR(g->capture([&] { count(), g->clear(); }), "clear()");
  Expr y, fixed;
  Plan step = g->capture([&] { y = x * 2, fixed = g->ones({1}); });
  x->val()->set(Floats{1, 2});
  g->clear();
  step.run();
  EXPECT_VALUES(y, {2, 4});
  EXPECT_VALUES(fixed, {1});
  EXPECT_EQ(calls, 1);
}

TEST_F(Capture, WhatIsBuiltOnAResultSeesTheRunBeforeIt) {
  const Expr x = param({0});
  Expr y;
  Plan step = g->capture([&] { y = x * 2; });
  Plan next = g->capture([&] { removeAsRoot(y + 1); });
  EXPECT_ERROR(next.run(), "no value until its plan has run");
  EXPECT_ERROR(run(y + 1), "no value until its plan has run");
  g->clear();
  Expr sum = g->zeros({1});
  std::vector<Expr> views;
  for (const float value : {1.f, 2.f, 3.f}) {
    x->val()->set(value);
    step.run();
    sum = sum + y;
    views.push_back(stopGradient(y));
  }
  EXPECT_VALUES(run(sum), {12});
  EXPECT_VALUES(run(concatenate(views)), {2, 4, 6});
  EXPECT_ERROR(g->backward(y), "result of a plan");
}

TEST_F(Capture, ACallbackMayDropItsPlanAndAStepMayFreezeAndThaw) {
  const Expr w = param({1, 2});
  const Expr frozen = param({3, 4});
  Plan step;
  step = g->capture([&] {
    frozen->setTrainable(false);
    g->backward(callback(w * frozen, [&](const Expr&) { step = {}; }));
    frozen->setTrainable(true);
  });
  step.run();
  EXPECT_VALUES(w->grad(), {3, 4});
}

TEST_F(Capture, AGradientNoticesThatAPlanHasWrittenRows) {
  const Expr cache = constant({2, 1}, {1, 2});
  Plan step = g->capture([&] { writeRows(cache, g->indices({1, 0}), cache); });
  const Expr loss = cache * param({1});
  step.run();
  EXPECT_VALUES(cache, {2, 1});
  EXPECT_ERROR(g->backward(loss), "has been written to");
}

TEST_F(CaptureForInference, ReadsWeightsThatHaveChangedSinceTheyWerePacked) {
  for (const char* type : {"float32", "int8"}) {
    g->getBackend()->setGemmType(type);
    const Expr w = param({40, 40}, Floats(1600, 0.5f));  // which fits 16 bits
    const Expr x = randomConstant({3, 40});
    const auto model = [&] { return dot(dot(x, w), transpose(w * 2)); };
    Expr y;
    Plan step = g->capture([&] { y = model(); });
    for (int seed = 0; seed < 3; ++seed) {
      step.run();
      EXPECT_VALUES(y, run(model()), kExact) << type;
      w->val()->set(randomFloats(w->shape(), seed));
    }
  }
}

TEST_F(CaptureForInference, WriteRowsKeepsACacheFromRunToRun) {
  const Expr cache = g->zeros({3, 2});
  const Expr slot = g->indices({0});
  const Expr row = g->zeros({1, 2});
  Expr before, after;
  Plan step = g->capture([&] {
    before = sum(cache * 1.f, 0);
    writeRows(cache, slot, row + 1);
    after = sum(cache * 1.f, 0);
  });
  for (const IndexType i : {0, 1, 2}) {
    slot->val()->set(i);
    row->val()->set(i);
    step.run();
  }
  EXPECT_VALUES(before, {3, 3});
  EXPECT_VALUES(after, {6, 6});
  EXPECT_VALUES(cache, {1, 1, 2, 2, 3, 3});
}

}  // namespace
}  // namespace weft::test
